"""Compares kernels before and after `opt -O1` on a GPU: their output bit for bit, and their time.

It needs only nvcc and the PTX pairs from prepare_pairs.py, so it can run on a machine without syncprove.
It exits with 1 if an output differs.
"""

import argparse
import ctypes
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ELEMENTS = 1 << 25


@dataclass(frozen=True)
class Kernel:
    name: str
    threads: int
    elements_per_block: int
    element_type: str
    target_speedup: float

    def pair_in(self, folder: Path) -> tuple[Path, Path]:
        return folder / f"{self.name}.before.ptx", folder / f"{self.name}.after.ptx"


KERNELS = [
    Kernel("reduce_tree", 256, 256, "float", 1.05),
    Kernel("scan_blelloch", 256, 512, "float", 1.05),
    Kernel("bitonic_sort", 1024, 1024, "int", 1.10),
]


def has_gpu() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


def build_program(folder: Path) -> Path:
    program = folder / "compare_kernels"
    source = Path(__file__).with_name("compare_kernels.cu")
    subprocess.run(["nvcc", "-std=c++17", "-O2", source, "-lcuda", "-o", program], check=True)
    return program


def assemble(ptx: Path, folder: Path) -> Path:
    """Uses the toolkit's ptxas, as a build would. The driver's own may be too old for the PTX."""
    cubin = folder / f"{ptx.stem}.cubin"
    subprocess.run(["nvcc", "-arch=native", "-cubin", ptx, "-o", cubin], check=True)
    return cubin


def compare(kernel: Kernel, program: Path, pairs: Path) -> bool:
    """Prints a kernel's row, and returns whether its output stayed the same."""
    modules = [str(assemble(ptx, program.parent)) for ptx in kernel.pair_in(pairs)]
    launch = [kernel.name, str(kernel.threads), str(ELEMENTS // kernel.elements_per_block), str(ELEMENTS)]
    output = subprocess.run([program, *launch, kernel.element_type, *modules], stdout=subprocess.PIPE, check=True)
    result = json.loads(output.stdout)
    before, control, after = (statistics.median(result[variant]) for variant in ("before", "control", "after"))
    low, _, high = statistics.quantiles(old / new for old, new in zip(result["before"], result["after"], strict=True))
    speedup = before / after
    print(
        f"{kernel.name:<15}{before:>10.1f}{after:>10.1f}{speedup:>9.3f}x{f'{low:.3f}-{high:.3f}':>14}"
        f"{before / control:>8.3f}x  {'identical' if result['identical'] else 'DIFFERENT':<11}"
        f"{kernel.target_speedup:.2f}x {'met' if speedup >= kernel.target_speedup else 'MISSED':<8}"
        f"{len(result['before'])} rounds on {result['gpu']}",
        flush=True,
    )
    return bool(result["identical"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, help="the folder with NAME.before.ptx and NAME.after.ptx")
    pairs = parser.parse_args().pairs
    if not has_gpu() or shutil.which("nvcc") is None:
        print("\nGPU benchmark skipped: needs an NVIDIA GPU and nvcc")
        return 0
    print(f"\nMedian time per launch on {ELEMENTS} elements. A/A is the original against a second copy of itself.")
    print(
        f"{'kernel':<15}{'before us':>10}{'after us':>10}{'speed-up':>10}{'quartiles':>14}{'A/A':>9}  output     target"
    )
    with tempfile.TemporaryDirectory() as folder:
        program = build_program(Path(folder))
        identical = [compare(kernel, program, pairs) for kernel in KERNELS]
    return 0 if all(identical) else 1


if __name__ == "__main__":
    sys.exit(main())
