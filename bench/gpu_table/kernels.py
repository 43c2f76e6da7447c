"""The rows of the table: how each kernel's PTX is made, and how it is launched."""

import importlib.metadata
import importlib.util
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from corpus import catalog
from harness import cache, toolkit
from racecheck.launch import POINTER
from racecheck.prepare import gemm_parameters

ELEMENTS = 1 << 25
GEMM = 4096
ARCH = "sm_90"
# Triton appends two pointers to scratch memory, which these kernels do not use.
NO_SCRATCH = ["u64:0", "u64:0"]
RING_FLAGS = ["--allow", "proxy-fence", "--grow-shared"]


@dataclass(frozen=True)
class Kernel:
    name: str
    build_ptx: Callable[[], Path]
    grid: str
    block: str
    arguments: Callable[[], list[str]]
    shared: int = 0
    flags: list[str] = field(default_factory=list)


def _cuda(path: str, unrolled: bool) -> Path:
    source = catalog.CORPUS / f"{path}.cu"
    if not unrolled:
        text = source.read_text().replace("#pragma unroll", "#pragma unroll 1")
        source = cache.file(source.name, [text], lambda out: out.write_text(text))
    return toolkit.compile_to_ptx(source, arch=ARCH)


def _segments(path: str, threads: int, per_block: int, buffer: str, unrolled: bool = True) -> Kernel:
    """A kernel that takes an input and an output, and gives each block a segment."""
    name = Path(path).name + ("" if unrolled else "_rolled")
    arguments = [buffer, f"{buffer}:0"]
    return Kernel(name, lambda: _cuda(path, unrolled), str(ELEMENTS // per_block), str(threads), lambda: arguments)


def compile_triton(script: Path, name: str, *arguments: str) -> Path:
    if importlib.util.find_spec("triton") is None:
        raise toolkit.Unavailable("needs the Python package triton")

    def generate(out: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            toolkit.run([sys.executable, script, name, *arguments, out], env=os.environ | {"TRITON_CACHE_DIR": scratch})

    return cache.file(f"{name}.ptx", [script.read_text(), *arguments, importlib.metadata.version("triton")], generate)


def _large_triton(name: str) -> Path:
    return compile_triton(Path(__file__).with_name("triton_kernels.py"), name)


def _rows(name: str, vectors: int) -> Kernel:
    """A Triton kernel that gives each block a row of 1024 floats."""
    arguments = [FLOATS, f"{FLOATS}:0", *["f32[1024]"] * vectors, "i32:1024", "i32:1024", *NO_SCRATCH]
    return Kernel(name, catalog.MODULES[name].build_ptx, str(ELEMENTS // 1024), "128", lambda: arguments, 16)


def cutlass_argument() -> str:
    """The parameter struct, with a matrix for each of its pointers."""
    pieces = gemm_parameters(False, GEMM).split(POINTER)
    return f",{HALF_MATRIX},".join(f"hex:{piece}" for piece in pieces)


FLOATS, INTEGERS = f"f32[{ELEMENTS}]", f"i32[{ELEMENTS}]"
MATRIX, HALF_MATRIX, HEADS = f"f32[{GEMM**2}]", f"f16[{GEMM**2}]", f"f16[{32 * 4096 * 128}]"
SIZE = f"i32:{GEMM}"

CLASSIC = [
    _segments("classic/reduce_tree", 256, 256, FLOATS),
    _segments("classic/scan_blelloch", 256, 512, FLOATS),
    _segments("classic/scan_hillis_steele", 256, 256, FLOATS),
    _segments("classic/bitonic_sort", 1024, 1024, INTEGERS),
    _segments("classic/bitonic_sort_pairs", 512, 1024, INTEGERS),
    _segments("classic/fft_radix2", 512, 1024, f"f32[{2 * ELEMENTS}]"),
]

KERNELS = [
    *CLASSIC,
    Kernel(
        "triton_matmul",
        lambda: _large_triton("matmul"),
        str(GEMM // 128 * GEMM // 256),
        "256",
        lambda: [HALF_MATRIX, HALF_MATRIX, f"{HALF_MATRIX}:0", *NO_SCRATCH],
        3 * (128 + 256) * 64 * 2,
        RING_FLAGS,
    ),
    Kernel(
        "triton_attention",
        lambda: _large_triton("attention"),
        "32,32",
        "256",
        lambda: [HEADS, HEADS, HEADS, f"{HEADS}:0", "i32:4096", *NO_SCRATCH],
        (3 * 2 * 64 + 128) * 128 * 2,
        RING_FLAGS,
    ),
    Kernel(
        "cutlass_gemm",
        catalog.MODULES["cutlass_gemm_4_stages"].build_ptx,
        "32,32",
        "128",
        lambda: [cutlass_argument()],
        4 * 16384,
    ),
    _rows("triton_softmax", 0),
    _rows("triton_layernorm", 2),
    _segments("library/cub_block_reduce", 256, 1024, FLOATS),
    _segments("library/cub_block_scan", 256, 1024, FLOATS),
    Kernel(
        "transpose_tiled",
        lambda: _cuda("classic/transpose_tiled", True),
        "128,128",
        "32,8",
        lambda: [MATRIX, f"{MATRIX}:0", SIZE],
    ),
    Kernel(
        "sgemm_tiled",
        lambda: _cuda("classic/sgemm_tiled", True),
        "128,128",
        "32,32",
        lambda: [MATRIX, MATRIX, f"{MATRIX}:0", SIZE],
    ),
    _segments("classic/reduce_tree", 256, 256, FLOATS, unrolled=False),
    _segments("classic/bitonic_sort", 1024, 1024, INTEGERS, unrolled=False),
]
