"""Checks the kernels of Thrust, CUB, cooperative groups and cuda::pipeline, and ranks why any is unproved.

All of them are correct. It exits with 1 if a module cannot be read, or if a kernel is called faulty.
"""

import argparse
import re
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from breadth.builds import BUILDS, SOURCES, Build
from harness import command, ptx_text, toolkit
from harness.command import Json

TARGET_SHARE = 0.85
_PLACE = re.compile(r", at .*")
_PARTICULARS = re.compile(r"`[^`]*`|\d+")


@dataclass(frozen=True)
class Kernel:
    source: Path
    report: Json
    uses_shared: bool

    @property
    def reasons(self) -> set[str]:
        return {_PARTICULARS.sub("#", _PLACE.sub("", reason)) for reason in self.report["unproved"]}

    def __str__(self) -> str:
        return f"{self.source.stem}: {self.report['demangled'][:100]}"


def kernels_using_shared(ptx: str) -> set[str]:
    """Those that name shared memory, in their own body or in a function that they can call."""
    code = ptx_text.code_only(ptx)
    variables = set(re.findall(r"\.shared\s+\.[^;(\[]*?([\w$]+)\s*[\[;]", code))
    starts = list(re.finditer(r"\.(?:entry|func)\b\s*(?:\([^)]*\))?\s*([\w$]+)", code))
    ends = [start.start() for start in starts[1:]] + [len(code)]
    callers: dict[str, set[str]] = {}
    pending = []
    for start, end in zip(starts, ends, strict=True):
        body = code[start.end() : end].rpartition("}")[0]
        words = set(re.findall(r"[\w$]+", body))
        if words & variables or re.search(r"\.shared\b", body):
            pending.append(start[1])
        for word in words:
            callers.setdefault(word, set()).add(start[1])
    using: set[str] = set()
    while pending:
        if (name := pending.pop()) not in using:
            using.add(name)
            pending += callers.get(name, ())
    return using


def check(build: Build, source: Path) -> list[Kernel]:
    """The libraries' own kernels get no shape: nearly all have a launch bound, which the guess takes."""
    block = re.findall(r"(?m)^// block: (.*)", source.read_text())
    ptx = build.ptx(source)
    using = kernels_using_shared(ptx.read_text())
    reports = command.check(ptx, *(f"--block={shape}" for shape in block))
    return [Kernel(source, report, report["name"] in using) for report in reports]


def read(build: Build, sources: list[Path]) -> None:
    """Parses, inlines and lowers every kernel. An assumption that cannot hold then ends its analysis at once."""
    count = 0
    for source in sources:
        ptx = build.ptx(source)
        names = {report["name"] for report in command.check(ptx, "--block=1", "--assume=blockDim.x == 2")}
        if names != set(re.findall(r"\.entry\s+([\w$]+)", ptx.read_text())):
            raise toolkit.CommandFailed(f"the report on {ptx} does not name every kernel")
        count += len(names)
    print(f"{build.name}\n  {count} kernels read", flush=True)


def print_row(label: str, kernels: list[Kernel]) -> float:
    verdicts = Counter(kernel.report["verdict"] for kernel in kernels)
    share = verdicts["proved"] / max(len(kernels), 1)
    counts = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in ("proved", "unproved", "faulty"))
    print(f"  {label:<24}{len(kernels):>4} kernels: {counts} ({share:.1%} proved)")
    return share


def survey(build: Build, sources: list[Path], lists_kernels: bool) -> bool:
    """Returns whether no kernel is faulty."""
    kernels = [kernel for source in sources for kernel in check(build, source)]
    print(build.name)
    print_row("without shared memory", [kernel for kernel in kernels if not kernel.uses_shared])
    share = print_row("with shared memory", [kernel for kernel in kernels if kernel.uses_shared])
    if not build.debug:
        print(f"  target {TARGET_SHARE:.0%}: {'met' if share >= TARGET_SHARE else 'MISSED'}")
    for reason, count in Counter(reason for kernel in kernels for reason in kernel.reasons).most_common():
        print(f"  {count:>4}  {reason}")
        for kernel in kernels if lists_kernels else ():
            if reason in kernel.reasons:
                print(f"          {kernel}")
    faulty = [kernel for kernel in kernels if kernel.report["verdict"] == "faulty"]
    for kernel in faulty:
        print(f"  {kernel}\n{command.describe(kernel.report)}")
    sys.stdout.flush()
    return not faulty


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", action="append", choices=[build.name for build in BUILDS], help="default: all")
    parser.add_argument("--source", action="append", choices=[source.stem for source in SOURCES], help="default: all")
    parser.add_argument("--kernels", action="store_true", help="list the kernels under each reason")
    parser.add_argument("--analyse-debug", action="store_true", help="do more than read the debug builds; slow")
    arguments = parser.parse_args()
    sources = [source for source in SOURCES if source.stem in (arguments.source or [source.stem])]
    passed = True
    for build in BUILDS:
        try:
            if build.name not in (arguments.build or [build.name]):
                continue
            if build.debug and not arguments.analyse_debug:
                read(build, sources)
            else:
                passed &= survey(build, sources, arguments.kernels)
        except toolkit.Unavailable as missing:
            print(f"{build.name} skipped: {missing}")
        except toolkit.CommandFailed as failure:
            print(f"{build.name} FAILED: {failure}")
            passed = False
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
