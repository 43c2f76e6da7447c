"""The fixed rules that choose instantiations from a module, and a barrier to delete. They never see a verdict."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from harness import ptx_text
from harness.command import Json

_SYNCHRONIZES = re.compile(r"\.shared\b|\b(?:bar|barrier|mbarrier|shfl|vote|match|redux|mma|wmma|wgmma|tcgen05)\.")
_TENSOR_CORE = re.compile(r"\b(?:mma\.|wgmma\.mma_async)|\btcgen05\.mma")
_ENTRY = re.compile(r"(?:\.(?:visible|weak)\s+)?\.entry\s+([\w$]+)")
# With a thread count it would be a named barrier.
_BLOCK_BARRIER = re.compile(r"\b(?:bar|barrier)(?:\.cta)?\.sync(?:\.aligned)?\s+0\s*;")
_GLOBAL_ACCESS = re.compile(r"\b(?:ld|st|atom|red)\.\S*global")


class Instantiation(NamedTuple):
    kernel: str
    symbol: str
    tensor_core: bool
    share: float
    """Its part of the code of the module's kernels."""
    ptx: str
    """The module with no other kernel."""


def qualified_name(symbol: str) -> list[str]:
    """The namespaces and name of a function in Itanium's mangling, which c++filt gives up on when it is long."""
    prefix = re.match(r"_ZN?", symbol)
    if not prefix:
        return [symbol]
    names, at = [], prefix.end()
    while length := re.compile(r"L?(\d+)").match(symbol, at):
        at = length.end() + int(length[1])
        names.append(symbol[length.end() : at])
        if prefix[0] == "_Z":
            break
    return names or [symbol]


def _spans(code: str) -> dict[str, slice]:
    return {
        entry[1]: slice(entry.start(), ptx_text.end_of_body(code, entry.start())) for entry in _ENTRY.finditer(code)
    }


def choose(ptx: str, labels: Mapping[str, str]) -> tuple[list[Instantiation], set[str]]:
    """The first and last instantiation of each kernel by symbol, and the kernels that have nothing to check."""
    code = ptx_text.code_only(ptx)
    spans = _spans(code)
    counted: dict[str, list[str]] = defaultdict(list)
    idle = set()
    for symbol, span in sorted(spans.items()):
        names = qualified_name(symbol)
        # Its device-wide algorithms come with the libraries that call them, and `make survey` covers those.
        if names[0] == "cub":
            continue
        kernel = next((label for label, pattern in labels.items() if re.search(pattern, symbol)), names[-1])
        if _SYNCHRONIZES.search(code[span]):
            counted[kernel].append(symbol)
        else:
            idle.add(kernel)

    def alone(symbol: str) -> str:
        cuts = [span for other, span in spans.items() if other != symbol]
        starts, ends = [0, *(cut.stop for cut in cuts)], [*(cut.start for cut in cuts), len(ptx)]
        return "".join(ptx[start:end] for start, end in zip(starts, ends, strict=True))

    total = sum(span.stop - span.start for span in spans.values())
    chosen = []
    for kernel, symbols in counted.items():
        for symbol in sorted({symbols[0], symbols[-1]}):
            body = code[spans[symbol]]
            chosen.append(
                Instantiation(kernel, symbol, bool(_TENSOR_CORE.search(body)), len(body) / total, alone(symbol))
            )
    return chosen, idle - counted.keys()


def has_block_barrier(ptx: str) -> bool:
    return bool(_BLOCK_BARRIER.search(ptx))


def barrier_to_delete(ptx: str, synchronization: Iterable[Json]) -> int | None:
    """The line of the middle one of the block barriers that `explain` calls needed by two accesses.

    Barriers that it keeps for global accesses or fences are passed over, since `proved` says nothing of those.
    """
    lines = ["", *ptx.splitlines()]
    needed = sorted(
        note["location"]["ptx_line"]
        for note in synchronization
        if note["status"] == "needed"
        and _BLOCK_BARRIER.search(lines[note["location"]["ptx_line"]])
        and note.get("accesses")
        and "in global memory" not in note["reason"]
        and not any(_GLOBAL_ACCESS.search(lines[access["ptx_line"]]) for access in note["accesses"])
    )
    return needed[len(needed) // 2] if needed else None
