"""The four commands. Each keyword is the flag of the same name."""

import json
import os
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict

from syncprove import _core
from syncprove._report import Report, Rewrite, read_kernel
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
    verbose: bool
    jobs: int


# These set only the command's exit status, standard error, cache or search for files, none of which a call has.
_WITHOUT_EFFECT = ("strict", "require", "dump", "stats", "no-cache", "no-config")


def flags_of(options: Mapping[str, object]) -> dict[str, list[str]]:
    """The values of each flag, as the command would get them. A switch has none."""
    flags: dict[str, list[str]] = {}
    for keyword, value in options.items():
        flag = keyword.replace("_", "-")
        if value is True:
            flags[flag] = []
        elif value is None or value is False or value in ([], (), {}):
            continue
        elif isinstance(value, Mapping):
            flags[flag] = [f"{name}={number}" for name, number in value.items()]
        else:
            repeats = isinstance(value, list) or (isinstance(value, tuple) and all(isinstance(v, str) for v in value))
            items = value if repeats and isinstance(value, Sequence) else [value]
            flags[flag] = [",".join(map(str, item)) if isinstance(item, tuple) else str(item) for item in items]
    return flags


def make_call(options: Mapping[str, object]) -> _core.Call:
    """Raises InputError if the options cannot be used."""
    flags = flags_of(options)

    def take(flag: str, default: str = "") -> str:
        values = flags.pop(flag, [default])
        if len(values) != 1:
            raise _core.InputError(f"`{flag}` takes one value")
        return values[0]

    call = _core.Call()
    # What a library call does should not depend on the current folder.
    call.finds_config = False
    call.kernel_pattern, call.architecture = take("kernel"), take("arch")
    call.config, call.baseline = take("config"), take("baseline")
    call.set_format(take("format", "text"))
    call.colour = take("color") == "always"
    jobs = take("jobs", str(os.cpu_count() or 1))
    if not jobs.isdecimal() or int(jobs) == 0:
        raise _core.InputError(f"`jobs` must be a positive number, not {jobs}")
    call.jobs = int(jobs)
    call.skipped = flags.pop("skip", [])
    switches = (flags.pop(flag, None) is not None for flag in ("verbose", "sass", "ignore-cost"))
    call.is_verbose, call.shows_sass, call.ignores_cost = switches
    call.launch = {flag: values for flag, values in flags.items() if flag not in _WITHOUT_EFFECT}
    call.validate()
    return call


def _run(command: Callable[[_core.Call], tuple[bytes, bytes, bytes]], source: object, call: _core.Call) -> Rewrite:
    with tempfile.TemporaryDirectory(prefix="syncprove-") as scratch:
        modules = modules_of(source, Path(scratch), call.architecture)
        if len(modules) > 1 and command in (_core.Call.optimize, _core.Call.fix):
            raise _core.InputError("the kernel has several signatures; pass the PTX of one, from its `inspect_asm`")
        for module in modules:
            call.add_module(*module)
        # A CuPy kernel is one of the many that its source may hold.
        name = getattr(source, "name", "") if modules[0].name == "<cupy>" else ""
        if not call.kernel_pattern and re.fullmatch(r"\w+", name):
            call.kernel_pattern = f"^{name}$"
        document, text, ptx = command(call)
    kernels = tuple(map(read_kernel, json.loads(document)["kernels"]))
    return Rewrite(kernels, text.decode(errors="replace"), ptx.decode(errors="surrogateescape"))


def check(source: object, /, **options: "Unpack[Options]") -> Report:
    """Proves each kernel, or reports its faults.

    `source` is PTX text, the path of a PTX file, a compiled Triton or Numba kernel, or a CuPy RawKernel or RawModule.
    Raises InputError if it or the options cannot be used.
    """
    result = _run(_core.Call.check, source, make_call(options))
    return Report(result.kernels, result.text)


def explain(source: object, /, **options: "Unpack[Options]") -> Report:
    """Like `check`, and says for each barrier and wait whether it is needed."""
    result = _run(_core.Call.explain, source, make_call(options))
    return Report(result.kernels, result.text)


def optimize(source: object, /, *, level: int = 1, grow_shared: bool = False, **options: "Unpack[Options]") -> Rewrite:
    """Returns PTX with less synchronization. The kernel object itself is not changed."""
    call = make_call(options)
    call.level, call.grows_shared = max(level, 0), grow_shared
    return _run(_core.Call.optimize, source, call)


def fix(source: object, /, **options: "Unpack[Options]") -> Rewrite:
    """Returns PTX with the missing synchronization added, where the result is proved."""
    return _run(_core.Call.fix, source, make_call(options))
