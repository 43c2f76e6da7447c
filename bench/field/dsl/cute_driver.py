"""Compiles kernels in the CuTe DSL for bfloat16: FlashInfer's norms for rows of 4096, and Liger's GEMM."""

import functools
import importlib
import os
from collections.abc import Callable
from pathlib import Path

from field.dsl import hosting


def _norm(root: Path, name: str, capability: int) -> Callable[[], object]:
    file, function, *arguments = {
        "RMSNormKernel": ("rmsnorm", "rmsnorm", 4096, 0.0, False, capability),
        "QKRMSNormKernel": ("rmsnorm", "qk_rmsnorm", 128, 0.0, False, capability),
        "RMSNormQuantKernel": ("rmsnorm", "rmsnorm_quant", "float8_e4m3fn", 4096, 0.0, False, True, capability),
        "FusedAddRMSNormKernel": ("fused_add_rmsnorm", "fused_add_rmsnorm", 4096, 0.0, False, capability),
        "LayerNormKernel": ("layernorm", "layernorm", "float32", 4096, False),
    }[name]
    module = hosting.import_alone(root, f"flashinfer.norm.kernels.{file}", ["flashinfer.cute_dsl"])
    return functools.partial(getattr(module, f"_get_compiled_{function}_kernel"), "bfloat16", *arguments)


def _gemm(root: Path) -> Callable[[], object]:
    module = hosting.import_alone(root, "liger_kernel.ops.cutedsl.ops._sm90_persistent_gemm")
    cutlass, cute = module.cutlass, module.cute

    def matrix() -> object:
        shape = (cute.sym_int(), cute.sym_int(), cute.sym_int())
        return cute.runtime.make_fake_tensor(
            cutlass.BFloat16, shape, (cute.sym_int64(), 1, cute.sym_int64()), assumed_align=16
        )

    gemm = module.HopperWgmmaGemmPersistentKernel(
        cutlass.Float32, module._TILE_SHAPE_MN, module._CLUSTER_SHAPE_MN, module._SWIZZLE_SIZE, module._RASTER_ALONG_M
    )
    clusters_of_an_h100 = 66
    stream = cute.runtime.make_fake_stream()
    return functools.partial(cute.compile, gemm, matrix(), matrix(), matrix(), None, clusters_of_an_h100, stream)


def prepare(root: Path, name: str, target: str) -> Callable[[], str]:
    os.environ.update(CUTE_DSL_ARCH=target, CUTE_DSL_KEEP="ptx", CUTE_DSL_LINEINFO="1")
    # These look for PyTorch, and must not find its stand-in.
    importlib.import_module("tvm_ffi")
    importlib.import_module("cutlass.cute")
    hosting.stand_in_for_torch(target)
    is_gemm = name == "HopperWgmmaGemmPersistentKernel"
    compile_kernel = _gemm(root) if is_gemm else _norm(root, name, hosting.capability(target))

    def compile_to_ptx() -> str:
        compile_kernel()
        (ptx,) = Path(os.environ["CUTE_DSL_DUMP_DIR"]).glob("*.ptx")
        return ptx.read_text().rstrip("\0")

    return compile_to_ptx


if __name__ == "__main__":
    hosting.serve(prepare)
