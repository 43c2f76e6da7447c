"""Times every kernel of the table with `syncprove bench`, and writes table.md and speedup.svg.

PTX and launch files that the folder already has are kept, so they can be made on a machine with no GPU.
It exits with 1 if an edited kernel's output differs, or racecheck reports a hazard in it.
"""

import json
import re
import shutil
import statistics
import sys
from pathlib import Path

from gpu_table import chart, timing
from gpu_table.kernels import CLASSIC, KERNELS, Kernel
from harness import toolkit
from harness.command import Json
from harness.paths import SYNCPROVE


def prepare(kernel: Kernel, folder: Path) -> None:
    launch = folder / f"{kernel.name}.launch.json"
    if not launch.exists():
        shutil.copy(kernel.build_ptx(), folder / f"{kernel.name}.ptx")
        flags = {"grid": kernel.grid, "block": kernel.block, "shared": kernel.shared, "args": kernel.arguments()}
        launch.write_text(json.dumps(flags, indent=2) + "\n")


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
    done = toolkit.run(command, accept=range(256), env=timing.environment(kernel.name.startswith("triton")))
    (folder / f"{kernel.name}.racecheck.txt").write_text(done.stdout + done.stderr)
    summary = re.search(r"RACECHECK SUMMARY: (\d+) hazard", done.stdout)
    if summary and int(summary[1]) > 0:
        return "HAZARDS"
    return "clean" if summary and done.returncode == 0 else "failed to run"


def measure(kernel: Kernel, folder: Path, checks_races: bool) -> Json:
    flags = ["--launch", str(folder / f"{kernel.name}.launch.json"), "--ceiling", *kernel.flags]
    result = timing.bench(folder / f"{kernel.name}.ptx", flags, kernel.name.startswith("triton"))
    return result | {"racecheck": racecheck(kernel, folder) if checks_races else "not run"}


def row_of(name: str, result: Json) -> chart.Row:
    variants = {"original" if one["role"] == "baseline" else one["label"]: one for one in result["variants"]}
    return chart.Row(
        name,
        variants["original"]["microseconds"],
        {label: one["block_barriers"] for label, one in variants.items()},
        {label: variants[label]["speedup"] for label, _ in chart.SERIES if label in variants},
        timing.restructurings_of(variants["-O2"]),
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
    are_identical = timing.report_outputs(results)
    for outcome in sorted({row.racecheck for row in rows}):
        print(f"racecheck, {outcome}: {', '.join(row.name for row in rows if row.racecheck == outcome)}")
    return are_identical and all(row.racecheck != "HAZARDS" for row in rows)


def main() -> int:
    parser = timing.parser_for("gpu_table", __doc__)
    parser.add_argument("--no-racecheck", action="store_true")
    options = timing.parse_options(parser)
    if options is None:
        return 0
    folder = options.folder
    results = {}
    for kernel in (kernel for kernel in KERNELS if options.only.search(kernel.name)):
        try:
            prepare(kernel, folder)
        except toolkit.Unavailable as missing:
            print(f"{kernel.name} skipped: {missing}")
            continue
        if not options.prepare:
            results[kernel.name] = measure(kernel, folder, not options.no_racecheck)
    return 0 if not results or summarize(results, folder) else 1


if __name__ == "__main__":
    sys.exit(main())
