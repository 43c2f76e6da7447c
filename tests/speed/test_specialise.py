"""`opt -O2` with a record: a version for each kind of launch, and the old code for all others."""

import re

import pytest

from cli import kernels
from harness import toolkit
from speed.records import launch_of, write_record

# It sums the first n words of each row. The stride and the number of rows decide nothing within a block.
SUM = """
extern "C" __global__ void k(const int* in, int* out, int n, int stride, int rows) {
  __shared__ int s[256];
  if (blockIdx.x >= rows) return;
  int sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += in[blockIdx.x * stride + i];
  s[threadIdx.x] = sum;
  __syncthreads();
  for (unsigned d = blockDim.x / 2; d > 0; d /= 2) {
    if (threadIdx.x < d) s[threadIdx.x] += s[threadIdx.x + d];
    __syncthreads();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = s[0] + __float_as_int(n / 3.0f);
}
"""


@pytest.fixture
def row_sums(here):
    return here.write(toolkit.compile_to_ptx(here.folder / here.write(SUM, "sum.cu")).read_text())


def rows_of(threads, n, rows=2):
    return launch_of(threads, param2=n, param3=n, param4=rows)


def specialise(here, path, launches, *flags, **options):
    record = write_record(here, here.read(path), launches)
    (kernel,) = here.json("opt", path, "-O2", *record, *flags, "-o", "out.ptx", **options).kernels()
    return kernel


def versions(kernel):
    made = (one["reason"] for one in kernel["restructurings"] if one["kind"] == "specialise" and one["made"])
    return [reason.removeprefix("a version serves blocks of ") for reason in made]


def test_only_what_decides_something_is_fixed(here, row_sums):
    kernel = specialise(here, row_sums, [rows_of(64, 200), rows_of(64, 200, rows=7), rows_of(128, 300)])
    assert versions(kernel) == ["64x1x1 threads with n == 200", "128x1x1 threads with n == 300"]
    assert {"unroll", "forward"} <= {one["kind"] for one in kernel["restructurings"]}
    assert not re.search(r"\btrap;|\.reqntid", here.read("out.ptx"))
    toolkit.run(toolkit.ptxas_command(here.folder / "out.ptx"))


@pytest.mark.parametrize(
    ("threads", "n", "is_served"),
    [(64, 200, True), (128, 300, True), (64, 300, False), (256, 200, False), (32, 1, False)],
)
def test_every_launch_gives_the_old_result(here, device, row_sums, threads, n, is_served):
    specialise(here, row_sums, [rows_of(64, 200), rows_of(128, 300)])
    arguments = ["i32[900]:-99..99", "i32[3]:0", f"i32:{n}", "i32:300", "i32:3"]
    flags = ["--grid", "3", "--block", str(threads), "--rounds", "6", *(f"--arg={one}" for one in arguments)]
    edited = device.report("bench", row_sums, "out.ptx", *flags)["variants"]["out.ptx"]
    assert (edited["output"], edited["verdict"], device.logged("fault")) == ("identical", "proved", [])
    # The old code comes last.
    here.write("// ".join(here.read("out.ptx").rpartition("st.global")[::2]), "out.ptx")
    edited = device.report("bench", row_sums, "out.ptx", *flags, status=int(not is_served))["variants"]["out.ptx"]
    assert (edited["output"] == "identical") == is_served


def test_a_size_with_many_values_is_left_open(here, row_sums):
    assert versions(specialise(here, row_sums, [rows_of(64, n) for n in range(100, 120)])) == ["64x1x1 threads"]


def test_ptxas_is_not_shown_a_constant_float(here, row_sums):
    specialise(here, row_sums, [rows_of(64, 200)])
    cubin = here.folder / "out.cubin"
    toolkit.run([toolkit.find("ptxas"), "-arch=sm_80", here.folder / "out.ptx", "-o", cubin])
    assert toolkit.run([toolkit.find("nvdisasm"), cubin]).stdout.count("I2F") >= 2


def test_stated_shapes_get_versions_too(here, device):
    path = here.ptx(kernels.WITHIN_WARP)
    (kernel,) = here.json("opt", path, "-O2", "--block", "64", "--block", "128", "-o", "out.ptx").kernels()
    assert versions(kernel) == ["64x1x1 threads", "128x1x1 threads"]
    flags = ["--grid", "1", "--block", "96", "--arg", "i32[96]:0", "--arg", "i32:0"]
    assert device.report("bench", path, "out.ptx", *flags)["variants"]["out.ptx"]["output"] == "identical"


def test_skipping_it_pins_the_shape(here):
    path = here.ptx(kernels.WITHIN_WARP.replace("within_warp", "k"))
    assert versions(specialise(here, path, [launch_of(64)], "--skip", "specialise")) == []
    assert ".reqntid 64" in here.read("out.ptx")


def test_kernel_that_gains_nothing_is_untouched(here):
    path = here.ptx(kernels.SAFE.replace("safe", "k"))
    specialise(here, path, [launch_of(64)])
    assert here.read("out.ptx") == here.read(path)


def test_barrier_in_a_function_stays_for_the_old_code(here, device):
    helper = ".func pause() { bar.sync 0; ret; }\n"
    path = here.ptx(helper, kernels.kernel("k", kernels.WRITE_OWN, "call pause;", kernels.read_partner("%n")))
    assert versions(specialise(here, path, [launch_of(64, param1=1)])) == ["64x1x1 threads with param1 == 1"]
    assert helper in here.read("out.ptx")
    for distance in (1, 32):
        flags = ["--grid", "1", "--block", "64", "--arg", "i32[64]:0", "--arg", f"i32:{distance}"]
        assert device.report("bench", path, "out.ptx", *flags)["variants"]["out.ptx"]["output"] == "identical"
        assert device.logged("fault") == []


@pytest.mark.parametrize(("used", "cap"), [(None, 64), (30, 64), (65, 72), (100, 128), (200, 255)])
def test_no_block_that_fitted_is_refused_for_its_registers(here, used, cap):
    report = f"echo \"Compiling entry function 'k'\nUsed {used} registers\" >&2; cp $3 $5"
    ptxas = here.folder / here.write(f"#!/bin/sh\n{report if used else 'exit 1'}\n", "ptxas")
    ptxas.chmod(0o755)
    path = here.ptx(kernels.WITHIN_WARP.replace("within_warp", "k"))
    specialise(here, path, [launch_of(64)], env={"SYNCPROVE_PTXAS": str(ptxas)})
    assert re.findall(r"\.maxnreg (\d+)", here.read("out.ptx")) == [str(cap)]


def test_tune_chooses_nothing_that_fails_on_other_launches(here, device, row_sums):
    launch = rows_of(64, 200)
    replay = launch | {"args": ["i32[400]", "i32[2]:0", "i32:200", "i32:200", "i32:2"]}
    record = write_record(here, here.read(row_sums), [launch], replay)
    assert device.report("tune", row_sums, *record, "--rounds", "6", "-o", "out.ptx")["chosen"].startswith("-O2")
    assert ".reqntid" not in here.read("out.ptx")
