"""`tune`, on the fake driver."""

import pytest

from cli import kernels
from harness import toolkit

ARGUMENTS = ["--arg", "i32[64]:0", "--arg", "i32:5"]

# MODE 0 is slow, 1 is racy, 2 does not fit, 3 is fast, 4 is faster still but wrong, and 5 does not compile.
SOURCE = """
extern "C" __global__ void k(int* out, int n) {
  extern __shared__ int s[];
  static_assert(MODE != 5);
  if (MODE == 4) { out[threadIdx.x] = 1; return; }
  s[threadIdx.x] = threadIdx.x;
  if (MODE != 1) __syncthreads();
  for (int i = 0; MODE == 0 && i < 10 * n; ++i) asm volatile("mov.u32 %0, %0;" : "+r"(n));
  out[threadIdx.x] = s[63 - threadIdx.x];
}
"""


def test_search_over_a_macro(here, device):
    toolkit.find("nvcc")
    launch = ["--grid", "1", "--block", "64", "--shared", "256 + 200000 * (MODE / 2 - MODE / 3 - MODE / 4)"]
    report = device.report("tune", here.write(SOURCE, "k.cu"), "-D", "MODE=0,1,2,3,4,5", *launch, *ARGUMENTS, "-o", "o")
    variants = report["variants"]
    assert report["chosen"] == "MODE=3 unedited" and "bar.sync" in here.read("o")
    assert "faulty" in variants["MODE=1 unedited"]["dropped"] and device.logged("fault") == []
    assert "does not fit" in variants["MODE=2 unedited"]["dropped"]
    assert variants["MODE=4 unedited"]["speedup"] > variants["MODE=3 unedited"]["speedup"]
    assert variants["MODE=4 unedited"]["output"] == "different"
    assert "compile" in variants["MODE=5 unedited"]["dropped"]


def test_an_edit_can_win(here, device):
    path = here.ptx(kernels.kernel("k", kernels.WRITE_OWN, *[kernels.BARRIER] * 5, kernels.read_partner(32)))
    assert device.report("tune", path, "--grid", "1", "--block", "64", *ARGUMENTS, "-o", "o")["chosen"] == "-O1"
    assert here.read("o").count("bar.sync") == 1


def test_noise_keeps_the_original(here, device):
    path = here.ptx(kernels.DOUBLED)
    flags = ["--grid", "1", "--block", "64", *ARGUMENTS, "--rounds", "9", "-o", "o"]
    assert "kept unedited" in device.run("tune", path, *flags, FAKE_CUDA_NOISE="0.6").out
    assert here.read("o") == here.read(path)


def test_faulty_kernel_is_never_launched(here, device):
    outcome = device.run("tune", here.ptx(kernels.RACY), "--grid", "1", "--block", "64", *ARGUMENTS)
    assert "no variant can run" in outcome.refusal() and device.logged("launch") == []


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-D", "N"], "expected NAME=VALUE"),
        (["-D", "N=1", "-D", "N=2"], "given twice"),
        (["-D", "N=0", "--grid", "4/N"], "divides by zero"),
        (["-D", "N=1", "--grid", "M*2"], "`M` is neither"),
    ],
)
def test_refusal(here, device, flags, message):
    assert message in device.run("tune", here.write(SOURCE, "k.cu"), *flags).refusal()
