"""Times a CMake build with and without the launcher and, on a GPU, compares its results after `opt` mode.

Usage: launcher.py SYNCPROVE [ROUNDS]. Every timed build starts with an empty cache.
"""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROJECT = Path(__file__).resolve().parent / "launcher"


def run(*command: str | Path, **env: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **env}, check=False)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build(folder: Path, **env: str) -> tuple[dict[str, float], str]:
    """Its seconds and its log."""
    with tempfile.TemporaryDirectory() as cache:
        cpu, wall = cpu_seconds(), time.perf_counter()
        log = run("cmake", "--build", folder, "--clean-first", SYNCPROVE_CACHE_DIR=cache, **env)
        return {"CPU": cpu_seconds() - cpu, "wall": time.perf_counter() - wall}, log


def compare_times(plain: Path, launched: Path, rounds: int) -> None:
    runs = [{folder: build(folder)[0] for folder in (plain, launched)[:: 1 if i % 2 else -1]} for i in range(rounds)]
    for name in ("CPU", "wall"):
        ratios = [pair[launched][name] / pair[plain][name] for pair in runs]
        alone = statistics.median(pair[plain][name] for pair in runs)
        spread = f"{min(ratios):.3f} to {max(ratios):.3f} in {rounds} rounds"
        print(f"{name} time in check mode: {statistics.median(ratios):.3f} of {alone:.2f} s ({spread})")


def compare_results(plain: Path, launched: Path) -> None:
    print(*(line for line in build(launched, SYNCPROVE_MODE="opt")[1].splitlines() if "edited" in line), sep="\n")
    if shutil.which("nvidia-smi") is None:
        print("skipped: running the builds needs a GPU")
        return
    build(plain)
    wanted = run(plain / "sample")
    for name, forces_jit in (("machine code", "0"), ("embedded PTX", "1")):
        found = run(launched / "sample", CUDA_FORCE_PTX_JIT=forces_jit)
        if found != wanted:
            sys.exit(f"opt mode changed the results of the {name}: {found}instead of {wanted}")
        print(f"opt mode, {name}: identical results ({found.strip()})")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        plain, launched = Path(scratch, "plain"), Path(scratch, "launched")
        for folder, launcher in ((plain, ""), (launched, f"{Path(sys.argv[1]).resolve()};nvcc")):
            settings = ["-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_CUDA_COMPILER_LAUNCHER={launcher}"]
            run("cmake", "-G", "Ninja", "-S", PROJECT, "-B", folder, *settings)
        compare_results(plain, launched)
        if rounds := int(sys.argv[2]) if len(sys.argv) > 2 else 7:
            compare_times(plain, launched, rounds)


if __name__ == "__main__":
    main()
