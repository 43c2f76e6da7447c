"""Proves, explains, trims and mends the synchronization of GPU kernels. Only the names here are public."""

from pathlib import Path

from syncprove import _core, cpp_extension, cute, tilelang, triton
from syncprove._commands import Options, check, explain, fix, optimize
from syncprove._core import InputError
from syncprove._hook import SynchronizationError, SynchronizationWarning
from syncprove._report import Edit, Finding, Kernel, Location, Report, Rewrite, Synchronization

__all__ = [
    "Edit",
    "Finding",
    "InputError",
    "Kernel",
    "Location",
    "Options",
    "Report",
    "Rewrite",
    "Synchronization",
    "SynchronizationError",
    "SynchronizationWarning",
    "check",
    "cpp_extension",
    "cute",
    "explain",
    "fix",
    "get_include",
    "optimize",
    "tilelang",
    "triton",
]
__version__: str = _core.version


def get_include() -> str:
    """The folder to put on the include path for `<syncprove/async_copy.cuh>`."""
    return str(Path(__file__).parent / "include")
