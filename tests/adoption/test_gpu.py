"""Other libraries' kernels on a GPU: through the Triton hook, as objects, and under the launcher."""

import importlib
import shutil

import pytest

from adoption.sources import RACY, SPARE, package
from harness.paths import SYNCPROVE
from harness.toolkit import Unavailable


def library(name):
    if shutil.which("nvidia-smi") is None or importlib.util.find_spec(name.split(".")[0]) is None:
        raise Unavailable(f"needs a GPU and {name}")
    return importlib.import_module(name)


def matmul(torch, kernels):
    a, b = (torch.randn(1024, 1024, device="cuda", dtype=torch.half) for _ in range(2))
    c = torch.empty_like(a)
    kernels.matmul[8, 8](a, b, c, *[1024] * 6, BM=128, BN=128, BK=32, num_stages=3)
    return c, a @ b


def attention(torch, kernels):
    q, k, v = (torch.randn(4, 1024, 64, device="cuda", dtype=torch.half) for _ in range(3))
    out, sums = torch.empty_like(q), torch.empty(4, 1024, device="cuda")
    kernels.attention[8, 4](q, k, v, out, sums, 1024, BM=128, BN=64, D=64, num_stages=3)
    # The kernel scales by 0.18 and takes powers of two.
    return out, torch.nn.functional.scaled_dot_product_attention(q, k, v, scale=0.18 * 0.6931471805599453)


@pytest.mark.parametrize("compute", [matmul, attention])
@pytest.mark.parametrize(("mode", "level"), [("check", 1), ("opt", 1), ("opt", 2)])
def test_triton_through_the_hook_matches_pytorch(compute, mode, level):
    torch, hook = library("torch"), package().triton
    kernels = importlib.import_module("corpus.library.triton_kernels")
    torch.manual_seed(0)
    unhooked, _ = compute(torch, kernels)
    hook.enable(mode, level=level, fail=True)
    try:
        torch.manual_seed(0)
        found, wanted = compute(torch, kernels)
    finally:
        hook.disable()
    (report,) = hook.reports()
    (kernel,) = report.kernels
    print(f"{kernel.name} {mode} -O{level}: {kernel.verdict}, {len(kernel.edits)} edits, {kernel.dynamic_shared_bytes}")
    torch.testing.assert_close(found, wanted, atol=1e-2, rtol=1e-2)
    assert torch.equal(found, unhooked)


def test_cupy_kernel_is_fixed_and_runs(tmp_path):
    cupy, syncprove = library("cupy"), package()
    kernel = cupy.RawKernel(f'extern "C" {RACY}', "mirror")
    assert "sum += tile" in syncprove.check(kernel, block=128).text
    (tmp_path / "fixed.ptx").write_text(syncprove.fix(kernel, block=128).ptx)
    data = cupy.arange(128, dtype="float32")
    cupy.RawModule(path=str(tmp_path / "fixed.ptx")).get_function("mirror")((1,), (128,), (data, cupy.int32(100)))
    assert data.tolist() == [100 * (127 - t) + 4950 for t in range(128)]


def test_numba_kernel():
    cuda, numpy = library("numba.cuda"), library("numpy")

    @cuda.jit(lineinfo=True)
    def reverse(data):
        tile = cuda.shared.array(64, numpy.float32)
        tile[cuda.threadIdx.x] = data[cuda.threadIdx.x]
        data[cuda.threadIdx.x] = tile[63 - cuda.threadIdx.x]

    reverse[1, 64](cuda.to_device(numpy.zeros(64, numpy.float32)))
    report = package().check(reverse, block=64)
    assert (report.verdict, "tile[63 - cuda.threadIdx.x]" in report.text) == ("faulty", True)


def test_pytorch_extension_under_the_launcher(tmp_path, monkeypatch, capfd):
    extensions = library("torch.utils.cpp_extension")
    (tmp_path / "spare.cu").write_text(SPARE + "void launch(float* out) { spare<<<1, 128>>>(out); }\n")
    monkeypatch.setenv("PYTORCH_NVCC", f"{SYNCPROVE} nvcc")
    extensions.load(
        "spare", [str(tmp_path / "spare.cu")], build_directory=str(tmp_path), is_python_module=False, verbose=True
    )
    assert "1 kernel: 1 proved" in capfd.readouterr().out
