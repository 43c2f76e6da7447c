"""Small programs that use GPU frameworks, each run in a Python of its own."""

import importlib.util
import json
import os
import sys
from pathlib import Path
from typing import Any

from harness import toolkit
from harness.paths import BUILD, ROOT

SITE = ROOT / "python/syncprove/_site"

# Constants, a tuple and descriptors all shift the parameters that follow them. Each box has a size of its own.
TRITON = """
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

@triton.jit
def product(row, a, one, b, triple, c, depth, flag, STEP: tl.constexpr):
    total = tl.zeros((128, 32), tl.float32)
    for k in range(0, depth, STEP):
        total = tl.dot(a.load([row, k]), b.load([k, triple[1]]), total)
    c.store([one, triple[2]], total.to(tl.float16))

def compile_product(capability=90, **options):
    signature = dict(
        row="i32", a="tensordesc<fp16[128, 64]>", one="constexpr", b="tensordesc<fp16[64, 32]>",
        triple=("constexpr", "i32", "i32"), c="tensordesc<fp16[128, 32]>", depth="i32", flag="u1", STEP="constexpr",
    )
    sixteen = [["tt.divisibility", 16]]
    source = ASTSource(product, signature, {"one": 1, (4, 0): 1, "STEP": 64}, {(4, 2): sixteen, (6,): sixteen})
    return triton.compile(source, target=GPUTarget("cuda", capability, 32), options=options)
"""

CUTE = """
import os
os.environ["CUTE_DSL_ARCH"] = "sm_90a"
import cutlass, cutlass.cute as cute

@cute.kernel
def mirror(data: cute.Tensor, waits: cutlass.Constexpr):
    t, _, _ = cute.arch.thread_idx()
    tile = cute.make_tensor(cute.arch.alloc_smem(cutlass.Float32, 128), cute.make_layout(128))
    tile[t] = data[t]
    if cutlass.const_expr(waits):
        cute.arch.sync_threads()
    data[t] = tile[127 - t]

@cute.jit
def launch(data: cute.Tensor, waits: cutlass.Constexpr):
    mirror(data, True).launch(grid=(1, 1, 1), block=(128, 1, 1))
    mirror(data, waits).launch(grid=(2, 1, 1), block=(128, 1, 1), cluster=(2, 1, 1))

def compile_mirrors(waits):
    return cute.compile(launch, cute.runtime.make_fake_compact_tensor(cutlass.Float32, (128,)), waits)

@cute.kernel
def fetch(count: cutlass.Int32, tile: cute.Layout, whole: cute.CopyAtom, halved: cute.CopyAtom):
    cute.nvgpu.cpasync.prefetch_descriptor(whole)
    cute.nvgpu.cpasync.prefetch_descriptor(halved)

@cute.jit
def launch_fetch(data: cute.Tensor):
    copies, tile = cute.nvgpu.cpasync, cute.make_layout((64, 32), stride=(32, 1))
    whole = copies.make_tiled_tma_atom(copies.CopyBulkTensorTileG2SOp(), data, tile, (64, 32))[0]
    halved = copies.make_tiled_tma_atom(copies.CopyBulkTensorTileG2SMulticastOp(), data, tile, (64, 32), 2)[0]
    fetch(7, tile, whole, halved).launch(grid=(2, 1, 1), block=(32, 1, 1), cluster=(2, 1, 1))

def compile_fetch():
    data = cute.runtime.make_fake_compact_tensor(cutlass.Float32, (256, 256), stride_order=(1, 0), assumed_align=16)
    return cute.compile(launch_fetch, data)
"""

TILELANG = """
import importlib.util, os
if importlib.util.find_spec("torch") is None:
    os.environ["TVM_FFI_DISABLE_TORCH_C_DLPACK"] = "1"
    import tvm_ffi
    from field.dsl import hosting
    hosting.stand_in_for_torch("sm_90a")
import tilelang, tilelang.language as T

@T.prim_func
def product(A: T.Tensor((256, 512), "float16"), B: T.Tensor((512, 64), "float16"), C: T.Tensor((256, 64), "float32")):
    with T.Kernel(2, threads=128) as block:
        a, b = T.alloc_shared((128, 32), "float16"), T.alloc_shared((32, 64), "float16")
        total = T.alloc_fragment((128, 64), "float32")
        T.clear(total)
        for k in T.Pipelined(16, num_stages=2):
            T.copy(A[block * 128, k * 32], a)
            T.copy(B[k * 32, 0], b)
            T.gemm(a, b, total)
        T.copy(total, C[block * 128, 0])

def compile_product():
    return tilelang.compile(product, target={"kind": "cuda", "arch": "sm_90a"})
"""

TRAINING = """
import torch

def train():
    torch.manual_seed(0)
    layers = [torch.nn.Linear(512, 2048), torch.nn.LayerNorm(2048), torch.nn.GELU(), torch.nn.Linear(2048, 4096)]
    model = torch.nn.Sequential(*layers).cuda()
    step = torch.compile(lambda x, y: torch.nn.functional.cross_entropy(model(x), y))
    step(torch.randn(256, 512, device="cuda"), torch.randint(4096, (256,), device="cuda")).backward()
    torch.cuda.synchronize()

def wait_for_workers():
    "Until they have started, torch.compile does their work itself."
    import torch._inductor.async_compile as compiling
    compiling.AsyncCompile.warm_pool()
    compiling.AsyncCompile.use_process_pool()
    compiling.AsyncCompile.wait_pool_ready()
"""


def need(package: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise toolkit.Unavailable(f"needs {package}")


def environment(folder: Path, spool: Path | None = None) -> dict[str, str]:
    """Keeps every framework's cache in `folder`. With `spool`, it is as under `syncprove run`, without the package."""
    paths = [SITE if spool else BUILD / "python", ROOT / "bench", *filter(None, [os.environ.get("PYTHONPATH")])]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths)), "PYTHONDONTWRITEBYTECODE": "1"}
    for name in ("TRITON_CACHE", "TILELANG_CACHE", "CUTE_DSL_CACHE", "TORCHINDUCTOR_CACHE", "TORCH_EXTENSIONS"):
        env[f"{name}_DIR"] = str(folder / name.lower())
    if spool:
        spool.mkdir(exist_ok=True)
        env["SYNCPROVE_SPOOL"] = str(spool)
    return env


def run_program(folder: Path, text: str, spool: Path | None = None) -> str:
    (folder / "program.py").write_text(text)
    return toolkit.run([sys.executable, folder / "program.py"], env=environment(folder, spool)).stdout


def hints_in(spool: Path) -> list[dict[str, Any]]:
    """Each record, with its `ptx` and `cubin`."""
    return [
        json.loads(path.read_text())
        | {"ptx": path.with_suffix(".ptx").read_text(), "cubin": path.with_suffix(".cubin").read_bytes()}
        for path in sorted(spool.glob("hint-*.json"))
    ]
