"""Writes each kernel that gpu_speedup.py times, before and after `opt -O1`. Needs no GPU."""

import argparse
import shutil
from pathlib import Path

from corpus.catalog import MODULES
from gpu_speedup import KERNELS
from harness import toolkit
from harness.paths import SYNCPROVE


def prepare(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for kernel in KERNELS:
        before, after = kernel.pair_in(folder.resolve())
        shutil.copy(MODULES[kernel.name].build_ptx(), before)
        toolkit.run([SYNCPROVE, "opt", before, "-O1", "--block", str(kernel.threads), "-o", after])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write NAME.before.ptx and NAME.after.ptx")
    try:
        prepare(parser.parse_args().folder)
    except toolkit.Unavailable as missing:
        print(f"PTX pairs for the GPU benchmark skipped: {missing}")


if __name__ == "__main__":
    main()
