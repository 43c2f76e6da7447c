"""Gets PTX out of what other libraries call a kernel. None of them is imported unless it made the object."""

import importlib
import os
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from syncprove._binaries import embedded_ptx
from syncprove._core import InputError
from syncprove._site.sitecustomize import Hint, NoPtxError, cute_hints, tilelang_hints, triton_hint


class Module(NamedTuple):
    name: str
    ptx: bytes


def _encoded(text: str | bytes) -> bytes:
    # NVRTC's text may come with its closing zero.
    return (text.encode(errors="surrogateescape") if isinstance(text, str) else text).rstrip(b"\0")


def _compile_cupy(kernel: Any, scratch: Path, arch: str | None) -> bytes:  # noqa: ANN401
    """CuPy keeps only machine code, so its source is compiled again, from a file that reports can quote."""
    cupy = importlib.import_module("cupy")
    nvrtc = cupy.cuda.nvrtc
    source = scratch / "cupy_kernel.cu"
    source.write_text(kernel.code, encoding="utf-8")
    target = arch.removeprefix("sm_") if arch else cupy.cuda.Device().compute_capability
    options = [*cupy._core.core.assemble_cupy_compiler_options(tuple(kernel.options)), "-lineinfo", "-ftz=true"]
    # NVRTC refuses this option if it is given twice.
    if not {"-default-device", "--device-as-default-execution-space"} & set(options):
        options.append("--device-as-default-execution-space")
    program = nvrtc.createProgram(kernel.code, str(source), [], [])
    try:
        for expression in getattr(kernel, "name_expressions", None) or ():
            nvrtc.addNameExpression(program, expression)
        nvrtc.compileProgram(program, [*options, f"-arch=compute_{target}"])
        return _encoded(nvrtc.getPTX(program))
    except nvrtc.NVRTCError as error:
        raise InputError(f"NVRTC cannot compile the kernel:\n{nvrtc.getProgramLog(program)}") from error
    finally:
        nvrtc.destroyProgram(program)


def hints_of(source: Any) -> list[Hint]:  # noqa: ANN401
    """The kernels of an object whose framework knows their launch. Any other has none."""
    try:
        if hasattr(source, "asm") and hasattr(getattr(source, "metadata", None), "_asdict"):
            return [triton_hint(source.metadata._asdict(), source.asm)]
        if hasattr(source, "__ptx__"):
            return cute_hints(source)
        if hasattr(source, "prim_func") and hasattr(source, "get_kernel_source"):
            return tilelang_hints(source)
    except NoPtxError as error:
        raise InputError(f"the kernel cannot be checked: {error}") from None
    return [source] if isinstance(source, Hint) else []


def _read_file(path: Path, scratch: Path) -> list[Module]:
    with path.open("rb") as file:
        is_binary = file.read(4) == b"\x7fELF"
    if not is_binary:
        return [Module(str(path), path.read_bytes())]
    return [Module(f"{path}({file.name})", file.read_bytes()) for file in embedded_ptx(path, scratch)]


def modules_of(source: Any, scratch: Path, arch: str | None) -> list[Module]:  # noqa: ANN401
    if isinstance(source, str | bytes):
        if b"\n" not in _encoded(source) and _encoded(source).endswith((b".ptx", b".cu", b".so")):
            raise InputError("a string is taken as PTX text; pass a pathlib.Path to name a PTX file or a library")
        return [Module("<ptx>", _encoded(source))]
    if isinstance(source, os.PathLike):
        return _read_file(Path(source).absolute(), scratch)
    if isinstance(source, ModuleType) and (file := getattr(source, "__file__", None) or "").endswith(".so"):
        return _read_file(Path(file).absolute(), scratch)
    if "ptx" in getattr(source, "asm", ()):
        return [Module("<triton>", _encoded(source.asm["ptx"]))]
    if hasattr(source, "asm"):
        raise InputError("Triton kept no PTX for the kernel; unset TRITON_STORE_BINARY_ONLY, and clear Triton's cache")
    if hasattr(source, "inspect_asm"):
        if not (texts := source.inspect_asm()):
            raise InputError("the Numba kernel is not compiled yet; launch it once, or give it a signature")
        return [Module("<numba>", _encoded(text)) for text in texts.values()]
    if type(source).__module__.startswith("cupy") and getattr(source, "code", None):
        return [Module("<cupy>", _compile_cupy(source, scratch, arch))]
    raise TypeError(
        f"expected PTX text, a path, a compiled Triton, CuTe DSL, TileLang or Numba kernel, an extension module, or a "
        f"CuPy RawKernel or RawModule with its source, not {type(source).__name__}. Launching a Triton function "
        f"returns its compiled kernel"
    )
