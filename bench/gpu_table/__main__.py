"""Times every kernel of the table with `syncprove bench`, and writes table.md and speedup.svg.

PTX and launch files that the folder already has are kept, so they can be made on a machine with no GPU.
It exits with 1 if an edited kernel's output differs, or racecheck reports a hazard in it.
"""

import argparse
import ctypes
import importlib.util
import json
import os
import re
import shutil
import statistics
import sys
from pathlib import Path

from gpu_table import chart
from gpu_table.kernels import CLASSIC, KERNELS, Kernel
from harness import toolkit
from harness.command import Json
from harness.paths import SYNCPROVE


def has_gpu() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


def prepare(kernel: Kernel, folder: Path) -> None:
    launch = folder / f"{kernel.name}.launch.json"
    if not launch.exists():
        shutil.copy(kernel.build_ptx(), folder / f"{kernel.name}.ptx")
        flags = {"grid": kernel.grid, "block": kernel.block, "shared": kernel.shared, "args": kernel.arguments()}
        launch.write_text(json.dumps(flags, indent=2) + "\n")


def environment_for(kernel: Kernel) -> dict[str, str]:
    """Triton's kernels get the ptxas that Triton itself would use."""
    triton = importlib.util.find_spec("triton")
    if not kernel.name.startswith("triton") or triton is None or triton.origin is None:
        return dict(os.environ)
    return os.environ | {"SYNCPROVE_PTXAS": str(Path(triton.origin).parent / "backends/nvidia/bin/ptxas")}


def racecheck(kernel: Kernel, folder: Path) -> str:
    """Runs one block of the `-O2` form under compute-sanitizer."""
    if shutil.which("compute-sanitizer") is None:
        return "not run"
    edited = folder / f"{kernel.name}.O2.ptx"
    launch = ["--block", kernel.block, "--shared", str(kernel.shared), *kernel.flags]
    toolkit.run([SYNCPROVE, "opt", folder / f"{kernel.name}.ptx", "-O2", *launch, "-o", edited])
    bench = [str(SYNCPROVE), "bench", str(edited), str(edited), "--grid", "1", "--rounds", "6", "--timeout", "60"]
    flags = ["--launch", str(folder / f"{kernel.name}.launch.json"), *kernel.flags]
    command = ["compute-sanitizer", "--tool", "racecheck", "--launch-count", "1", *bench, *flags]
    done = toolkit.run(command, accept=range(256), env=environment_for(kernel))
    (folder / f"{kernel.name}.racecheck.txt").write_text(done.stdout + done.stderr)
    summary = re.search(r"RACECHECK SUMMARY: (\d+) hazard", done.stdout)
    if summary and int(summary[1]) > 0:
        return "HAZARDS"
    return "clean" if summary and done.returncode == 0 else "failed to run"


def measure(kernel: Kernel, folder: Path, checks_races: bool) -> Json:
    report = folder / f"{kernel.name}.result.json"
    flags = ["--launch", str(folder / f"{kernel.name}.launch.json"), "--ceiling", *kernel.flags]
    command = [str(SYNCPROVE), "bench", str(folder / f"{kernel.name}.ptx"), *flags, "--format", "json"]
    result: Json = json.loads(toolkit.run(command, accept=(0, 1), env=environment_for(kernel)).stdout)
    result["racecheck"] = racecheck(kernel, folder) if checks_races else "not run"
    report.write_text(json.dumps(result, indent=2) + "\n")
    return result


def row_of(name: str, result: Json) -> chart.Row:
    variants = {"original" if one["role"] == "baseline" else one["label"]: one for one in result["variants"]}
    notes = [note.removeprefix("restructured by ") for note in variants["-O2"]["notes"] if "restructured by" in note]
    return chart.Row(
        name,
        variants["original"]["microseconds"],
        {label: one["block_barriers"] for label, one in variants.items()},
        {label: variants[label]["speedup"] for label, _ in chart.SERIES if label in variants},
        "".join(notes),
        result["racecheck"],
    )


def summarize(results: dict[str, Json], folder: Path) -> bool:
    """Returns whether every edited kernel was right."""
    rows = [row_of(name, result) for name, result in results.items()]
    device = next(iter(results.values()))["device"]
    (folder / "table.md").write_text(chart.markdown(rows))
    (folder / "speedup.svg").write_text(chart.svg(rows, f"Speed-up over the kernel as compiled, on an {device}"))
    print(f"\n{chart.markdown(rows)}\nOn an {device}; the chart is {folder / 'speedup.svg'}")
    if classic := [row.speedups["-O2"] for row in rows if row.name in {kernel.name for kernel in CLASSIC}]:
        print(f"Geometric mean of -O2 over {len(classic)} classic kernels: {statistics.geometric_mean(classic):.3f}x")
    variants = [(name, one) for name, result in results.items() for one in result["variants"]]
    controls = [one["speedup"] for _, one in variants if one["role"] == "control"]
    print(f"A/A controls: {min(controls):.3f}x to {max(controls):.3f}x")
    wrong = [name for name, one in variants if one["role"] == "candidate" and one["output"] != "identical"]
    print("Outputs: " + (f"NOT identical for {', '.join(wrong)}" if wrong else "all identical"))
    for outcome in sorted({row.racecheck for row in rows}):
        print(f"racecheck, {outcome}: {', '.join(row.name for row in rows if row.racecheck == outcome)}")
    return not wrong and all(row.racecheck != "HAZARDS" for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(prog="gpu_table", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX", help="just the kernels whose names match")
    parser.add_argument("--prepare", action="store_true", help="only write the PTX and launch files")
    parser.add_argument("--no-racecheck", action="store_true")
    options = parser.parse_args()
    if not options.prepare and not has_gpu():
        print("\nGPU benchmark skipped: needs an NVIDIA GPU")
        return 0
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    results = {}
    for kernel in (kernel for kernel in KERNELS if re.search(options.only, kernel.name)):
        try:
            prepare(kernel, folder)
        except toolkit.Unavailable as missing:
            print(f"{kernel.name} skipped: {missing}")
            continue
        if not options.prepare:
            print(f"timing {kernel.name}", file=sys.stderr, flush=True)
            results[kernel.name] = measure(kernel, folder, not options.no_racecheck)
    return 0 if not results or summarize(results, folder) else 1


if __name__ == "__main__":
    sys.exit(main())
