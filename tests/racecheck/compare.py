"""Runs racecheck and `syncprove check` on every barrier and wait mutant of the folder that prepare.py wrote.

It exits with 1 if syncprove proves something that racecheck flags, or if a kernel could not be run.
"""

import argparse
import json
import os
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import command, ptx_text, toolkit
from harness.command import Json
from racecheck import launch

MUTANTS_PER_PROCESS = 16
TARGET_RATIO = 30
VERDICTS = ("faulty", "unproved", "proved")


@dataclass
class Mutant:
    label: str
    line: int
    """The line of PTX that is weakened, or 0 for the original."""
    job: Json
    verdict: str = ""
    racecheck: str = ""


def write_mutants(corpus: Path, launches: list[Json], scratch: Path) -> list[Mutant]:
    mutants: list[Mutant] = []
    for job in launches:
        ptx = (corpus / job["module"]).read_text()
        body = ptx_text.kernel_bodies(ptx)[job["kernel"]]
        lines_before = ptx.count("\n", 0, ptx_text.code_only(ptx).index(body))
        lines = [lines_before + line for line in ptx_text.block_barrier_lines(body) + ptx_text.wait_lines(body)]
        for line in [0, *sorted(lines)]:
            # The mutants of one process are told apart in its report by their names.
            name = f"mutant{len(mutants):04}"
            text = ptx_text.weaken(ptx, line) if line else ptx
            # With line information, racecheck names the innermost inlined function instead of the kernel.
            text = re.sub(r"(?m)^[ \t]*\.loc\b.*", "", text)
            path = scratch / f"{name}.ptx"
            path.write_text(re.sub(rf"(?<![\w./]){re.escape(job['kernel'])}\b", name, text))
            label = f"{Path(job['module']).stem}:{job['kernel'][:32]}"
            mutants.append(Mutant(label, line, job | {"module": str(path), "kernel": name}))
    return mutants


def check_arguments(job: Json) -> list[str]:
    return [job["module"], "--block", ",".join(map(str, job["block"]))]


def prove(mutant: Mutant) -> None:
    (kernel,) = command.check(*check_arguments(mutant.job), "--kernel", mutant.job["kernel"])
    mutant.verdict = kernel["verdict"]


def racecheck(jobs: list[Json]) -> tuple[str, list[float]]:
    """The report, and the time of each launch that ended."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "jobs.json"
        path.write_text(json.dumps(jobs))
        tool = [toolkit.find("compute-sanitizer"), "--tool", "racecheck", "--print-limit", "0"]
        done = toolkit.run([*tool, sys.executable, "-S", launch.__file__, path], accept=range(256))
        if "RACECHECK SUMMARY" not in done.stdout or not path.with_suffix(".done").exists():
            raise toolkit.CommandFailed(f"racecheck did not run:\n{done.stdout}{done.stderr}")
        return done.stdout + done.stderr, [float(line) for line in path.with_suffix(".done").read_text().split()]


def sanitize(mutants: list[Mutant]) -> None:
    while mutants:
        report, ended = racecheck([mutant.job for mutant in mutants])
        races = [re.findall(r"access at (mutant\d+)", race) for race in report.split("Race reported")[1:]]
        flagged = {name for names in races for name in names}
        if not all(races) or bool(races) == ("RACECHECK SUMMARY: 0 hazards" in report):
            # Some race names no kernel, so only a process for each mutant can tell whose it is.
            if len(mutants) > 1:
                for mutant in mutants:
                    sanitize([mutant])
                return
            flagged = {mutants[0].job["kernel"]}
        for index, mutant in enumerate(mutants[: len(ended) + 1]):
            quiet = "silent" if index < len(ended) else "crashed"
            mutant.racecheck = "flagged" if mutant.job["kernel"] in flagged else quiet
        if len(ended) < len(mutants):
            stopped = mutants[len(ended)]
            print(f"{stopped.label}, line {stopped.line}: {report[report.rfind('OSError') :].splitlines()[0]}")
        mutants = mutants[len(ended) + 1 :]


def print_agreement(mutants: list[Mutant]) -> None:
    counts = Counter((mutant.line != 0, mutant.racecheck, mutant.verdict) for mutant in mutants)
    print(f"{'':<10}{'racecheck':<10}" + "".join(f"{verdict:>10}" for verdict in VERDICTS))
    for is_mutant, outcome in sorted({key[:2] for key in counts}):
        cells = "".join(f"{counts[is_mutant, outcome, verdict]:>10}" for verdict in VERDICTS)
        print(f"{'mutants' if is_mutant else 'originals':<10}{outcome:<10}{cells}")
    differing: dict[tuple[str, str, str], list[int]] = {}
    for mutant in mutants:
        if (mutant.racecheck, mutant.verdict) not in {("flagged", "faulty"), ("silent", "proved")}:
            differing.setdefault((mutant.racecheck, mutant.verdict, mutant.label), []).append(mutant.line)
    for (outcome, verdict, label), lines in sorted(differing.items()):
        print(f"{outcome} and {verdict}: {label}, PTX lines {', '.join(map(str, lines))}", flush=True)


def print_times(jobs: list[Json]) -> None:
    def time_check() -> float:
        start = time.perf_counter()
        command.run("check", *check_arguments(jobs[0]))
        return time.perf_counter() - start

    proof = statistics.median(time_check() for _ in range(11))
    print(f"\n{Path(jobs[0]['module']).stem}: `check` takes {proof:.4f} s for all sizes; target {TARGET_RATIO}x")
    for job in jobs:
        start = time.perf_counter()
        _, (kernel,) = racecheck([job])
        whole = time.perf_counter() - start
        print(
            f"racecheck at {job['size']}^3: the process {whole:.2f} s ({whole / proof:.0f}x),"
            f" the launch alone {kernel:.2f} s ({kernel / proof:.0f}x)",
            flush=True,
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-times", action="store_true", help="skip the timing, which takes over a minute")
    arguments = parser.parse_args()
    corpus = arguments.folder.resolve()
    try:
        toolkit.find("compute-sanitizer")
        print(f"On {launch.Gpu().name()}", flush=True)
    except (OSError, toolkit.Unavailable) as missing:
        print(f"Comparison skipped: needs an NVIDIA GPU and compute-sanitizer ({missing})")
        return 0
    plan = json.loads((corpus / "launches.json").read_text())
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        mutants = write_mutants(corpus, plan["launches"], Path(scratch))
        list(pool.map(prove, mutants))
        batches = -(-len(mutants) // MUTANTS_PER_PROCESS)
        list(pool.map(sanitize, (mutants[first::batches] for first in range(batches))))
    print_agreement(mutants)
    if not arguments.no_times:
        print_times([job | {"module": str(corpus / job["module"])} for job in plan["timed"]])
    unsound = any(mutant.racecheck == "flagged" and mutant.verdict == "proved" for mutant in mutants)
    return int(unsound or any(mutant.racecheck == "crashed" and not mutant.line for mutant in mutants))


if __name__ == "__main__":
    sys.exit(main())
