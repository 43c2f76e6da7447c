"""The JSON report as typed records. docs/reference.md describes the fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]
Verdict = Literal["proved", "unproved", "faulty"]


@dataclass(frozen=True)
class Location:
    ptx_line: int
    file: str | None
    line: int | None
    label: str | None


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Literal["error", "warning", "note"]
    message: str
    locations: tuple[Location, ...]
    notes: tuple[str, ...]
    help: str | None
    silenced: bool


@dataclass(frozen=True)
class Synchronization:
    kind: str
    status: Literal["needed", "redundant", "narrowable", "too-strict", "unknown"]
    location: Location
    reason: str
    accesses: tuple[Location, ...]


@dataclass(frozen=True)
class Edit:
    kind: str
    action: str
    location: Location
    reason: str


@dataclass(frozen=True)
class Kernel:
    name: str
    verdict: Verdict
    properties: Mapping[str, Verdict]
    """The verdicts on `shared` and `global`."""
    block: tuple[int, int, int]
    block_guessed: bool
    assumptions: tuple[str, ...]
    unproved: tuple[str, ...]
    proved_if: tuple[str, ...]
    """Conditions that, passed as `assume`, prove what is not proved."""
    findings: tuple[Finding, ...]
    synchronization: tuple[Synchronization, ...]
    edits: tuple[Edit, ...]
    dynamic_shared_bytes: int | None
    """What a launch must now give, if `optimize` made it grow."""
    json: Json = field(repr=False)
    """Every field, those without an attribute included."""


@dataclass(frozen=True)
class Report:
    kernels: tuple[Kernel, ...]
    text: str = field(repr=False)

    @property
    def verdict(self) -> Verdict:
        """That of the worst kernel."""
        return max((kernel.verdict for kernel in self.kernels), key=["proved", "unproved", "faulty"].index)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Rewrite(Report):
    """The verdicts are those of the new PTX."""

    ptx: str = field(repr=False)


def _location(json: Json) -> Location:
    return Location(json["ptx_line"], json.get("file"), json.get("line"), json.get("label"))


def _finding(json: Json) -> Finding:
    places = tuple(map(_location, json["locations"]))
    notes = tuple(json["notes"])
    return Finding(json["rule"], json["severity"], json["message"], places, notes, json.get("help"), "silenced" in json)


def _synchronization(json: Json) -> Synchronization:
    accesses = tuple(map(_location, json["accesses"]))
    return Synchronization(json["kind"], json["status"], _location(json["location"]), json["reason"], accesses)


def _edit(json: Json) -> Edit:
    return Edit(json["kind"], json["action"], _location(json["location"]), json["reason"])


def read_kernel(json: Json) -> Kernel:
    return Kernel(
        name=json["name"],
        verdict=json["verdict"],
        properties=json["properties"],
        block=tuple(json["block"]),
        block_guessed=json["block_guessed"],
        assumptions=tuple(json["assumptions"]),
        unproved=tuple(json["unproved"]),
        proved_if=tuple(json.get("proved_if", ())),
        findings=tuple(map(_finding, json["findings"])),
        synchronization=tuple(map(_synchronization, json.get("synchronization", ()))),
        edits=tuple(map(_edit, json.get("edits", ()))),
        dynamic_shared_bytes=json.get("dynamic_shared_bytes"),
        json=json,
    )
