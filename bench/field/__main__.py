"""Checks third-party kernels with no flags and with their true launches, and prints the figures of docs/field.md."""

import argparse
import dataclasses
import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from field import catalog, processes, report, selection, tally
from field.catalog import Module
from field.packages import FOLDER
from field.tally import NO_FLAGS, TRUE_LAUNCH, Kernel, Mutant, Outcome, Result
from harness import ptx_text, toolkit
from harness.command import Json
from harness.paths import SYNCPROVE


class Checker(NamedTuple):
    limit_seconds: int

    def _run(self, action: str, ptx: Path, config: Path | None) -> tuple[Json | None, processes.Finished]:
        launch = ["--config", str(config)] if config else ["--no-config"]
        done = processes.run([SYNCPROVE, action, ptx, "--format", "json", "--no-cache", *launch], self.limit_seconds)
        try:
            return json.loads(done.output), done
        except json.JSONDecodeError:
            return None, done

    def check(self, ptx: Path, config: Path) -> dict[str, Outcome]:
        outcomes = {}
        for mode, launch in ((NO_FLAGS, None), (TRUE_LAUNCH, config)):
            found, done = self._run("check", ptx, launch)
            errors = f"status {done.status}: {done.errors}"
            outcomes[mode] = tally.outcome(found, done.cpu_seconds, self.limit_seconds, errors)
        return outcomes

    def mutate(self, kernel: Kernel, config: Path) -> None:
        """Gives a mutant to the first instantiation that has a barrier to delete."""
        for result in kernel:
            original = Path(result.file)
            ptx = original.read_text()
            explained = self._run("explain", original, config)[0] if selection.has_block_barrier(ptx) else None
            notes = [note for found in (explained or {}).get("kernels", []) for note in found["synchronization"]]
            line = selection.barrier_to_delete(ptx, notes)
            if line is not None:
                # Beside the original, so that the same `file` patterns apply.
                path = original.with_suffix(".mutant.ptx")
                path.write_text(ptx_text.weaken(ptx, line))
                result.mutant = Mutant(str(path), line, self.check(path, config))
                return


def prepare(module: Module) -> tuple[list[Result], set[str]]:
    built = module.build()
    chosen, idle = selection.choose(built.ptx.read_text(), module.labels)
    results: list[Result] = []
    for one, path in zip(chosen, module.write_apart(chosen), strict=True):
        seconds = built.cpu_seconds * one.share
        results.append(
            Result(module.source, one.kernel, module.target, one.symbol, str(path), one.tensor_core, seconds)
        )
    return results, idle


def measure(modules: list[Module], checker: Checker, jobs: int) -> tuple[list[Result], int]:
    """Also returns how many kernels have nothing to check."""
    results: list[Result] = []
    idle: set[tuple[str, str]] = set()
    configs = {module.source: module.config for module in modules}

    def check(result: Result) -> None:
        result.outcomes = checker.check(Path(result.file), configs[result.source])

    with ThreadPoolExecutor(jobs) as pool:
        print(f"Preparing {len(modules)} modules; the first run fetches and compiles them", file=sys.stderr)
        # Before the threads, which would each fetch the same package.
        for module in modules:
            module.package.root()
        for module, (chosen, others) in zip(modules, pool.map(prepare, modules), strict=True):
            results += chosen
            idle |= {(module.source, kernel) for kernel in others}
        print(f"Checking {len(results)} instantiations", file=sys.stderr)
        list(pool.map(check, results))
        proved = [kernel for kernel in tally.distinct(results) if tally.verdict(kernel, TRUE_LAUNCH) == "proved"]
        print(f"Deleting barriers from {len(proved)} kernels", file=sys.stderr)
        list(pool.map(lambda kernel: checker.mutate(kernel, configs[kernel[0].source]), proved))
    return results, len(idle - {(result.source, result.kernel) for result in results})


def main() -> None:
    parser = argparse.ArgumentParser(prog="field", description=__doc__)
    parser.add_argument("--only", choices=catalog.SOURCES, help="run one source")
    parser.add_argument("--limit", type=int, default=20, metavar="SECONDS", help="CPU time of a check (default: 20)")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count() or 1, help="commands at once")
    options = parser.parse_args()
    if options.limit < 1 or options.jobs < 1:
        parser.error("--limit and --jobs must be positive")
    if not shutil.which(SYNCPROVE):
        sys.exit(f"field: {SYNCPROVE} is not built")
    modules = [module for module in catalog.MODULES if options.only in (None, module.source)]
    try:
        results, idle = measure(modules, Checker(options.limit), options.jobs)
    except (toolkit.Unavailable, toolkit.CommandFailed) as failure:
        sys.exit(f"field: {failure}")
    path = FOLDER / (f"results-{options.only}.json" if options.only else "results.json")
    path.write_text(json.dumps([dataclasses.asdict(result) for result in results], indent=1))
    report.print_figures(results, idle)
    print(f"\nEach instantiation's results are in {path}")


if __name__ == "__main__":
    main()
