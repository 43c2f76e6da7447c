"""Compares a kernel's report with the marks on its source lines."""

from collections.abc import Sequence
from pathlib import Path

from harness.case_file import FindingMark, StatusMark
from harness.command import Json


def _lines_in(path: Path, location: Json) -> set[int]:
    """The lines of `path` that a location names, the call sites of its inline stack included."""
    if path.suffix == ".ptx":
        return {location["ptx_line"]}
    stack = [frame for field in location.values() if isinstance(field, list) for frame in field]
    return {frame["line"] for frame in [location, *stack] if Path(frame.get("file", "")).name == path.name}


def _matches(path: Path, mark: FindingMark, finding: Json) -> bool:
    on_line = any(mark.line in _lines_in(path, location) for location in finding["locations"])
    return on_line and finding["severity"] in mark.severities and finding["rule"] in mark.rules


def finding_mismatches(path: Path, marks: Sequence[FindingMark], findings: Sequence[Json]) -> list[str]:
    missing = [mark for mark in marks if not any(_matches(path, mark, finding) for finding in findings)]
    unmarked = [
        finding
        for finding in findings
        if finding["severity"] != "note" and not any(_matches(path, mark, finding) for mark in marks)
    ]
    return [f"not reported, {mark}" for mark in missing] + [
        f"not marked, {finding['severity']} {finding['rule']}" for finding in unmarked
    ]


def status_mismatches(path: Path, marks: Sequence[StatusMark], synchronization: Sequence[Json]) -> list[str]:
    mismatches = []
    for mark in marks:
        found = {entry["status"] for entry in synchronization if mark.line in _lines_in(path, entry["location"])}
        if found != {mark.status}:
            mismatches.append(f"line {mark.line}: expected {mark.status}, found {sorted(found)}")
    return mismatches
