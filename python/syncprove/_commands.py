"""The four commands. Each keyword is the flag of the same name."""

import json
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict

from syncprove import _core
from syncprove._report import Kernel, Report, Rewrite, read_kernel
from syncprove._sources import modules_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

Shape = int | tuple[int, ...] | str


class Options(TypedDict, total=False):
    """A tuple of numbers is one shape, and a list repeats its flag."""

    block: Shape | list[Shape]
    grid: Shape
    cluster: Shape
    shared: int
    box: int | str | list[int | str]
    assume: str | Sequence[str]
    param: Mapping[str, int]
    assume_noalias: bool
    allow: str | Sequence[str]
    kernel: str
    arch: str
    config: str | os.PathLike[str]
    baseline: str | os.PathLike[str]
    format: Literal["text", "json", "sarif", "html"]
    jobs: int


def flags_of(options: Mapping[str, object]) -> list[str]:
    # What a library call does should not depend on the current folder.
    flags = [] if options.get("config") else ["--no-config"]
    for keyword, value in options.items():
        flag = "--" + keyword.replace("_", "-")
        if value is None or isinstance(value, bool):
            flags += [flag] if value else []
        elif isinstance(value, Mapping):
            flags += [f"{flag}={name}={number}" for name, number in value.items()]
        else:
            repeats = isinstance(value, list) or (isinstance(value, tuple) and all(isinstance(v, str) for v in value))
            for item in value if repeats and isinstance(value, Sequence) else [value]:
                flags.append(f"{flag}={','.join(map(str, item)) if isinstance(item, tuple) else item}")
    return flags


def _run(command: list[str], source: object, options: Options) -> Rewrite:
    kernels: list[Kernel] = []
    text = ptx = b""
    with tempfile.TemporaryDirectory(prefix="syncprove-") as scratch:
        modules = modules_of(source, Path(scratch), options.get("arch"))
        if len(modules) > 1 and command[0] in ("opt", "fix"):
            raise _core.InputError("the kernel has several signatures; pass the PTX of one, from its `inspect_asm`")
        for module in modules:
            # A CuPy kernel is one of the many that its source may hold.
            name = getattr(source, "name", "") if module.name == "<cupy>" else ""
            selected = {"kernel": f"^{name}$"} if re.fullmatch(r"\w+", name) else {}
            document, report, ptx = _core.run([*command, module.name, *flags_of(selected | options)], module.ptx)
            kernels += map(read_kernel, json.loads(document)["kernels"])
            text += report
    return Rewrite(tuple(kernels), text.decode(errors="replace"), ptx.decode(errors="surrogateescape"))


def check(source: object, /, **options: "Unpack[Options]") -> Report:
    """Proves each kernel, or reports its faults.

    `source` is PTX text, the path of a PTX file, a compiled Triton or Numba kernel, or a CuPy RawKernel or RawModule.
    Raises InputError if it or the options cannot be used.
    """
    result = _run(["check"], source, options)
    return Report(result.kernels, result.text)


def explain(source: object, /, **options: "Unpack[Options]") -> Report:
    """Like `check`, and says for each barrier and wait whether it is needed."""
    result = _run(["explain"], source, options)
    return Report(result.kernels, result.text)


def optimize(source: object, /, *, level: int = 1, grow_shared: bool = False, **options: "Unpack[Options]") -> Rewrite:
    """Returns PTX with less synchronization. The kernel object itself is not changed."""
    return _run(["opt", f"-O{level}", *(["--grow-shared"] if grow_shared else [])], source, options)


def fix(source: object, /, **options: "Unpack[Options]") -> Rewrite:
    """Returns PTX with the missing synchronization added, where the result is proved."""
    return _run(["fix"], source, options)
