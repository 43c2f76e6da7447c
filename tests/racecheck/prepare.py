"""Writes the corpus into a folder, with a launch for each kernel, for compare.py. Needs no GPU."""

import argparse
import functools
import json
import re
import shutil
from pathlib import Path

from corpus import catalog
from harness import cache, ptx_text, toolkit
from harness.command import Json
from racecheck.launch import BUFFER_BYTES, DYNAMIC_SHARED_BYTES, POINTER

LEFT_OUT = {
    "exit_on_broadcast_flag": "its mutants race on the flag that ends a loop round a barrier, and can hang",
    "constant_loop_nest": "it passes 100 million barriers",
}

# The integer parameters, in order. Each loop turns often enough to wrap its buffers.
INTEGERS = {
    "matmul": [128, 128, 256, 256, 256, 256],
    "persistent_matmul": [256, 128, 256, 256, 256, 256],
    "softmax": [1024, 1024],
    "persistent_softmax": [1024, 8, 1024],
    "layernorm": [1024, 1024],
    "persistent_layernorm": [1024, 8, 1024],
    "attention": [512],
    "sgemm_tiled": [96],
    "sgemm_two_buffers": [16, 128],
    "sgemm_three_buffers": [16, 128],
    "correlated_branches": [7, 4],
    "guarded_epilogue": [0xFFFF, 256],
    "prefetch_one_ahead": [7],
    "prefetch_two_ahead": [7],
    "ring_of_two_unrolled": [11],
    "ring_of_three_unrolled": [11],
    "ring_with_unknown_start": [1, 8],
    "ring_carried_over_outer_loop": [3, 4],
}
DEFAULT_INTEGER = 256
GEMM_SIZE, GEMM_TILE = 256, 128
TIMED_GEMM, TIMED_SIZES = "cutlass_gemm_4_stages", (256, 1024, 4096)


@functools.cache
def gemm_parameters(is_simt: bool, size: int) -> str:
    """The number of stages makes no difference to the struct."""
    source = Path(__file__).with_name("gemm_parameters.cu")
    gemm = catalog.CORPUS / "library" / ("cutlass_gemm_simt.cu" if is_simt else "cutlass_gemm.cu")
    flags, version = catalog.cutlass_flags()
    command = [toolkit.find("nvcc"), "-arch=compute_80", *flags, "-DSTAGES=3", "-include", str(gemm), str(source)]
    inputs = [*command, version, source.read_text(), gemm.read_text()]
    program = cache.file("gemm_parameters", inputs, lambda out: toolkit.run([*command, "-o", out]))
    return toolkit.run([program, str(size)]).stdout


def describe_launch(module: catalog.Module, ptx: str, kernel: str, gemm_size: int = GEMM_SIZE) -> Json:
    launch = {
        "kernel": kernel,
        "grid": [1, 1, 1],
        "block": [*map(int, module.block.split(",")), 1, 1][:3],
        "shared_bytes": DYNAMIC_SHARED_BYTES if ".extern .shared" in ptx else 0,
        "buffer_bytes": max(BUFFER_BYTES, 4 * gemm_size**2),
    }
    if module.name.startswith("cutlass"):
        return launch | {"parameters": [gemm_parameters(module.name.endswith("simt"), gemm_size)]}
    header = ptx_text.kernel_bodies(ptx)[kernel].partition(")")[0]
    widths = re.findall(r"\.param\s+\.[bus](32|64)", header)
    integers = iter(INTEGERS.get(kernel, [DEFAULT_INTEGER] * len(widths)))
    return launch | {
        "parameters": [POINTER if width == "64" else next(integers).to_bytes(4, "little").hex() for width in widths]
    }


def prepare(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    launches, timed = [], []
    for module in catalog.MODULES.values():
        ptx = Path(shutil.copy(module.build_ptx(), folder / f"{module.name}.ptx")).read_text()
        file = {"module": f"{module.name}.ptx"}
        for kernel in ptx_text.kernel_bodies(ptx):
            if kernel not in LEFT_OUT:
                launches.append(file | describe_launch(module, ptx, kernel))
            for size in TIMED_SIZES if module.name == TIMED_GEMM else ():
                whole = {"size": size, "grid": [size // GEMM_TILE, size // GEMM_TILE, 1]}
                timed.append(file | describe_launch(module, ptx, kernel, size) | whole)
    (folder / "launches.json").write_text(json.dumps({"launches": launches, "timed": timed}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    try:
        prepare(parser.parse_args().folder)
    except toolkit.Unavailable as missing:
        parser.exit(2, f"cannot build the corpus: {missing}\n")


if __name__ == "__main__":
    main()
