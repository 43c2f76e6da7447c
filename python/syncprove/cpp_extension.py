"""Checks every CUDA extension that `torch.utils.cpp_extension.load` or `load_inline` builds, before it is loaded."""

# PyTorch has no type annotations for what is hooked here.
# ruff: noqa: ANN401

from pathlib import Path
from typing import TYPE_CHECKING, Any

from syncprove._binaries import has_device_code
from syncprove._commands import Options
from syncprove._hook import Hook, Slot
from syncprove._report import Report
from syncprove._site.sitecustomize import embed_extension_ptx

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["disable", "enable", "reports"]

_slot = Slot()


def enable(*, fail: bool = False, **options: "Unpack[Options]") -> None:
    """Like `syncprove.triton.enable()`. Extensions are built with PTX and line information from now on."""
    hook = _slot.fill(Hook("nvcc", fail, options))

    def patch(module: Any) -> None:
        def load(own: Any, module_name: str, path: str, *others: Any, **named: Any) -> Any:
            library = Path(path, module_name + module.LIB_EXT)
            if library.is_file() and has_device_code(library):
                hook.judge(module_name, f"{library}:{library.stat().st_mtime_ns}", library)
            return own(module_name, path, *others, **named)

        embed_extension_ptx(hook, module)
        hook.wrap(module, "_import_module_from_library", load)

    hook.on_import("torch.utils.cpp_extension", patch)


def disable() -> None:
    """Leaves PyTorch as it was."""
    _slot.empty()


def reports() -> list[Report]:
    """One for each extension since `enable` was last called."""
    return _slot.reports()
