"""Checks or optimizes every Triton kernel as it compiles.

Triton's cache knows nothing of hooks: a warm one would skip ours, and would later serve edited kernels to programs that
never asked for them. So edited kernels go under keys of their own, and reports are made when a kernel is loaded,
whether it was just compiled or not.
"""

# Triton has no type annotations for what is hooked here.
# ruff: noqa: ANN401

import gc
import hashlib
import importlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from syncprove import _core
from syncprove._commands import Options, flags_of, optimize
from syncprove._hook import Hook, Slot, SynchronizationError, SynchronizationWarning
from syncprove._report import Report, read_kernel
from syncprove._site.sitecustomize import Hint, triton_hint, watch_triton

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["SynchronizationError", "SynchronizationWarning", "disable", "enable", "reports"]

_METADATA_KEY = "syncprove"
_slot = Slot()


class _TritonHook(Hook):
    def report_on(self, source: object) -> Report:
        if not isinstance(source, Hint) or _METADATA_KEY not in source.metadata:
            return super().report_on(source)
        kernels, text = json.loads(source.metadata[_METADATA_KEY])
        edited = Report(tuple(map(read_kernel, kernels)), text)
        if edited.verdict == "proved":
            return edited
        # The edit did without the specialisations, which may be all that the proof lacked.
        checked = super().report_on(source)
        return edited if checked.verdict == edited.verdict else checked

    def close(self) -> None:
        super().close()
        _forget_compiled_kernels()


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


def _edited(ptx: str, ttgir: str, metadata: dict[str, Any], level: int, options: Options) -> str:
    hint = triton_hint(metadata, {"ptx": ptx, "ttgir": ttgir})
    # The launcher gives this size, whatever the caller said.
    launch: Options = {**options, "shared": metadata["shared"]}
    try:
        result = optimize(hint, level=level, grow_shared=level > 1, **launch)
    except _core.InputError:
        return ptx  # Checking it meets the same error, and reports it.
    metadata["shared"] = result.kernels[0].dynamic_shared_bytes or metadata["shared"]
    metadata[_METADATA_KEY] = json.dumps([[kernel.json for kernel in result.kernels], result.text])
    return result.ptx


def _edit_ptx(hook: Hook, level: int, options: Options) -> None:
    backend = importlib.import_module("triton.backends.nvidia.compiler").CUDABackend
    suffix = _cache_suffix(level, options)

    def add_stages(own: Any, self: Any, stages: dict[str, Callable[..., Any]], *others: Any, **named: Any) -> None:
        own(self, stages, *others, **named)
        make_llir, make_ptx = stages["llir"], stages["ptx"]
        ttgir = ""

        def note_ttgir(module: Any, metadata: dict[str, Any]) -> Any:
            nonlocal ttgir
            ttgir = str(module)
            return make_llir(module, metadata)

        stages["llir"] = note_ttgir
        stages["ptx"] = lambda module, metadata: _edited(make_ptx(module, metadata), ttgir, metadata, level, options)

    def tag_cache(config: Any) -> None:
        if hasattr(config, "cache_key_tag"):
            hook.replace(config, "cache_key_tag", config.cache_key_tag + suffix)

    hook.wrap(backend, "hash", lambda own, self: own(self) + suffix)
    hook.wrap(backend, "add_stages", add_stages)
    # torch.compile's workers would not edit, and its own cache keeps machine code under keys that ignore Triton's.
    hook.on_import("torch._inductor.config", lambda config: hook.replace(config, "compile_threads", 1))
    hook.on_import("torch.compiler.config", tag_cache)


def enable(
    mode: Literal["check", "opt"] = "check", *, level: int = 1, fail: bool = False, **options: "Unpack[Options]"
) -> None:
    """From now on, checks each kernel that Triton or torch.compile makes for this process, and with "opt" edits it.

    A kernel that is not proved gives a SynchronizationWarning; with `fail`, one that is faulty or unchecked raises
    SynchronizationError. At `level` 2 a kernel may be given more shared memory. Calling it again replaces
    the settings.
    """
    if mode not in ("check", "opt") or level not in (1, 2):
        raise ValueError(f'the mode must be "check" or "opt" and the level 1 or 2, not {mode!r} and {level!r}')
    hook = _TritonHook("Triton", fail, options)
    triton = importlib.import_module("triton")
    if not hasattr(triton, "knobs"):
        raise RuntimeError(f"the hook needs Triton 3.4 or later, and this is {triton.__version__}")
    _slot.fill(hook)
    if mode == "opt":
        _edit_ptx(hook, level, options)
    watch_triton(hook)
    _forget_compiled_kernels()


def disable() -> None:
    """Leaves Triton as it was. Later launches run unedited kernels."""
    _slot.empty()


def reports() -> list[Report]:
    """One for each kernel since `enable` was last called."""
    return _slot.reports()
