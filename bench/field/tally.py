"""The benchmark's results, and the figures that are drawn from them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from harness.command import Json

# From best to worst. `stopped` passed the limit on CPU time, and `unchecked` is any other run without a verdict.
VERDICTS = ("proved", "unproved", "stopped", "unchecked", "faulty")
GLOBAL_VERDICTS = ("proved", "proved if", "unproved", "faulty")
NO_FLAGS, TRUE_LAUNCH = MODES = ("no flags", "true launch")

_PLACE = re.compile(r",? (?:at|in) (?:PTX )?(?:line \d+|\S+:\d+(?::\d+)?)")
_ADVICE = re.compile(r";.*")
_OPCODE = re.compile(r"`((?:tcgen05|clusterlaunchcontrol|tensormap)|[a-z]+(?=\.))[^`]*`")


@dataclass(frozen=True)
class Outcome:
    verdict: str
    cpu_seconds: float
    reasons: Sequence[str] = ()
    """Why it is not proved."""
    blocks: Sequence[Sequence[int]] = ()
    stub: bool = False
    gaps: Sequence[str] = ()
    """What the launch left to a guess, or stated in vain."""
    global_verdict: str = "unproved"
    """Of the property `global`: one of GLOBAL_VERDICTS."""


@dataclass
class Mutant:
    file: str
    deleted_line: int
    outcomes: dict[str, Outcome]


@dataclass
class Result:
    """Of one instantiation for one target."""

    source: str
    kernel: str
    target: str
    symbol: str
    file: str
    tensor_core: bool
    compile_seconds: float
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    mutant: Mutant | None = None


Kernel = Sequence[Result]


def outcome(report: Json | None, cpu_seconds: float, limit_seconds: int, errors: str = "") -> Outcome:
    """Reads the JSON of a run on one kernel. A worker that is killed at the limit shows only as unchecked."""
    if not report or not report["kernels"]:
        # The kernel's clock and the accounts of wait4 differ by some ticks.
        if cpu_seconds >= 0.95 * limit_seconds:
            return Outcome("stopped", cpu_seconds, [f"stopped after {limit_seconds} s"])
        reasons = [entry["reason"] for entry in (report or {}).get("unchecked", [])]
        return Outcome("unchecked", cpu_seconds, reasons or [errors.strip() or "no report"])
    (kernel,) = report["kernels"]
    faults = [f"{found['rule']}: {found['message']}" for found in kernel["findings"] if found["severity"] == "error"]
    reasons = faults if kernel["verdict"] == "faulty" else kernel["unproved"]
    gaps = [note for found in kernel["findings"] for note in found["notes"] if "was not assumed" in note]
    gaps += ["the block was guessed"] if kernel.get("block_guessed") else []
    in_global = "proved if" if kernel.get("proved_if") else kernel.get("properties", {}).get("global", "unproved")
    blocks, stub = kernel.get("blocks", []), kernel.get("stub", False)
    return Outcome(kernel["verdict"], cpu_seconds, reasons, blocks, stub, gaps, in_global)


def distinct(results: Iterable[Result]) -> list[Kernel]:
    """Groups instantiations by kernel. Those that only trap are left out."""
    kernels = defaultdict(list)
    for result in results:
        if not any(outcome.stub for outcome in result.outcomes.values()):
            kernels[result.source, result.kernel].append(result)
    return list(kernels.values())


def verdict(kernel: Kernel, mode: str) -> str:
    return max((result.outcomes[mode].verdict for result in kernel), key=VERDICTS.index)


def global_verdict(kernel: Kernel, mode: str) -> str:
    return max((result.outcomes[mode].global_verdict for result in kernel), key=GLOBAL_VERDICTS.index)


def is_tensor_core(kernel: Kernel) -> bool:
    return any(result.tensor_core for result in kernel)


def guess_covers_launch(kernel: Kernel) -> bool:
    """Whether the shapes that were checked with no flags include every true one."""
    return all(
        block in result.outcomes[NO_FLAGS].blocks for result in kernel for block in result.outcomes[TRUE_LAUNCH].blocks
    )


def cause(reason: str) -> str:
    """A reason without its place, its advice, its variables and its numbers. An opcode keeps its first word."""
    text = _PLACE.sub("", _ADVICE.sub("", reason))
    opcodes = {match[0]: f"`{match[1]}`" for match in _OPCODE.finditer(text)}
    return re.sub(r"`[^`]*`|\b\d+(?:x\d+)*\b", lambda match: opcodes.get(match[0], "_"), text)


def ranked_causes(kernels: Iterable[Kernel], mode: str) -> list[tuple[str, int]]:
    """How many unproved kernels have each cause. A kernel may have several, and counts once for each."""
    counts: Counter[str] = Counter()
    for kernel in kernels:
        if verdict(kernel, mode) == "unproved":
            counts.update({cause(reason) for result in kernel for reason in result.outcomes[mode].reasons})
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))
