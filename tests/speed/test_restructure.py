"""`opt -O2`: what it does to each kernel, and that the oracle finds the same results and no race afterwards."""

import re
from pathlib import Path

import pytest

from cli import kernels
from corpus.catalog import MODULES
from harness import ptx_text, toolkit

SOURCE = Path(__file__).with_name("restructurings.cu")
CASES = re.findall(r"// expect: (.*); barriers (\d+)\nKERNEL\((\w+)\)", SOURCE.read_text())


def restructure(here, path, *flags):
    (kernel,) = here.json("opt", str(path), "-O2", "-o", "out.ptx", *flags).kernels()
    return kernel


def kinds(kernel, made=True):
    return {one["kind"] for one in kernel["restructurings"] if one["made"] == made}


def barriers_in(text, name):
    return len(ptx_text.block_barrier_lines(ptx_text.kernel_bodies(text)[name]))


def assert_same_results(device, path, *flags):
    variants = device.report("bench", str(path), "-O2", "--grid", "1", "--rounds", "6", *flags)["variants"]
    assert variants["-O2"]["output"] == "identical"
    assert device.logged("fault") == []


def test_every_kernel_has_an_expectation():
    assert len(CASES) == SOURCE.read_text().count("\nKERNEL(") > 0


@pytest.mark.parametrize(("expected", "barriers", "name"), CASES, ids=[case[2] for case in CASES])
def test_case(here, device, expected, barriers, name):
    ptx, flags = toolkit.compile_to_ptx(SOURCE), ["--block", "128", "--kernel", f"^{name}$"]
    flags += [word for word in expected.split() if word.startswith("--")]
    kernel = restructure(here, ptx, *flags)
    assert kernel["verdict"] == "proved"
    for kind in set(expected.split()) - set(flags):
        assert (kind.removeprefix("-") in kinds(kernel)) != kind.startswith("-"), kernel["restructurings"]
    assert barriers_in(here.read("out.ptx"), name) == int(barriers)
    for trips in (1, 6, 7):
        arguments = ["--arg", "i32[2048]:-999..999", "--arg", "i32[1024]:0", "--arg", f"i32:{trips}"]
        assert_same_results(device, ptx, *flags, *arguments)


def test_whole_module_assembles_and_is_proved(here):
    here.run("opt", str(toolkit.compile_to_ptx(SOURCE)), "-O2", "--block", "128", "-o", "out.ptx")
    toolkit.run(toolkit.ptxas_command(here.folder / "out.ptx"))
    assert list(here.json("check", "out.ptx", "--block", "128").verdicts().values()) == ["proved"] * len(CASES)


@pytest.mark.parametrize(
    ("name", "element", "barriers"),
    [
        ("reduce_tree", "f32", 3),
        ("scan_blelloch", "f32", 8),
        ("scan_hillis_steele", "f32", 8),
        ("bitonic_sort", "i32", 20),
        ("bitonic_sort_pairs", "i32", 16),
        ("fft_radix2", "f32", 5),
    ],
)
def test_classic_kernel(here, device, name, element, barriers):
    ptx, block = MODULES[name].build_ptx(), ["--block", MODULES[name].block]
    assert "forward" in kinds(restructure(here, ptx, *block))
    assert barriers_in(here.read("out.ptx"), name) <= barriers
    toolkit.run(toolkit.ptxas_command(here.folder / "out.ptx"))
    # The oracle has no approximate functions.
    ptx = here.write(ptx.read_text().replace("sin.approx", "abs").replace("cos.approx", "neg"))
    assert_same_results(device, ptx, *block, "--arg", f"{element}[2048]", "--arg", f"{element}[2048]:0")


@pytest.mark.parametrize(("name", "counts"), [("scan_blelloch", ["128", "64", "64", "128"]), ("bitonic_sort", [])])
def test_barriers_are_counted_only_for_the_first_few_warps(here, name, counts):
    restructure(here, MODULES[name].build_ptx(), "--block", MODULES[name].block)
    assert re.findall(r"bar.sync \d+, (\d+);", here.read("out.ptx")) == counts


def test_cost_rule_holds_back_a_second_buffer_in_a_long_loop(here):
    ptx = MODULES["sgemm_tiled"].build_ptx()
    assert kinds(restructure(here, ptx, "--block", "32,32"), made=False) == {"second-buffer"}
    assert barriers_in(here.read("out.ptx"), "sgemm_tiled") == 2
    assert kinds(restructure(here, ptx, "--block", "32,32", "--ignore-cost")) == {"second-buffer"}
    assert barriers_in(here.read("out.ptx"), "sgemm_tiled") == 1


def reused_tile(declaration):
    loop = ["mov.u32 %k, 0;", "next:", "add.u32 %v, %t, %k; st.shared.u32 [%own], %v;", kernels.BARRIER]
    loop += [kernels.read_partner(32), kernels.BARRIER, "add.u32 %k, %k, 1; setp.lt.s32 %p, %k, %n; @%p bra next;"]
    return kernels.HEADER + declaration + kernels.kernel("k", *loop).replace(".shared .align 4 .b8 tile[8192];", "")


def test_repeated_launch_bound_gives_way_to_the_pinned_shape(here):
    text = reused_tile(".shared .align 4 .b8 tile[256];\n").replace("\n\n{", "\n.maxntid 32\n.maxntid 256\n{")
    assert kinds(restructure(here, here.write(text), "--block", "64", "--ignore-cost"))
    assert re.findall(r"\.(?:req|max)ntid.*", here.read("out.ptx")) == [".reqntid 64, 1, 1"]


def test_dynamic_memory_grows_only_when_allowed(here, device):
    path = here.write(reused_tile(".extern .shared .align 4 .b8 tile[];\n"))
    for flags, hint in [([], "--shared"), (["--shared", "256"], "--grow-shared")]:
        kernel = restructure(here, path, "--block", "64", *flags)
        assert "dynamic_shared_bytes" not in kernel and kinds(kernel) == set()
        assert hint in kernel["restructurings"][0]["reason"]
    flags = ["--block", "64", "--shared", "256", "--grow-shared"]
    assert restructure(here, path, *flags)["dynamic_shared_bytes"] == 512
    assert "%dynamic_smem_size" in here.read("out.ptx")
    assert_same_results(device, path, *flags, "--arg", "i32[64]:0", "--arg", "i32:4")


def test_array_of_the_module_grows_for_one_kernel_alone(here):
    assert kinds(restructure(here, here.write(reused_tile(".shared .align 4 .b8 tile[256];\n")), "--block", "64"))
    assert re.findall(r"tile\[(\d+)\]", here.read("out.ptx")) == ["256", "512"]
    toolkit.run(toolkit.ptxas_command(here.folder / "out.ptx"))


@pytest.mark.parametrize(("size", "reason"), [(16384, "blocks instead of"), (32768, "the limit is 49152")])
def test_second_buffer_respects_the_device(here, size, reason):
    kernel = restructure(here, here.write(reused_tile(f".shared .align 4 .b8 tile[{size}];\n")), "--block", "64")
    assert kinds(kernel) == set() and reason in kernel["restructurings"][0]["reason"]


def test_needs_a_stated_shape(here):
    assert kinds(restructure(here, here.ptx(kernels.WITHIN_WARP))) == set()


def test_last_warp_may_be_short(here, device):
    path = here.ptx(kernels.WITHIN_WARP)
    assert kinds(restructure(here, path, "--block", "48")) == {"forward"}
    assert_same_results(device, path, "--block", "48", "--arg", "i32[64]:0", "--arg", "i32:4")


def test_loaded_count_of_trips_needs_pointers_that_do_not_overlap(here):
    text = reused_tile(".shared .align 4 .b8 tile[256];\n").replace(".param .u32 n", ".param .u64 n")
    text = text.replace("ld.param.u32 %n, [n];", "{ .reg .b64 %in; ld.param.u64 %in, [n]; ld.global.u32 %n, [%in]; }")
    assert kinds(restructure(here, here.write(text), "--block", "64")) == set()
    assert kinds(restructure(here, here.write(text), "--block", "64", "--assume-noalias")) == {"second-buffer"}


def test_skip_leaves_what_o1_does(here):
    path = here.ptx(kernels.WITHIN_WARP)
    assert kinds(restructure(here, path, "--block", "64")) == {"forward"}
    restructure(here, path, "--block", "64", "--skip", "forward")
    assert here.read("out.ptx") == here.run("opt", path, "--block", "64").out


def test_faulty_kernel_is_left_alone(here):
    path = here.ptx(kernels.RACY)
    outcome = here.run("opt", path, "-O2", "--block", "64")
    assert (outcome.status, outcome.out) == (1, here.read(path))


def test_line_endings_are_kept(here):
    restructure(here, here.write(kernels.module(kernels.WITHIN_WARP).replace("\n", "\r\n")), "--block", "64")
    assert "shfl" in here.read("out.ptx") and not re.search("[^\r]\n", here.read("out.ptx"))


@pytest.mark.parametrize(
    ("flags", "message"), [(["-O3"], "no -O3"), (["--grow-shared"], "need -O2"), (["-O2", "--diff"], "PTX only")]
)
def test_bad_flags(here, flags, message):
    assert message in here.run("opt", here.ptx(kernels.SAFE), *flags).refusal()


NESTED_BRANCHES = """.version 8.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 out)
{
.reg .b32 %r<7>; .reg .b64 %rd<4>; .reg .pred %outer; .reg .pred %inner;
.shared .align 4 .b8 tile[128];
ld.param.u64 %rd1, [out];
mov.u32 %r1, %tid.x;
mov.u32 %r2, tile;
mad.lo.u32 %r3, %r1, 4, %r2;
st.shared.u32 [%r3], %r1;
bar.sync 0;
setp.ge.u32 %outer, %r1, 16;
@%outer bra DONE;
ld.shared.u32 %r4, [%r3+64];
setp.ge.u32 %inner, %r1, 16;
@%inner BRANCH DONE;
add.u32 %r5, %r4, 100;
DONE:
mul.wide.u32 %rd2, %r1, 8;
add.u64 %rd3, %rd1, %rd2;
st.global.b32 [%rd3], %r1;
ret;
}
"""


@pytest.mark.parametrize(("branch", "stays"), [("bra", False), ("bra.uni", True)])
def test_a_branch_stays_if_it_keeps_an_inner_one_uniform(here, branch, stays):
    (here.folder / "nested.ptx").write_text(NESTED_BRANCHES.replace("BRANCH", branch))
    restructure(here, "nested.ptx", "--block", "32")
    assert ("@%outer bra" in here.read("out.ptx")) == stays
