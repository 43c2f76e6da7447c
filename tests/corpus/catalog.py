"""Every module of the corpus: its block shape and how its PTX is made."""

import importlib.metadata
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import cache, toolkit

CORPUS = Path(__file__).parent


@dataclass(frozen=True)
class Module:
    name: str
    block: str
    build_ptx: Callable[[], Path]
    """Returns the cached PTX, or raises `toolkit.Unavailable` where the compiler is missing."""


def _installed(package: str) -> importlib.metadata.Distribution:
    try:
        return importlib.metadata.distribution(package)
    except importlib.metadata.PackageNotFoundError:
        raise toolkit.Unavailable(f"needs the Python package {package}") from None


def _cuda(path: str, block: str) -> Module:
    source = CORPUS / f"{path}.cu"
    return Module(source.stem, block, lambda: toolkit.compile_to_ptx(source))


def cutlass_flags() -> tuple[list[str], str]:
    """What nvcc needs to compile CUTLASS, and the library's version."""
    package = _installed("nvidia-cutlass")
    headers = package.locate_file("cutlass_library/source/include")
    return ["-std=c++17", "--expt-relaxed-constexpr", f"-I{headers}"], package.version


def _cutlass(name: str, source: str, block: str, *defines: str, arch: str = toolkit.DEFAULT_ARCH) -> Module:
    def build_ptx() -> Path:
        flags, version = cutlass_flags()
        return toolkit.compile_to_ptx(CORPUS / "library" / source, [*flags, *defines], arch, version)

    return Module(name, block, build_ptx)


def _triton(kernel: str) -> Module:
    script = CORPUS / "library" / "triton_kernels.py"

    def generate(out: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            toolkit.run([sys.executable, script, kernel, out], env=os.environ | {"TRITON_CACHE_DIR": scratch})

    def build_ptx() -> Path:
        inputs = [str(script), script.read_text(), _installed("triton").version]
        return cache.file(f"triton_{kernel}.ptx", inputs, generate)

    return Module(f"triton_{kernel}", "128", build_ptx)


_ALL = [
    _cutlass("cutlass_gemm_3_stages", "cutlass_gemm.cu", "128", "-DSTAGES=3"),
    _cutlass("cutlass_gemm_4_stages", "cutlass_gemm.cu", "128", "-DSTAGES=4"),
    _cutlass("cutlass_gemm_5_stages", "cutlass_gemm.cu", "128", "-DSTAGES=5"),
    _cutlass("cutlass_gemm_simt", "cutlass_gemm_simt.cu", "256"),
    _triton("matmul"),
    _triton("persistent_matmul"),
    _triton("softmax"),
    _triton("persistent_softmax"),
    _triton("layernorm"),
    _triton("persistent_layernorm"),
    _triton("attention"),
    _cuda("library/cub_block_radix_sort", "256"),
    _cuda("library/cub_block_reduce", "256"),
    _cuda("library/cub_block_scan", "256"),
    _cuda("classic/bitonic_sort", "1024"),
    _cuda("classic/bitonic_sort_pairs", "512"),
    _cuda("classic/fft_radix2", "512"),
    _cuda("classic/reduce_tree", "256"),
    _cuda("classic/scan_blelloch", "256"),
    _cuda("classic/scan_hillis_steele", "256"),
    _cuda("classic/sgemm_tiled", "32,32"),
    _cuda("classic/transpose_tiled", "32,8"),
    _cuda("probes/addressing", "256"),
    _cuda("probes/block_algorithms", "256"),
    _cuda("probes/branches", "256"),
    _cuda("probes/buffered_sgemm", "16,16"),
    _cuda("probes/constant_loop_nest", "4"),
    _cuda("probes/global_memory", "256"),
    _cuda("probes/guarded_prefetch", "256"),
    _cuda("probes/ring_buffers", "256"),
]
MODULES = {module.name: module for module in _ALL}


def cutlass_sm90(pingpong: bool, cluster: int) -> Module:
    defines = ["-DNDEBUG", f"-DPINGPONG={int(pingpong)}", f"-DCLUSTER={cluster}"]
    return _cutlass("cutlass_gemm_sm90", "cutlass_gemm_sm90.cu", "384", *defines, arch="sm_90a")


def triton_sm90(kernel: str) -> Module:
    return _triton(f"{kernel}_sm90")
