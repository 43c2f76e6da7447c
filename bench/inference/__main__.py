"""Replays each kernel's launch with `syncprove bench -O2`, and writes table.md.

PTX and records that the folder already has are kept, so they can be made on a machine with no GPU.
It exits with 1 if an edited kernel's output differs.
"""

import json
import shutil
import statistics
import sys
from pathlib import Path

from gpu_table import timing
from harness import toolkit
from harness.command import Json
from inference.kernels import KERNELS, Kernel


def prepare(kernel: Kernel, folder: Path) -> None:
    record = folder / f"{kernel.name}.launches.json"
    if not record.exists():
        ptx = Path(shutil.copy(kernel.build_ptx(), folder / f"{kernel.name}.ptx"))
        record.write_text(json.dumps(kernel.record(ptx.read_text())) + "\n")


def measure(kernel: Kernel, folder: Path) -> Json:
    flags = ["--launches", str(folder / f"{kernel.name}.launches.json"), "--kernel", kernel.symbol, *kernel.flags]
    return timing.bench(folder / f"{kernel.name}.ptx", ["-O2", *flags], by_triton=kernel.name.startswith("tl."))


def summarize(results: dict[str, Json]) -> str:
    lines = ["| Kernel | Row | Time, µs | `-O2` | A/A | Restructured by |", "|---|--:|--:|--:|--:|---|"]
    sizes = {kernel.name: kernel.size for kernel in KERNELS}
    for name, result in results.items():
        original, control, edited = result["variants"]
        figures = f"{original['microseconds']:.2f} | {edited['speedup']:.3f} | {control['speedup']:.3f}"
        lines.append(f"| `{name}` | {sizes[name]} | {figures} | {timing.restructurings_of(edited)} |")
    mean = statistics.geometric_mean(result["variants"][-1]["speedup"] for result in results.values())
    device = next(iter(results.values()))["device"]
    return "\n".join([*lines, "", f"Geometric mean over {len(results)} kernels, on an {device}: {mean:.3f}x", ""])


def main() -> int:
    options = timing.parse_options(timing.parser_for("inference", __doc__))
    if options is None:
        return 0
    results = {}
    for kernel in (kernel for kernel in KERNELS if options.only.search(kernel.name)):
        try:
            prepare(kernel, options.folder)
        except toolkit.Unavailable as missing:
            print(f"{kernel.name} skipped: {missing}")
            continue
        if not options.prepare:
            results[kernel.name] = measure(kernel, options.folder)
    if not results:
        return 0
    table = summarize(results)
    (options.folder / "table.md").write_text(table)
    print(f"\n{table}")
    return 0 if timing.report_outputs(results) else 1


if __name__ == "__main__":
    sys.exit(main())
