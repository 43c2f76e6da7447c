"""Prints the figures."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from field import tally
from field.tally import MODES, NO_FLAGS, TRUE_LAUNCH, Kernel, Result

_COLUMNS = ("proved", "faulty", "unproved", "stopped", "unchecked")
_MAX_CAUSES = 12


def _heading(title: str) -> None:
    print(f"\n{title}: {' / '.join(_COLUMNS)}\n{'':<26}{'all':>5}" + "".join(f"{mode:>30}" for mode in MODES))


def _row(name: str, verdicts: Sequence[Mapping[str, str]]) -> None:
    counts = (Counter(by_mode[mode] for by_mode in verdicts) for mode in MODES)
    cells = (" / ".join(f"{count[column]:>3}" for column in _COLUMNS) for count in counts)
    if verdicts:
        print(f"{name:<26}{len(verdicts):>5}" + "".join(f"{cell:>30}" for cell in cells))


def _kernel_row(name: str, kernels: Iterable[Kernel]) -> None:
    _row(name, [{mode: tally.verdict(kernel, mode) for mode in MODES} for kernel in kernels])


def _print_verdicts(kernels: Sequence[Kernel], results: Sequence[Result], left_out: int) -> None:
    _heading("Distinct kernels, each by its worst instantiation")
    _kernel_row("application", (kernel for kernel in kernels if not tally.is_tensor_core(kernel)))
    _kernel_row("tensor-core", filter(tally.is_tensor_core, kernels))
    for source in dict.fromkeys(result.source for result in results):
        _kernel_row(f"  {source}", (kernel for kernel in kernels if kernel[0].source == source))
    for target in sorted({result.target.rstrip("a") for result in results}, key=lambda name: (len(name), name)):
        _kernel_row(f"  {target}", tally.distinct(result for result in results if result.target.rstrip("a") == target))
    _kernel_row("all", kernels)
    _kernel_row("instantiations", ([result] for result in results))
    proved = [kernel for kernel in kernels if tally.verdict(kernel, NO_FLAGS) == "proved"]
    covering = sum(map(tally.guess_covers_launch, proved))
    print(f"Of the {len(proved)} proofs with no flags, {covering} cover the true block shapes.")
    print(f"{left_out} more kernels have no shared memory, barrier or warp collective, or only trap.")


def _print_global(kernels: Sequence[Kernel]) -> None:
    print(f"\n`global` in distinct application kernels: {' / '.join(tally.GLOBAL_VERDICTS)}")
    for mode in MODES:
        counts = Counter(tally.global_verdict(kernel, mode) for kernel in kernels if not tally.is_tensor_core(kernel))
        print(f"{mode:<26}" + " / ".join(f"{counts[verdict]:>3}" for verdict in tally.GLOBAL_VERDICTS))


def _print_causes(kernels: Sequence[Kernel]) -> None:
    for mode in MODES:
        causes = tally.ranked_causes(kernels, mode)
        print(f"\nCauses of `unproved`, {mode}, in distinct kernels ({len(causes)} causes)")
        for cause, count in causes[:_MAX_CAUSES]:
            print(f"{count:>5}  {cause}")


def _print_mutants(kernels: Sequence[Kernel], results: Sequence[Result]) -> None:
    mutants = [result.mutant for result in results if result.mutant]
    proved = sum(tally.verdict(kernel, TRUE_LAUNCH) == "proved" for kernel in kernels)
    if not mutants:
        print(f"\nNone of the {proved} proved kernels has a barrier to delete.")
        return
    _heading("One needed barrier deleted")
    _row(f"of {proved} proved kernels", [{mode: m.outcomes[mode].verdict for mode in MODES} for m in mutants])
    shares = (sum(m.outcomes[mode].verdict == "faulty" for m in mutants) / len(mutants) for mode in MODES)
    print(f"{'caught as faulty':<31}" + "".join(f"{share:>30.0%}" for share in shares))


def _print_times(results: Sequence[Result]) -> None:
    print(f"\nCPU seconds, and their ratio to the compiler's\n{'':<22}{'compiler':>9}", end="")
    print("".join(f"{mode:>30}" for mode in MODES))
    groups = {result.source: [other for other in results if other.source == result.source] for result in results}
    for name, group in (groups | {"all": list(results)}).items():
        compiling = sum(result.compile_seconds for result in group)
        checking = (sum(result.outcomes[mode].cpu_seconds for result in group) for mode in MODES)
        print(f"{name:<22}{compiling:>9.1f}" + "".join(f"{time:>22.1f}{time / compiling:>8.2f}" for time in checking))


def _print_surprises(results: Sequence[Result]) -> None:
    """What deserves a look: each is a fault in the kernel, in its launch or in syncprove."""
    lines = []
    for result in results:
        for mode, outcome in result.outcomes.items():
            if outcome.verdict == "unchecked" or (outcome.verdict, mode) == ("faulty", TRUE_LAUNCH):
                lines.append(f"{outcome.verdict}, {mode}: {result.file}\n    {next(iter(outcome.reasons), '')[:300]}")
        if result.outcomes[TRUE_LAUNCH].verdict != "proved":
            lines += [f"incomplete launch: {result.file}\n    {gap}" for gap in result.outcomes[TRUE_LAUNCH].gaps]
        if result.mutant and result.mutant.outcomes[TRUE_LAUNCH].verdict == "proved":
            lines.append(f"proved without the barrier on line {result.mutant.deleted_line}: {result.mutant.file}")
    if lines:
        print("", *lines, sep="\n")


def print_figures(all_results: Sequence[Result], idle_kernels: int) -> None:
    kernels = tally.distinct(all_results)
    results = [result for kernel in kernels for result in kernel]
    stubs = len({(result.source, result.kernel) for result in all_results}) - len(kernels)
    _print_verdicts(kernels, results, idle_kernels + stubs)
    _print_global(kernels)
    _print_causes(kernels)
    _print_mutants(kernels, results)
    _print_times(results)
    _print_surprises(results)
