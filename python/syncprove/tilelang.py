"""Checks every kernel of TileLang as it compiles."""

from typing import TYPE_CHECKING

from syncprove._commands import Options
from syncprove._hook import Hook, Slot
from syncprove._report import Report
from syncprove._site.sitecustomize import watch_tilelang

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["disable", "enable", "reports"]

_slot = Slot()


def enable(*, fail: bool = False, **options: "Unpack[Options]") -> None:
    """Like `syncprove.triton.enable()`. It may be called before TileLang is imported."""
    watch_tilelang(_slot.fill(Hook("TileLang", fail, options)))


def disable() -> None:
    """Leaves TileLang as it was."""
    _slot.empty()


def reports() -> list[Report]:
    """One for each kernel since `enable` was last called."""
    return _slot.reports()
