"""What `opt` writes besides its edits: the guards that make a wrong launch fail, and nothing else."""

import re

import pytest

from cli.kernels import (
    BARRIER,
    DOUBLED,
    PRIVATE,
    RACY,
    SAFE,
    SHIFTED_WITH_BARRIER,
    UNKNOWN,
    WITHIN_WARP,
    module,
    pipeline,
)
from harness import ptx_text, toolkit

GUARDED = {
    "shapes": (PRIVATE, ["--block", "64", "--block", "128"]),
    "param": (SHIFTED_WITH_BARRIER, ["--block", "64", "--param", "1=0"]),
    "assume": (
        SHIFTED_WITH_BARRIER,
        ["--block", "64", "--assume", "pow2(param1) && param1 >= blockDim.x", "--assume", "param1 <= 1024"],
    ),
    "partial-warps": (WITHIN_WARP, ["--block", "40", "--block", "12"]),
}
each_guarded = pytest.mark.parametrize(("source", "flags"), GUARDED.values(), ids=GUARDED)


def optimize(here, source, *flags):
    outcome = here.run("opt", here.ptx(source), *flags, "-o", "out.ptx")
    assert outcome.status in (0, 1), outcome.err
    return here.read("out.ptx")


def barriers(ptx):
    return len(ptx_text.block_barrier_lines(ptx))


@pytest.mark.parametrize(
    "source", [SAFE, UNKNOWN, RACY.replace("ret;", 2 * BARRIER)], ids=["tight", "unproved", "faulty"]
)
def test_a_kernel_with_no_edit_is_copied_byte_for_byte(here, source):
    assert optimize(here, source, "--block", "64") == module(source)


@pytest.mark.parametrize("bound", ["", ".maxntid 256, 1, 1", ".maxntid 32\n.minnctapersm 2\n.maxntid 256"])
def test_one_shape_is_pinned_with_reqntid(here, bound):
    ptx = optimize(here, PRIVATE.replace("\n\n{", f"\n{bound}\n{{"), "--block", "64")
    assert barriers(ptx) == 0
    assert re.findall(r"\.(?:req|max)ntid.*", ptx) == [".reqntid 64, 1, 1"]
    assert "trap" not in ptx
    assert ".reqntid" in here.run("check", "out.ptx", "--block", "128").refusal()


def test_with_no_shape_only_effect_free_barriers_go_and_nothing_is_pinned(here):
    ptx = optimize(here, PRIVATE + DOUBLED)
    assert {name: barriers(body) for name, body in ptx_text.kernel_bodies(ptx).items()} == {"private": 1, "doubled": 1}
    assert not re.search("reqntid|trap", ptx)


@each_guarded
def test_other_assumptions_get_an_entry_check_and_a_comment(here, source, flags):
    ptx = optimize(here, source, *flags)
    assert barriers(ptx) == 0
    assert "trap;" in ptx_text.code_only(ptx)
    assert "// syncprove assumes: " in ptx


def test_the_entry_check_admits_exactly_the_given_shapes(here):
    optimize(here, PRIVATE, "--block", "64", "--block", "128")
    # A kernel that always traps is never proved.
    shapes = {"64": "proved", "128": "proved", "96": "unproved", "64,2": "unproved"}
    assert {shape: here.json("check", "out.ptx", "--block", shape).verdicts()["private"] for shape in shapes} == shapes


def test_the_entry_check_admits_exactly_the_assumed_values(here):
    optimize(here, SHIFTED_WITH_BARRIER, *GUARDED["assume"][1])
    values = {64: "proved", 1024: "proved", 32: "unproved", 96: "unproved", 0: "unproved", -64: "unproved"}
    assert {n: here.check("out.ptx", "--param", f"1={n}").verdicts()["shifted"] for n in values} == values


@pytest.mark.parametrize(("block", "mask"), [("64", "0xffffffff"), ("12", "0xfff"), ("40", "%sp_n")])
def test_a_narrowed_barrier_names_only_lanes_that_exist(here, block, mask):
    ptx = optimize(here, WITHIN_WARP, "--block", block)
    assert re.findall(r"bar\.warp\.sync (\S+);", ptx) == [mask]
    assert here.json("check", "out.ptx").verdicts() == {"within_warp": "proved"}


@each_guarded
def test_the_guards_assemble(here, source, flags):
    optimize(here, source, *flags)
    assert toolkit.run(toolkit.ptxas_command(here.folder / "out.ptx")).stderr == ""


def test_a_second_run_finds_nothing_more(here):
    once = optimize(here, PRIVATE + WITHIN_WARP + DOUBLED + pipeline(0), "--block", "64")
    assert ptx_text.wait_counts(once) == [1, 0]
    assert here.run("opt", "out.ptx", "--block", "64").out == once


def test_kernels_that_are_not_selected_stay_as_they_are(here):
    ptx = optimize(here, PRIVATE + DOUBLED, "--block", "64", "--kernel", "private")
    assert ptx.endswith(DOUBLED)
    assert barriers(ptx) == 2


def test_the_report_moves_aside_when_the_ptx_goes_to_standard_output(here):
    to_file = here.run("opt", here.ptx(PRIVATE), "--block", "64", "-o", "out.ptx")
    piped = here.run("opt", "a.ptx", "--block", "64")
    assert (piped.out, piped.err) == (here.read("out.ptx"), to_file.out)
