"""Checks or optimizes every Triton kernel as it compiles.

Triton's cache knows nothing of hooks: a warm one would skip ours, and would later serve edited kernels to programs that
never asked for them. So edited kernels go under keys of their own, and reports are made by Triton's compilation
listener, which also runs on a cache hit.
"""

# Triton has no type annotations for what is hooked here.
# ruff: noqa: ANN401

import contextlib
import gc
import hashlib
import importlib
import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from syncprove import _core
from syncprove._commands import Options, check, flags_of, make_call, optimize
from syncprove._report import Report, read_kernel

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["SynchronizationError", "SynchronizationWarning", "disable", "enable", "reports"]

_METADATA_KEY = "syncprove"
_undo = contextlib.ExitStack()
_reports: list[Report] = []


class SynchronizationWarning(UserWarning):
    """A kernel is faulty or unproved, or could not be checked."""


class SynchronizationError(RuntimeError):
    """A kernel is faulty or could not be checked, and `enable` was given `fail=True`."""


def _replace(owner: Any, name: str, value: Any) -> None:
    _undo.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def _forget_compiled_kernels() -> None:
    """Each function also keeps its kernels in memory, where no key of ours reaches."""
    function_type = importlib.import_module("triton").JITFunction
    for candidate in gc.get_objects():
        if issubclass(type(candidate), function_type):
            candidate.device_caches.clear()


def _cache_suffix(level: int, options: Options) -> str:
    files = [Path(str(path)) for path in (_core.__file__, options.get("config"), options.get("baseline")) if path]
    settings = json.dumps([level, flags_of(options)]).encode()
    return "-syncprove-" + hashlib.sha256(b"\0".join([settings, *map(Path.read_bytes, files)])).hexdigest()


def _edited(ptx: str, metadata: dict[str, Any], level: int, options: Options) -> str:
    launch: Options = {**options, "shared": metadata["shared"]} if level > 1 else options
    try:
        result = optimize(ptx, level=level, grow_shared=level > 1, **launch)
    except _core.InputError:
        return ptx  # The listener meets the same error, and reports it.
    metadata["shared"] = result.kernels[0].dynamic_shared_bytes or metadata["shared"]
    metadata[_METADATA_KEY] = json.dumps([[kernel.json for kernel in result.kernels], result.text])
    return result.ptx


def _edit_ptx(level: int, options: Options) -> None:
    backend = importlib.import_module("triton.backends.nvidia.compiler").CUDABackend
    own_hash, own_stages = backend.hash, backend.add_stages
    suffix = _cache_suffix(level, options)

    def add_stages(self: Any, stages: dict[str, Callable[..., Any]], *arguments: Any, **keywords: Any) -> None:
        own_stages(self, stages, *arguments, **keywords)
        make_ptx = stages["ptx"]
        stages["ptx"] = lambda module, metadata: _edited(make_ptx(module, metadata), metadata, level, options)

    _replace(backend, "hash", lambda self: own_hash(self) + suffix)
    _replace(backend, "add_stages", add_stages)


def _report_on(metadata: dict[str, Any], files: dict[str, str], options: Options) -> Report:
    if _METADATA_KEY in metadata:
        kernels, text = json.loads(metadata[_METADATA_KEY])
        return Report(tuple(map(read_kernel, kernels)), text)
    for name, path in files.items():
        if name.endswith(".ptx"):
            return check(Path(path), **options)
    raise _core.InputError("Triton kept no PTX for it; unset TRITON_STORE_BINARY_ONLY, and clear Triton's cache")


def _listen(fail: bool, options: Options) -> None:
    knobs = importlib.import_module("triton").knobs.compilation
    earlier = knobs.listener

    def listener(*, metadata: dict[str, Any], metadata_group: dict[str, str], **others: Any) -> None:
        if earlier:
            earlier(metadata=metadata, metadata_group=metadata_group, **others)
        try:
            report = _report_on(metadata, metadata_group, options)
        except _core.InputError as error:
            message = f"`{metadata['name']}` was not checked: {error}"
            if fail:
                raise SynchronizationError(message) from error
            warnings.warn(message, SynchronizationWarning, stacklevel=2)
            return
        _reports.append(report)
        findings = [finding for kernel in report.kernels for finding in kernel.findings]
        if fail and any(finding.severity == "error" and not finding.silenced for finding in findings):
            raise SynchronizationError(f"\n{report}")
        if report.verdict != "proved" and not (findings and all(finding.silenced for finding in findings)):
            warnings.warn(f"\n{report}", SynchronizationWarning, stacklevel=2)

    _replace(knobs, "listener", listener)


def enable(
    mode: Literal["check", "opt"] = "check", *, level: int = 1, fail: bool = False, **options: "Unpack[Options]"
) -> None:
    """From now on, checks each kernel that Triton compiles or loads in this process, and with "opt" edits it.

    A kernel that is not proved gives a SynchronizationWarning; with `fail`, one that is faulty or unchecked raises
    SynchronizationError. At `level` 2 a kernel may be given more shared memory. Calling it again replaces
    the settings.
    """
    if mode not in ("check", "opt") or level not in (1, 2):
        raise ValueError(f'the mode must be "check" or "opt" and the level 1 or 2, not {mode!r} and {level!r}')
    make_call(options)
    triton = importlib.import_module("triton")
    if not hasattr(getattr(getattr(triton, "knobs", None), "compilation", None), "listener"):
        raise RuntimeError(f"the hook needs Triton 3.4 or later, and this is {triton.__version__}")
    disable()
    _reports.clear()
    if mode == "opt":
        _edit_ptx(level, options)
    _listen(fail, options)
    _forget_compiled_kernels()
    _undo.callback(_forget_compiled_kernels)


def disable() -> None:
    """Leaves Triton as it was. Later launches run unedited kernels."""
    _undo.close()


def reports() -> list[Report]:
    """One for each kernel since `enable` was last called."""
    return list(_reports)
