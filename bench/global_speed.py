"""Measures what the property `global` adds to the time of `check`, and how that grows with a kernel's accesses."""

import argparse
import json
import re
import resource
import statistics
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from corpus.catalog import MODULES
from harness import command, toolkit

TARGET_RATIO = 2
COUNTS = (100, 1000, 10000)
Arguments = Sequence[str | Path]


class Milliseconds(NamedTuple):
    whole: float
    for_global: float

    @property
    def ratio(self) -> float:
        return self.whole / (self.whole - self.for_global)


def cpu_milliseconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1e3 * (usage.ru_utime + usage.ru_stime)


def measure(arguments: Arguments, rounds: int) -> Milliseconds:
    """The medians of the CPU time of the whole command, and of the part that `--stats` puts down to `global`."""
    samples = []
    for _ in range(rounds):
        start = cpu_milliseconds()
        stats = command.run("check", *arguments, "--stats", "--no-cache", "-j", "1").stderr
        own = sum(map(float, re.findall(r"CPU time for `global`: ([\d.]+) ms", stats)))
        samples.append((cpu_milliseconds() - start, own))
    return Milliseconds(*map(statistics.median, zip(*samples, strict=True)))


def print_share(title: str, inputs: dict[str, Arguments], rounds: int) -> None:
    times = {name: measure(arguments, rounds) for name, arguments in inputs.items()}
    total = Milliseconds(*map(sum, zip(*times.values(), strict=True)))
    ratios = {name: one.ratio for name, one in times.items()}
    worst = max(ratios, key=ratios.__getitem__)
    print(
        f"| {title} | {len(times)} | {total.whole:.0f} | {total.ratio:.2f} | {statistics.median(ratios.values()):.2f} "
        f"| {sum(ratio > TARGET_RATIO for ratio in ratios.values())} | {ratios[worst]:.1f}, {worst} |",
        flush=True,
    )


def corpus_inputs() -> dict[str, Arguments]:
    inputs: dict[str, Arguments] = {}
    for module in MODULES.values():
        try:
            inputs[module.name] = [module.build_ptx(), "--block", module.block]
        except toolkit.Unavailable as missing:
            print(f"{module.name} skipped: {missing}")
    return inputs


def field_inputs(results: Path) -> dict[str, Arguments]:
    """The application kernels with their true launches."""
    field = Path(__file__).parent / "field"
    inputs: dict[str, Arguments] = {}
    for kernel in json.loads(results.read_text()):
        own = field / kernel["source"] / "syncprove.toml"
        config = own if own.exists() else field / "dsl" / f"{kernel['source']}.syncprove.toml"
        if not kernel["tensor_core"]:
            inputs[Path(kernel["file"]).stem] = [kernel["file"], "--config", config]
    return inputs


def in_place(index: int) -> str:
    return f"ld.global.u32 %v, [%at+{512 * index}]; add.u32 %v, %v, 1; st.global.u32 [%at+{512 * index}], %v;"


def guarded_row(index: int) -> str:
    return f"setp.gt.s32 %p, %n, {index}; @%p st.global.u32 [%at], %t; add.s64 %at, %at, %pitch;"


def kernel_of(step: Callable[[int], str], count: int) -> str:
    """Each block has `count` rows, which are `pitch` bytes apart."""
    lines = [
        ".version 8.0\n.target sm_80\n.address_size 64",
        ".visible .entry rows(.param .u64 out, .param .u32 n, .param .u32 pitch) {",
        ".reg .pred %p; .reg .b32 %t, %b, %n, %v; .reg .b64 %at, %pitch;",
        "ld.param.u64 %at, [out]; ld.param.u32 %n, [n]; mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x;",
        "mov.u32 %v, 512;" if step is in_place else "ld.param.u32 %v, [pitch];",
        f"cvt.s64.s32 %pitch, %v; mul.lo.u32 %b, %b, {count}; mad.wide.s32 %at, %b, %v, %at;",
        "mad.wide.u32 %at, %t, 4, %at;",
        *map(step, range(count)),
        "ret; }",
    ]
    return "\n".join(lines) + "\n"


def print_growth(rounds: int) -> None:
    print(f"\n| Time for `global`, ms | {' | '.join(f'{count} rows' for count in COUNTS)} |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for title, step in (("Updates in place", in_place), ("Guarded stores with a run-time pitch", guarded_row)):
            cells = []
            for count in COUNTS:
                path = Path(folder) / "rows.ptx"
                path.write_text(kernel_of(step, count))
                (report,) = command.check(path, "--block", "128")
                # Giving up is quick, so a time means little without its verdict.
                is_proved = report["properties"]["global"] == "proved" or report.get("proved_if")
                cells.append(
                    f"{measure([path, '--block', '128'], rounds).for_global:.1f}{'' if is_proved else ', unproved'}"
                )
            print(f"| {title} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="timed runs of each command")
    parser.add_argument("--field", type=Path, metavar="FILE", help="the results.json that `make field` has left")
    options = parser.parse_args()
    print(f"| Inputs | Files | CPU, ms | Ratio to a check without `global` | Median | Over {TARGET_RATIO} | Worst |")
    print("|---|--:|--:|--:|--:|--:|---|")
    print_share("Corpus", corpus_inputs(), options.rounds)
    if options.field:
        print_share("Field", field_inputs(options.field), options.rounds)
    print_growth(options.rounds)


if __name__ == "__main__":
    main()
