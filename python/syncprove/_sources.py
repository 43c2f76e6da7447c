"""Gets PTX out of what other libraries call a kernel. None of them is imported unless it made the object."""

import importlib
import os
from pathlib import Path
from typing import Any, NamedTuple

from syncprove._core import InputError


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


def modules_of(source: Any, scratch: Path, arch: str | None) -> list[Module]:  # noqa: ANN401
    if isinstance(source, str | bytes):
        if b"\n" not in _encoded(source) and _encoded(source).endswith((b".ptx", b".cu")):
            raise InputError("a string is taken as PTX text; pass a pathlib.Path to name a PTX file")
        return [Module("<ptx>", _encoded(source))]
    if isinstance(source, os.PathLike):
        return [Module(str(Path(source).absolute()), Path(source).read_bytes())]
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
        f"expected PTX text, a path, a compiled Triton or Numba kernel, or a CuPy RawKernel or RawModule with its "
        f"source, not {type(source).__name__}. Launching a Triton function returns its compiled kernel"
    )
