"""Plants soundness bugs in the analysis, one at a time, and requires the differential harness or a file test to
catch each.

A copy of one library, with one file patched, is linked ahead of the real ones, so the sources and the command stay.
"""

import argparse
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import toolkit
from harness.paths import BUILD, ROOT, SYNCPROVE

FUZZ = BUILD / "tests" / "fuzz"
KERNELS_PER_MODULE = 25
MODULES_PER_RUN = 40
HOPPER = ("--hopper",)
BLACKWELL = ("--blackwell", "--skip-after", "0.1")
GRID = ("--grid",)


@dataclass(frozen=True)
class Bug:
    name: str
    file: str
    right: str
    wrong: str
    harness_flags: tuple[str, ...] = ()
    # The file test that must catch it, where the generator has not been seen to.
    case: str = ""

    def patched_source(self) -> str:
        text = (ROOT / "src" / self.file).read_text()
        pattern = r"\s+".join(map(re.escape, self.right.split()))
        patched, count = re.subn(pattern, lambda _: self.wrong, text)
        if count != 1:
            raise LookupError(f"{self.name}: src/{self.file} has {count} places that read `{self.right}`; update BUGS")
        return patched

    def patched_library(self) -> str:
        """All in one file, since a unity build could not replace less. SIMD code must be compiled apart."""
        own = ROOT / "src" / self.file
        others = sorted(path for path in own.parent.glob("*.cpp") if path != own and path.name != "simd.cpp")
        return self.patched_source() + "".join(f'#include "{path}"\n' for path in others)


BUGS = [
    Bug("a wait covers one group too many", "ordering/walk.cpp", "std::min(state.age + 1,", "std::min(state.age + 2,"),
    Bug("barriers order threads that have exited", "ordering/walk.cpp", "pending.exited = true;", ""),
    Bug("a warp barrier ignores its mask", "ordering/relay.cpp", "order.lanes[lane] | members[lane]", "-1"),
    Bug(
        "an address keeps its meaning across a back edge",
        "ordering/walk.cpp",
        "pending.address = rewrite(pending.address);",
        ";",
    ),
    Bug(
        "accesses meet only if they start at the same byte",
        "ordering/strides.cpp",
        "reach{1 - pair[1].bytes, pair[0].bytes - 1}",
        "reach{0, 0}",
    ),
    Bug(
        "edits take pointer parameters never to overlap",
        "ordering/dependences.cpp",
        "return !is_promised ||",
        "return",
    ),
    Bug(
        "an unsigned comparison is read as signed",
        "domain/arithmetic.cpp",
        "if (operation.op == Op::SLt) return less;",
        "return less;",
    ),
    Bug(
        "the solver negates a comparison off by one",
        "domain/solver.cpp",
        "algebra_.subtract(algebra_.constant(-1), operand)",
        "algebra_.subtract(algebra_.constant(-2), operand)",
    ),
    Bug(
        "every plain load gives all threads one value",
        "values/evaluator.cpp",
        "repeatable ? address->level :",
        "repeatable ? Level::Block :",
    ),
    Bug(
        "a loop's guessed step is not confirmed",
        "values/induction.cpp",
        "if (next == expected ||",
        "if (step_ != nullptr || next == expected ||",
    ),
    Bug(
        "arrays sized at launch do not overlap",
        "values/evaluator.cpp",
        "variable.bytes == 0 ? 0 : ++shared_regions_",
        "++shared_regions_",
        case="two_names_for_dynamic_memory",
    ),
    Bug(
        "a scatter's addresses need only be in order",
        "ordering/scatter.cpp",
        "lower.record->conditions, lower.record->bytes)",
        "lower.record->conditions, 0)",
        case="scatters",
    ),
    Bug(
        "a load gives a stored value that may have been replaced",
        "ordering/forwarding.cpp",
        "!has_known_offsets(access.address)) return Effect::Obscures;",
        "!has_known_offsets(access.address)) return Effect::None;",
        case="total_may_be_replaced",
    ),
    Bug(
        "two colliding threads that agree speak for all",
        "values/agreement.cpp",
        "std::all_of(pairs->begin(), pairs->end(), agree)",
        "std::any_of(pairs->begin(), pairs->end(), agree)",
    ),
    Bug(
        "an arrival passes on what its threads have not heard",
        "ordering/relay.cpp",
        "passed = heard_by(order, origin, event.block, lanes);",
        "passed = origin.lanes;",
        HOPPER,
    ),
    Bug(
        "an access needs no proxy fence",
        "ordering/walk.cpp",
        "pending.edited.fenced = !question_.across_proxies;",
        "",
        HOPPER,
    ),
    Bug(
        "tensor loads and stores need no wait",
        "ir/tensor_memory.cpp",
        "if (is_by_warp(earlier) || is_by_warp(later)) return TensorOrder::None;",
        "if (is_by_warp(earlier) || is_by_warp(later)) return TensorOrder::Pipelined;",
        BLACKWELL,
    ),
    Bug(
        "a product writes half of its columns",
        "ir/tensor_memory.cpp",
        "product.n * rows / kTensorLanes : product.n}",
        "product.n * rows / kTensorLanes : product.n / 2}",
        BLACKWELL,
    ),
    Bug(
        "a release needs no acquire",
        "global/handover.cpp",
        "passed.gate[id] && ((state & kBlockFenced) != 0 ||",
        "passed.gate[id] && (true ||",
        GRID,
    ),
    Bug(
        "a signal at block scope reaches the grid",
        "global/gates.cpp",
        "&& access.memory.scope == ir::Scope::Device",
        "",
        GRID,
    ),
    Bug(
        "a lock is still held once it is given back",
        "global/protocols.cpp",
        "{releases.begin(), releases.end()}};",
        "{}};",
        GRID,
    ),
    Bug(
        "a barrier's goal need not keep up",
        "global/meetings.cpp",
        "claim->second != excess ||",
        "",
        GRID,
    ),
    Bug(
        "accesses of one round are in one turn",
        "global/rounds.cpp",
        "if (may_be_ahead[side]) found.push_back({same, header, side});",
        "",
        case="halves_by_parity",
    ),
    Bug(
        "a column may be as large as its pitch",
        "global/ownership.cpp",
        "algebra_.add(column, slack + 1);",
        "algebra_.add(column, slack);",
        GRID,
    ),
    Bug(
        "the second part of a buffer keeps to its start",
        "global/parts.cpp",
        "std::ranges::all_of(high, is_past_start) &&",
        "",
        GRID,
    ),
    Bug(
        "a chosen pointer is always the first",
        "global/buffers.cpp",
        "outcome : {algebra.zero(), algebra.one()}",
        "outcome : {algebra.one()}",
        GRID,
    ),
    Bug(
        "a restored dividend keeps its quotient",
        "global/digits.cpp",
        "algebra_.constant(excess));",
        "algebra_.zero());",
        case="plane_without_the_thread",
    ),
]


def find_violations(prover: Path, bug: Bug, seed: int, modules: int) -> list[tuple[str, str, str]]:
    """The module, kernel and kind of each in the first module that has any."""
    sizes = ["--seed", str(seed), "--modules", str(modules), "--kernels", str(KERNELS_PER_MODULE), "--parts", "1"]
    harness: toolkit.Command = [FUZZ / "syncprove_fuzz", prover, "--stop-at-first", "--saves-per-kind", "0"]
    report = toolkit.run([*harness, *sizes, *bug.harness_flags], accept=(0, 1)).stdout
    return re.findall(r"(?m)^s(\d+)k(\d+): (.*)", report)


def passes(prover: Path, case: str) -> bool:
    tests: toolkit.Command = [sys.executable, "-m", "pytest", ROOT / "tests" / "cases", "-k", case]
    return toolkit.run(tests, accept=(0, 1), env=os.environ | {"SYNCPROVE_UNDER_TEST": str(prover)}).returncode == 0


def hunt(bug: Bug, most_kernels: int) -> str | None:
    """Describes the first wrong answer that the harness notices. A crash is none, nor one of the real prover too."""
    (FUZZ / "planted.cpp").write_text(bug.patched_library())
    toolkit.run(["cmake", "--build", BUILD, "--target", "syncprove_planted"])
    if bug.case:
        is_caught = passes(SYNCPROVE, bug.case) and not passes(FUZZ / "syncprove_planted", bug.case)
        return f"the file test {bug.case}" if is_caught else None
    seed = 1
    while (seed - 1) * KERNELS_PER_MODULE < most_kernels:
        violations = find_violations(FUZZ / "syncprove_planted", bug, seed, MODULES_PER_RUN)
        anyway = find_violations(SYNCPROVE, bug, int(violations[0][0]), 1) if violations else []
        for module, index, kind in violations:
            if not kind.startswith("command-fails") and (module, index, kind) not in anyway:
                return f"{kind}, at kernel {(int(module) - 1) * KERNELS_PER_MODULE + int(index) + 1}"
        seed = int(violations[0][0]) + 1 if violations else seed + MODULES_PER_RUN
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="plant only the bugs whose names hold one of these")
    parser.add_argument("--kernels", type=int, default=10_000, help="give up on a bug after this many")
    arguments = parser.parse_args()
    bugs = [bug for bug in BUGS if any(word in bug.name for word in arguments.words or [""])]
    try:
        for bug in bugs:
            bug.patched_source()
    except LookupError as stale:
        parser.exit(2, f"{stale}\n")
    missed = 0
    for bug in bugs:
        caught = hunt(bug, arguments.kernels)
        missed += caught is None
        print(f"{bug.name:<58}{caught or 'NOT CAUGHT'}", flush=True)
    print(f"{len(bugs) - missed} of {len(bugs)} caught")
    return int(missed > 0 or not bugs)


if __name__ == "__main__":
    sys.exit(main())
