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
from syncprove._site.sitecustomize import Hint
from syncprove._sources import hints_of, modules_of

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
    depends_on: str | Sequence[str]
    allow: str | Sequence[str]
    effort: int
    kernel: str
    arch: str
    launches: str | os.PathLike[str]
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
    call.config, call.baseline, call.launches = take("config"), take("baseline"), take("launches")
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


Command = Callable[[_core.Call], tuple[bytes, bytes, bytes]]
_EDITS = (_core.Call.optimize, _core.Call.fix)


def _result_of(command: Command, call: _core.Call) -> Rewrite:
    document, text, ptx = command(call)
    kernels = tuple(map(read_kernel, json.loads(document)["kernels"]))
    return Rewrite(kernels, text.decode(errors="replace"), ptx.decode(errors="surrogateescape"))


def _launch_of(hint: Hint, given: Mapping[str, list[str]], is_edit: bool) -> dict[str, list[str]]:
    """What the caller states wins."""
    # A compiled Triton kernel can be launched by itself, and then nothing checks what it was specialised for.
    known = {flag: values for flag, values in hint.flags.items() if not (is_edit and flag == "assume")}
    joined = {flag: known[flag] + given[flag] for flag in known.keys() & given.keys() & {"box", "assume"}}
    return {**known, **given, **joined}


def _run_each(command: Command, hints: list[Hint], new_call: Callable[[], _core.Call], is_text: bool) -> Rewrite:
    """The kernels of one module, each under its own launch."""
    pattern = new_call().kernel_pattern
    if len(hints) > 1 and pattern:
        hints = [hint for hint in hints if re.search(pattern, hint.kernel)]
        if not hints:
            raise _core.InputError(f"no kernel matches `{pattern}`")
        pattern = ""
    if len(hints) > 1 and not is_text:
        raise _core.InputError("only a text report can cover several launches; choose one with `kernel`")
    results: list[Rewrite] = []
    for hint in hints:
        call = new_call()
        call.kernel_pattern = pattern or f"^{re.escape(hint.kernel)}$"
        call.launch = _launch_of(hint, call.launch, command in _EDITS)
        ptx = results[-1].ptx if results and command in _EDITS else hint.ptx
        call.add_module(hint.file, ptx.encode(errors="surrogateescape"))
        results.append(_result_of(command, call))
    kernels = tuple(kernel for result in results for kernel in result.kernels)
    return Rewrite(kernels, "\n".join(result.text for result in results), results[-1].ptx)


def _run(command: Command, source: object, options: Options, level: int = 1, grow_shared: bool = False) -> Rewrite:
    def new_call() -> _core.Call:
        call = make_call(options)
        call.level, call.grows_shared = max(level, 0), grow_shared
        return call

    call = new_call()
    if hints := hints_of(source):
        return _run_each(command, hints, new_call, (options.get("format") or "text") == "text")
    with tempfile.TemporaryDirectory(prefix="syncprove-") as scratch:
        modules = modules_of(source, Path(scratch), call.architecture)
        if len(modules) > 1 and command in _EDITS:
            if modules[0].name != "<numba>":
                raise _core.InputError("the library holds several PTX modules; pass one, from `cuobjdump -xptx all`")
            raise _core.InputError("the kernel has several signatures; pass the PTX of one, from its `inspect_asm`")
        for module in modules:
            call.add_module(*module)
        # A CuPy kernel is one of the many that its source may hold.
        name = getattr(source, "name", "") if modules[0].name == "<cupy>" else ""
        if not call.kernel_pattern and re.fullmatch(r"\w+", name):
            call.kernel_pattern = f"^{name}$"
        return _result_of(command, call)


def check(source: object, /, **options: "Unpack[Options]") -> Report:
    """Proves each kernel, or reports its faults.

    `source` is PTX text, the path of a PTX file or a library, an extension module, a compiled Triton, CuTe DSL,
    TileLang or Numba kernel, or a CuPy RawKernel or RawModule. What a framework knows of the launch is used.
    Raises InputError if it or the options cannot be used.
    """
    result = _run(_core.Call.check, source, options)
    return Report(result.kernels, result.text)


def explain(source: object, /, **options: "Unpack[Options]") -> Report:
    """Like `check`, and says for each barrier and wait whether it is needed."""
    result = _run(_core.Call.explain, source, options)
    return Report(result.kernels, result.text)


def optimize(source: object, /, *, level: int = 1, grow_shared: bool = False, **options: "Unpack[Options]") -> Rewrite:
    """Returns PTX with less synchronization. The kernel object itself is not changed."""
    return _run(_core.Call.optimize, source, options, level, grow_shared)


def fix(source: object, /, **options: "Unpack[Options]") -> Rewrite:
    """Returns PTX with the missing synchronization added, where the result is proved."""
    return _run(_core.Call.fix, source, options)
