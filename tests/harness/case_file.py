"""Reads the expectations in a file test's comments. tests/cases/README.md describes the format."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from harness import ptx_text, toolkit

OPT_LABELS = {"barriers-after", "barriers-after-noalias", "warp-barriers-after", "waits-after"}
_LABELS = {"arch", "nvcc", "block", "flags", "verdict", "fixed-verdict", "mentions", "after-fix"} | OPT_LABELS
_LABELS |= {"global", "proved-if"}
_SEVERITIES = {"error", "warning", "note"}
_STATUSES = {"needed", "redundant", "narrowable", "too-strict", "unknown"}

_KERNEL = re.compile(r"(?:__global__\s+void\s+(?:__launch_bounds__\([^)]*\)\s*)?|\.entry\s+)(\w+)")
_LABEL = re.compile(r"// ([a-z-]+): (.*)")


class MalformedCase(Exception):
    """An expectation that cannot be read. Ignoring it would let a typo pass."""


@dataclass(frozen=True)
class FindingMark:
    line: int
    severities: frozenset[str]
    rules: frozenset[str]

    def __str__(self) -> str:
        return f"line {self.line}: {'|'.join(sorted(self.severities))} {'|'.join(sorted(self.rules))}"


@dataclass(frozen=True)
class StatusMark:
    line: int
    status: str


@dataclass(frozen=True)
class Case:
    """One kernel of a file, with what is expected of it."""

    path: Path
    kernel: str
    labels: dict[str, str]
    finding_marks: list[FindingMark]
    status_marks: list[StatusMark]
    has_fixed_twin: bool

    def ptx(self, *defines: str) -> Path:
        if self.path.suffix == ".ptx":
            return self.path
        flags = [*shlex.split(self.labels.get("nvcc", "")), *defines]
        return toolkit.compile_to_ptx(self.path, flags, self.labels.get("arch", toolkit.DEFAULT_ARCH))

    def flags(self) -> list[str]:
        blocks = [word for shape in self.labels.get("block", "").split() for word in ("--block", shape)]
        return ["--kernel", rf"\b{self.kernel}\b", *blocks, *shlex.split(self.labels.get("flags", ""))]

    def verdicts(self, label: str = "verdict") -> list[str]:
        return self.labels.get(label, "proved").split("|")


def _read_labels(path: Path, lines: list[str]) -> dict[str, str]:
    pairs = [(match[1], match[2].strip()) for line in lines if (match := _LABEL.fullmatch(line))]
    labels = dict(pairs)
    if unknown := labels.keys() - _LABELS:
        raise MalformedCase(f"{path}: unknown label {', '.join(sorted(unknown))}")
    if len(labels) < len(pairs):
        raise MalformedCase(f"{path}: a label is given twice for one kernel")
    return labels


def _read_marks(path: Path, lines: list[str], first_line: int) -> tuple[list[FindingMark], list[StatusMark]]:
    findings, statuses = [], []
    for number, line in enumerate(lines, first_line):
        _, arrow, marks = line.partition("// <-")
        for mark in marks.split(",") if arrow else []:
            match mark.split():
                case [status] if status in _STATUSES:
                    statuses.append(StatusMark(number, status))
                case [severities, rules] if set(severities.split("|")) <= _SEVERITIES:
                    findings.append(FindingMark(number, frozenset(severities.split("|")), frozenset(rules.split("|"))))
                case _:
                    raise MalformedCase(f"{path}:{number}: cannot read the mark '{mark.strip()}'")
    return findings, statuses


def read_cases(path: Path) -> list[Case]:
    text = path.read_text()
    code, lines = ptx_text.code_only(text), text.splitlines()
    start = next((index for index, line in enumerate(lines) if not line.startswith("//")), len(lines))
    file_labels = _read_labels(path, lines[:start])
    cases = []
    for kernel in _KERNEL.finditer(code):
        end = code.count("\n", 0, ptx_text.end_of_body(code, kernel.end())) + 1
        section = lines[start:end]
        labels = file_labels | _read_labels(path, section)
        has_twin = any(re.match(r"\s*#.*\bFIXED\b", line) for line in section) or "fixed-verdict" in labels
        cases.append(Case(path, kernel[1], labels, *_read_marks(path, section, start + 1), has_twin))
        start = end
    if not cases:
        raise MalformedCase(f"{path}: no kernel found")
    if any("// <-" in line or _LABEL.fullmatch(line) for line in lines[start:]):
        raise MalformedCase(f"{path}: an expectation follows the last kernel")
    return cases
