"""Times whole runs of `syncprove check` against ptxas on the corpus, and measures memory and growth."""

import argparse
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from corpus.catalog import MODULES, Module
from harness import command, ptx_text, toolkit
from harness.paths import SYNCPROVE

TARGET_RATIO = 0.25
TARGET_MEGABYTES = 200
GROWTH = 10
GEMM = MODULES["cutlass_gemm_4_stages"]


class Milliseconds(NamedTuple):
    wall: float
    cpu: float


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_once(timed: toolkit.Command) -> Milliseconds:
    cpu, start = children_cpu_seconds(), time.perf_counter()
    subprocess.run(timed, stdout=subprocess.DEVNULL, check=True)
    return Milliseconds(1e3 * (time.perf_counter() - start), 1e3 * (children_cpu_seconds() - cpu))


def time_interleaved(commands: Sequence[toolkit.Command], rounds: int) -> list[Milliseconds]:
    """Medians after one warm-up round. The commands take turns, so that drift touches all alike."""
    samples = [[time_once(timed) for timed in commands] for _ in range(rounds + 1)][1:]
    return [
        Milliseconds(statistics.median(run.wall for run in runs), statistics.median(run.cpu for run in runs))
        for runs in zip(*samples, strict=True)
    ]


def check_command(module: Module, ptx: Path, *flags: str) -> toolkit.Command:
    return [SYNCPROVE, "check", ptx, "--block", module.block, *flags]


def against(value: float, target: float) -> str:
    return f"target at most {target}: {'met' if value <= target else 'MISSED'}"


def repeat_kernel(ptx: str, times: int) -> str:
    """A module with its only kernel repeated under new names."""
    ((name, body),) = ptx_text.kernel_bodies(ptx).items()
    start = ptx_text.code_only(ptx).index(body)
    end = start + len(body)
    # The names of the parameters and of the shared variables hold the kernel's name, and change with it.
    copies = (f"\n.visible {ptx[start:end].replace(name, f'{name}_{copy}')}" for copy in range(1, times))
    return ptx[:end] + "".join(copies) + ptx[end:]


def print_speed(rounds: int) -> None:
    print(f"Whole-process time in ms, median of {rounds} rounds, {len(os.sched_getaffinity(0))} cores")
    print(f"{'module':<30}{'PTX lines':>10}{'check':>9}{'ptxas':>9}{'ratio':>8}  verdicts")
    checks, assemblies = [], []
    for module in MODULES.values():
        try:
            ptx = module.build_ptx()
        except toolkit.Unavailable as missing:
            print(f"{module.name:<30}skipped: {missing}")
            continue
        # Giving up is quick, so a time means little without its verdict.
        verdicts = Counter(kernel["verdict"] for kernel in command.check(ptx, "--block", module.block))
        check, ptxas = time_interleaved([check_command(module, ptx), toolkit.ptxas_command(ptx)], rounds)
        checks.append(check)
        assemblies.append(ptxas)
        lines = len(ptx.read_text().splitlines())
        summary = ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))
        print(f"{module.name:<30}{lines:>10}{_columns(check.wall, ptxas.wall)}  {summary}", flush=True)
    check_wall, ptxas_wall = (sum(run.wall for run in runs) for runs in (checks, assemblies))
    check_cpu, ptxas_cpu = (sum(run.cpu for run in runs) for runs in (checks, assemblies))
    print(f"{'total':<40}{_columns(check_wall, ptxas_wall)}  {against(check_wall / ptxas_wall, TARGET_RATIO)}")
    print(f"{'total CPU time, all threads':<40}{_columns(check_cpu, ptxas_cpu)}")


def _columns(check: float, ptxas: float) -> str:
    return f"{check:>9.1f}{ptxas:>9.1f}{check / ptxas:>8.3f}"


def peak_megabytes(measured: toolkit.Command) -> float:
    # A child of this process would count Python's own memory in its peak; a child of GNU time does not.
    return int(toolkit.run(["time", "--format=%M", *measured]).stderr.split()[-1]) * 1024 / 1e6


def print_memory() -> None:
    peak = peak_megabytes(check_command(GEMM, GEMM.build_ptx()))
    print(f"\nPeak memory for {GEMM.name}: {peak:.1f} MB, {against(peak, TARGET_MEGABYTES)}")


def print_growth(rounds: int) -> None:
    small = GEMM.build_ptx()
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder) / "large.ptx"
        large.write_text(repeat_kernel(small.read_text(), GROWTH))
        # One thread, or parallelism would hide growth that is worse than linear.
        commands = [check_command(GEMM, ptx, "-j", "1") for ptx in (small, large)]
        one, many = time_interleaved(commands, rounds)
        small_peak, large_peak = map(peak_megabytes, commands)
    print(
        f"{GROWTH} copies of that kernel in one module, with -j 1: {one.wall:.1f} ms to {many.wall:.1f} ms"
        f" ({many.wall / one.wall:.1f}x; linear is {GROWTH}x), {small_peak:.1f} MB to {large_peak:.1f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="timed runs of each command")
    rounds = parser.parse_args().rounds
    try:
        toolkit.find("ptxas")
        print_speed(rounds)
        print_memory()
        print_growth(rounds)
    except toolkit.Unavailable as missing:
        print(f"Analysis benchmark skipped: {missing}")


if __name__ == "__main__":
    main()
