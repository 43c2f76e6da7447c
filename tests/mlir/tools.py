"""Runs mlir-opt with the plugin, and lowers modules to PTX."""

import re
from pathlib import Path

from harness import toolkit
from harness.paths import BUILD

PLUGIN = BUILD / "libSyncproveMLIR.so"
OURS = "syncprove-eliminate-barriers"
UPSTREAM = "func.func(gpu-eliminate-barriers)"

_TO_PTX = (
    "convert-linalg-to-loops,gpu-launch-sink-index-computations,gpu-kernel-outlining,"
    "convert-vector-to-scf{full-unroll},gpu.module(convert-vector-to-llvm),"
    "gpu-lower-to-nvvm-pipeline{cubin-chip=sm_80 cubin-features=+ptx80 cubin-format=isa opt-level=0"
    " kernel-bare-ptr-calling-convention host-bare-ptr-calling-convention}"
)
_SHARED_ALLOCATION = re.compile(r"(%(\w+) = )memref\.alloc\(\) : (memref<.*workgroup>>)")


def mlir_opt(source: Path, passes: str, *flags: str) -> toolkit.Command:
    """The command that runs these passes, with the mlir-opt that the build found."""
    if not PLUGIN.exists():
        raise toolkit.Unavailable("needs the plugin, which is built where MLIR 22 is installed")
    cache = dict(line.split("=", 1) for line in (BUILD / "CMakeCache.txt").read_text().splitlines() if "=" in line)
    pipeline = f"--pass-pipeline=builtin.module({passes})"
    return [cache["MLIR_OPT:FILEPATH"], f"--load-pass-plugin={PLUGIN}", pipeline, *flags, source]


def transform(source: Path, passes: str, target: Path) -> Path:
    target.write_text(toolkit.run(mlir_opt(source, passes)).stdout)
    return target


def count_barriers(module: Path) -> int:
    return module.read_text().count("gpu.barrier")


def tiled_matmul(folder: Path) -> Path:
    recipe = Path(__file__).parent / "inputs" / "matmul.mlir"
    module = transform(recipe, "transform-interpreter,canonicalize,cse", folder / "matmul.mlir")
    text = module.read_text()
    module.write_text(text[: text.index("  transform.named_sequence")] + "}\n")
    return module


def _with_static_shared_memory(text: str) -> str:
    """Upstream would lower a workgroup allocation to `malloc`, so each becomes a global, as compilers make it."""
    declarations = "".join(
        f'memref.global "private" @{name} : {kind} = uninitialized {{alignment = 16}}\n'
        for _, name, kind in _SHARED_ALLOCATION.findall(text)
    )
    text = _SHARED_ALLOCATION.sub(r"\1memref.get_global @\2 : \3", re.sub(r"memref\.dealloc .*", "", text))
    return text.replace("func.func", declarations + "func.func", 1)


def to_ptx(module: Path) -> Path:
    """Unoptimized, so that removing a barrier changes nothing else. The module must give one GPU binary."""
    prepared = module.with_suffix(".static.mlir")
    prepared.write_text(_with_static_shared_memory(module.read_text()))
    (assembly,) = re.findall(r'assembly = "(.*?)"', toolkit.run(mlir_opt(prepared, _TO_PTX)).stdout)
    ptx = module.with_suffix(".ptx")
    ptx.write_text(re.sub(r"\\([0-9A-F]{2})", lambda escape: chr(int(escape[1], 16)), assembly).rstrip("\0"))
    return ptx
