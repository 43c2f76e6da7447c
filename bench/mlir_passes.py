"""Compares `syncprove-eliminate-barriers` with upstream's `gpu-eliminate-barriers` on the same kernels."""

import argparse
import re
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness import toolkit
from mlir import generator, tools

SEPARATOR = "// -----"
RUNS = 3
TARGET_MILLISECONDS = 50

_PASS_SECONDS = re.compile(r"([0-9.]+) \( *[0-9.]+%\) +\S*EliminateBarriers")


class Result(NamedTuple):
    left: list[int]
    milliseconds: list[float]


def measure(inputs: Path, passes: str) -> Result:
    """For each module of the file: the barriers left, and the pass's best time by mlir-opt's own clock."""
    command = tools.mlir_opt(inputs, passes, "--split-input-file", "--mlir-timing", "--mlir-disable-threading")
    runs = [toolkit.run(command) for _ in range(RUNS)]
    times = ([1000 * float(seconds) for seconds in _PASS_SECONDS.findall(run.stderr)] for run in runs)
    left = [module.count("gpu.barrier") for module in runs[0].stdout.split(SEPARATOR)]
    return Result(left, [min(samples) for samples in zip(*times, strict=True)])


def compare(title: str, modules: Sequence[str], folder: Path) -> None:
    inputs = folder / "inputs.mlir"
    inputs.write_text(f"\n{SEPARATOR}\n".join(modules))
    barriers = sum(module.count("gpu.barrier") for module in modules)
    ours, upstream = measure(inputs, tools.OURS), measure(inputs, tools.UPSTREAM)
    print(f"{title}: {barriers} barriers")
    for name, result in (("syncprove", ours), ("upstream", upstream)):
        median, longest = statistics.median(result.milliseconds), max(result.milliseconds)
        print(
            f"  {name:<10} removes {barriers - sum(result.left):>4}, median {median:.1f} ms, longest {longest:.1f} ms"
        )
    slow = sum(time > TARGET_MILLISECONDS for time in ours.milliseconds)
    print(f"  syncprove takes over {TARGET_MILLISECONDS} ms on: {slow}")
    fewer = [number for number, pair in enumerate(zip(ours.left, upstream.left, strict=True)) if pair[1] < pair[0]]
    print(f"  upstream leaves fewer in: {fewer or 'none'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=int, default=200, help="how many to generate")
    count = parser.parse_args().kernels
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        compare("tiled matmul", [tools.tiled_matmul(folder).read_text()], folder)
        compare(f"{count} generated kernels", [generator.launches([seed]) for seed in range(count)], folder)


if __name__ == "__main__":
    try:
        main()
    except toolkit.Unavailable as missing:
        print(f"skipped: {missing}")
