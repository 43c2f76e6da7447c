"""Checks every kernel of the CuTe DSL as it compiles."""

from typing import TYPE_CHECKING

from syncprove._commands import Options
from syncprove._hook import Hook, Slot
from syncprove._report import Report
from syncprove._site.sitecustomize import watch_cute

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["disable", "enable", "reports"]

_slot = Slot()


def enable(*, fail: bool = False, **options: "Unpack[Options]") -> None:
    """Like `syncprove.triton.enable()`. It may be called before the CuTe DSL is imported."""
    watch_cute(_slot.fill(Hook("the CuTe DSL", fail, options)))


def disable() -> None:
    """Leaves the CuTe DSL as it was."""
    _slot.empty()


def reports() -> list[Report]:
    """One for each kernel since `enable` was last called."""
    return _slot.reports()
