"""Learns from Python's GPU frameworks what each kernel's PTX is, and how it will be launched.

`syncprove run` puts this file first on PYTHONPATH, where it leaves hints in the folder SYNCPROVE_SPOOL. The package's
hooks use the same code. Since it starts with any program's Python, it imports nothing of syncprove, keeps to the syntax
of 3.8, and puts off every import that Python has not already made.
"""

# The frameworks have no annotations for what is hooked here.
# ruff: noqa: ANN401

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping
    from typing import Any

    Flags = dict[str, list[str]]


class Hint:
    """A kernel, with the command's flags for what its framework knows of every launch.

    Only `assume` can be broken by a caller; the framework's launcher sets the rest itself.
    """

    def __init__(self, origin: str, kernel: str, ptx: str, flags: Flags, cubin: bytes | None = None) -> None:
        self.origin, self.kernel, self.cubin = origin, kernel, cubin
        self.ptx = ptx.rstrip("\0")
        self.flags = {flag: values for flag, values in flags.items() if values}
        self.file = f"<{origin}>"
        self.metadata: Mapping[str, Any] = {}

    def identity(self) -> str:
        import hashlib

        text = repr((self.kernel, self.ptx, sorted(self.flags.items())))
        return hashlib.sha256(text.encode() + (self.cubin or b"")).hexdigest()[:32]


class NoPtxError(Exception):
    """The message says how to make the framework keep it."""


# Patching


class _CallingLoader:
    """Loads as `loader` does, and then hands the module to `then`."""

    def __init__(self, loader: Any, then: Callable[[Any], None]) -> None:
        self._loader, self._then = loader, then

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._then(module)


class Watcher:
    """Patches frameworks as they are imported. A subclass says what becomes of their kernels."""

    def __init__(self) -> None:
        self._awaited: dict[str, Callable[[Any], None]] = {}
        self._undo: list[Callable[[], object]] = []

    def take(self, hint: Hint) -> None:
        raise NotImplementedError

    def miss(self, what: str, error: Exception) -> None:
        raise NotImplementedError

    def see(self, name: str, read: Callable[[], Iterable[Hint]]) -> None:
        try:
            hints = list(read())
        except Exception as error:
            self.miss(f"`{name}`", error)
            return
        for hint in hints:
            self.take(hint)

    def replace(self, owner: Any, name: str, value: Any) -> None:
        earlier = getattr(owner, name)
        setattr(owner, name, value)
        self._undo.append(lambda: setattr(owner, name, earlier))

    def wrap(self, owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
        """`wrapper` gets the function that it replaces, and then the arguments."""
        import functools

        own = getattr(owner, name)
        self.replace(owner, name, functools.wraps(own)(lambda *given, **named: wrapper(own, *given, **named)))

    def on_import(self, name: str, patch: Callable[[Any], None]) -> None:
        def guarded(module: Any) -> None:
            try:
                patch(module)
            except Exception as error:
                self.miss(f"what this version of `{name}` compiles", error)

        if name in sys.modules:
            guarded(sys.modules[name])
            return
        self._awaited[name] = guarded
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._awaited:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec: Any = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _CallingLoader(spec.loader, self._awaited[name])
                return spec
        return None

    def close(self) -> None:
        self._awaited.clear()
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        while self._undo:
            self._undo.pop()()


# PTX


def _parameter_sizes(ptx: str) -> dict[str, list[int]]:
    """The bytes of each parameter of each kernel."""
    import re

    return {
        name: [
            int(bits) // 8 * int(count or 1)
            for bits, count in re.findall(r"\.param\b[^,]*?\.[bsuf](\d+)\b[^,\[]*(?:\[(\d+)\])?", parameters)
        ]
        for name, parameters in re.findall(r"^[.\w \t]*\.entry\s+([\w$]+)\s*(?:\(([^)]*)\))?", ptx, re.MULTILINE)
    }


_MAP_BYTES = 128


def _box_flags(ptx: str, boxes: Iterable[tuple[int, int | None]]) -> list[str]:
    """From each map's parameter and bytes, where those are known."""
    # These copies move several boxes at once.
    if "::gather4" in ptx or "::scatter4" in ptx:
        return []
    return [f"param{index}={size}" for index, size in boxes if size]


def _shape(extents: Iterable[Any]) -> list[str]:
    return [",".join(str(int(extent)) for extent in extents)]


def _product(numbers: Iterable[Any]) -> int:
    import math

    return math.prod(map(int, numbers))


# Triton


def _signature(ir: str) -> list[str]:
    import re

    header = re.search(r"^\s*tt\.func public @[^(]+\((.*)", re.sub(r'"(?:[^"\\\n]|\\.)*"', "", ir), re.MULTILINE)
    return re.split(r"%[\w.$-]+: ", header[1])[1:] if header else []


def _triton_arguments(ttgir: str, sizes: list[int]) -> list[str]:
    """The type and attributes of each parameter, or nothing if they do not fit those of the PTX.

    The Python signature would not do: constants drop out of it, and tuples and descriptors spread, in ways that depend
    on the version and the target. After this IR, Triton only appends pointers to scratch memory.
    """
    import re

    arguments = _signature(ttgir)
    if len(arguments) > len(sizes) or any(size != 8 for size in sizes[len(arguments) :]):
        return []
    for index, argument in enumerate(arguments):
        scalar = re.match(r"(?:i|b?f)(\d+)", argument)
        is_map = re.match(r"!\w+\.tensordesc", argument) or "tt.nv_tma_desc" in argument
        if sizes[index] != ((int(scalar[1]) + 7) // 8 if scalar else _MAP_BYTES if is_map else 8):
            return []
    return arguments


def triton_hint(metadata: Mapping[str, Any], stages: Mapping[str, Any]) -> Hint:
    import re

    if "ptx" not in stages:
        raise NoPtxError("Triton kept no PTX for it; unset TRITON_STORE_BINARY_ONLY, and clear Triton's cache")
    name, ptx = metadata["name"], stages["ptx"]
    arguments = _triton_arguments(stages.get("ttgir", ""), _parameter_sizes(ptx).get(name, []))

    def box(descriptor: Mapping[str, Any]) -> int | None:
        is_plain = not descriptor.get("fp4_padded") and not descriptor.get("is_im2col")
        return _product([descriptor["elem_size"], *descriptor["block_size"]]) if is_plain else None

    maps = [index for index, argument in enumerate(arguments) if re.match(r"!\w+\.tensordesc", argument)]
    descriptors = metadata.get("tensordesc_meta") or []
    boxes = [(index, box(descriptors[n])) for n, index in enumerate(maps)] if len(maps) == len(descriptors) else []
    divisors = [re.match(r"i(?:32|64) \{[^}]*\btt\.divisibility = (\d+)", argument) for argument in arguments]
    # Where 3.4 and 3.5 spread a descriptor into pointers, they leave later attributes on the wrong parameters.
    if len(_signature(stages.get("source", ""))) not in (0, len(arguments)):
        divisors = []
    blocks = metadata["num_ctas"]
    flags = {
        "block": [str(32 * metadata["num_warps"])],
        # Later launchers lay every cluster along x, and have no `cluster_dims`.
        "cluster": _shape(metadata["cluster_dims"] if blocks > 1 and "cluster_dims" in metadata else [blocks]),
        "shared": [str(metadata["shared"])],
        "box": _box_flags(ptx, boxes),
        # With any other divisor, `%` would also assume the sign.
        "assume": [
            f"param{index} % {found[1]} == 0"
            for index, found in enumerate(divisors)
            if found and bin(int(found[1])).count("1") == 1
        ],
    }
    hint = Hint("triton", name, ptx, _without_idle_cluster(ptx, flags), stages.get("cubin"))
    hint.metadata = metadata
    return hint


def _without_idle_cluster(ptx: str, flags: Flags) -> Flags:
    """A cluster of one would only lengthen the assumptions of a kernel that has nothing to do with clusters."""
    is_idle = flags.get("cluster") in (["1"], ["1,1,1"]) and "cluster" not in ptx and "mapa" not in ptx
    return {**flags, "cluster": []} if is_idle else flags


def _triton_cache_hint(paths: Iterable[Any]) -> Hint:
    import json
    from pathlib import Path

    files = {path.suffix[1:]: path for path in map(Path, paths) if not path.name.startswith("__grp__")}
    if "json" not in files:
        raise NoPtxError("its files have left Triton's cache; clear the cache of torch.compile too")
    texts = files.keys() & {"source", "ttgir", "ptx"}
    stages: dict[str, Any] = {stage: files[stage].read_text("utf-8") for stage in texts}
    if "cubin" in files:
        stages["cubin"] = files["cubin"].read_bytes()
    hint = triton_hint(json.loads(files["json"].read_bytes()), stages)
    hint.file = str(files["ptx"])
    return hint


def watch_triton(watcher: Watcher) -> None:
    # A kernel is made on a cache hit too. Triton's own listener is one slot, which the program may fill.
    def made(own: Any, kernel: Any, src: Any, metadata_group: Any, *others: Any, **named: Any) -> None:
        own(kernel, src, metadata_group, *others, **named)
        watcher.see(kernel.name, lambda: [_triton_cache_hint(metadata_group.values())])

    # What torch.compile's workers or its cache supply is unpickled, not made. But all of it gets a launcher here.
    def patch_inductor(module: Any) -> None:
        def read(result: Any) -> Iterator[Hint]:
            from pathlib import Path

            kernel = result.kernel
            if hasattr(kernel, "asm"):
                yield triton_hint(kernel.metadata._asdict(), kernel.asm)
            else:
                cache = module.triton_cache_dir(result.compile_meta.get("device", 0))
                yield _triton_cache_hint(Path(cache, module.triton_hash_to_path_key(kernel.hash)).glob("*"))

        def make_launcher(own: Any, result: Any, *others: Any, **named: Any) -> Any:
            watcher.see(result.kernel.name, lambda: read(result))
            return own(result, *others, **named)

        # Before PyTorch 2.7 there is neither, and each kernel is made again in the calling process.
        for name in ("TritonCompileResult", "StaticTritonCompileResult"):
            if hasattr(module, name):
                watcher.wrap(getattr(module, name), "make_launcher", make_launcher)

    watcher.on_import("triton.compiler.compiler", lambda module: watcher.wrap(module.CompiledKernel, "__init__", made))
    watcher.on_import("torch._inductor.runtime.triton_heuristics", patch_inductor)


# The CuTe DSL

_CUTE_HINTS = "_syncprove_hints"


def _operations(operation: Any) -> Iterator[Any]:
    for region in operation.regions:
        for block in region.blocks:
            for child in block.operations:
                yield child.operation
                yield from _operations(child.operation)


def _cute_box(atom: str, sharers: set[int]) -> int | None:
    """The blocks that share a multicast tile each copy their part of it."""
    import re

    # Elements of less than a byte may be padded on the way.
    element = r"(?:b?f16|t?f32|f64|f8\w+|u?i(?:8|16|32|64))"
    found = re.search(rf"non_exec_tiled_tma_\w+<.*\b{element}, copy_bits = (\d+)", atom)
    if not found or ("multicast" in atom and len(sharers) != 1):
        return None
    size, rest = divmod(int(found[1]), 8 * max(sharers, default=1))
    return None if rest else size


def _cute_launches(module: Any) -> dict[str, tuple[Flags, list[int | None]]]:
    """Each kernel's shapes, and its boxes in the order of its parameters. Lowering erases them from the module."""
    import re

    kernels = []
    sharers: dict[str, set[int]] = {}
    for operation in _operations(module.operation):
        if "make_non_exec_tiled_tma_load" in operation.name:
            count = re.search(r"num_multicast = (\d+)", str(operation))
            sharers.setdefault(str(operation.results[0].type), set()).add(int(count[1]) if count else 1)
        elif "cutlass_launch_facts" in operation.attributes:
            kernels.append(operation)
    launches = {}
    for kernel in kernels:
        facts = str(kernel.attributes["cutlass_launch_facts"])
        shapes = re.findall(r"exact_(block|grid|cluster)_dim = array<i64: ([\d, ]+)>", facts)
        flags = {flag: _shape(extents.split(",")) for flag, extents in shapes}
        if "cluster_launch = false" in facts:
            flags["cluster"] = ["1"]
        types = [str(argument.type) for argument in kernel.regions[0].blocks[0].arguments]
        boxes = [_cute_box(atom, sharers.get(atom, set())) for atom in types if re.search(r"non_exec_\w*tma", atom)]
        launches[kernel.attributes["sym_name"].value] = (flags, boxes)
    return launches


def cute_hints(function: Any, launches: Mapping[str, tuple[Flags, list[int | None]]] | None = None) -> list[Hint]:
    known: list[Hint] | None = getattr(function, _CUTE_HINTS, None)
    if known:
        return known
    ptx, cubin = function.__ptx__, function.__cubin__
    if not ptx or ".entry" not in ptx:
        raise NoPtxError("the CuTe DSL kept no PTX for it; call `syncprove.cute.enable()` before compiling it")
    hints = []
    for name, sizes in _parameter_sizes(ptx).items():
        flags, boxes = (launches or {}).get(name, ({}, []))
        # Static arguments take no parameter, so maps are matched by their order, if nothing else has their size.
        maps = [index for index, size in enumerate(sizes) if size >= _MAP_BYTES]
        if len(maps) == len(boxes) and all(sizes[index] == _MAP_BYTES for index in maps):
            flags = {**flags, "box": _box_flags(ptx, ((index, boxes[n]) for n, index in enumerate(maps)))}
        image = cubin if isinstance(cubin, bytes) else None
        hints.append(Hint("cute", name, ptx, _without_idle_cluster(ptx, flags), image))
    return hints


def watch_cute(watcher: Watcher) -> None:
    def patch(module: Any) -> None:
        import contextlib
        import tempfile

        compiler = sys.modules["cutlass.base_dsl.compiler"]
        dumps = {"ptx": compiler.KeepPTX, "cubin": compiler.KeepCUBIN}
        line_info, set_paths = compiler.GenerateLineInfo, compiler.CompileOptions._set_artifact_dump_paths
        hints_by_hash: dict[str, list[Hint]] = {}

        def with_line_info(own: Any, options: Any, *others: Any, **named: Any) -> Any:
            with contextlib.suppress(AttributeError, KeyError):
                options.options[line_info].value = True
            return own(options, *others, **named)

        # The DSL's own switch for keeping PTX would also have it compile again at every call.
        def keep_code(dsl: Any, name: str, stack: contextlib.ExitStack) -> None:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="syncprove-"))
            options = dsl.compile_options
            for suffix, kind in dumps.items():
                option = options.options[kind]
                if not option.value:
                    stack.callback(vars(option).update, dict(vars(option)))
                    option.value = True
                    set_paths(option, folder, name, options.gpu_arch or dsl.envar.arch, suffix, f"full_{suffix}_path")
            # The cache on disk holds no PTX.
            stack.callback(setattr, dsl.envar, "disable_file_caching", dsl.envar.disable_file_caching)
            dsl.envar.disable_file_caching = True

        def compile_and_cache(own: Any, dsl: Any, ir: Any, key: str, name: str, *others: Any, **named: Any) -> Any:
            with contextlib.ExitStack() as stack:
                launches = None
                try:
                    if dsl.num_kernels:
                        keep_code(dsl, name, stack)
                        launches = _cute_launches(ir)
                except Exception as error:
                    watcher.miss(f"`{name}`", error)
                function = own(dsl, ir, key, name, *others, **named)

            def read() -> list[Hint]:
                hints = hints_by_hash.get(key) or cute_hints(function, launches)
                setattr(function, _CUTE_HINTS, hints)
                # A module that the DSL finds in memory is not compiled again, and so leaves no PTX.
                if key:
                    hints_by_hash[key] = hints
                return hints

            try:
                if launches is not None:
                    watcher.see(name, read)
            except Exception:
                # A second call must not find the refused kernel ready to run.
                dsl.jit_cache.delete(key)
                raise
            return function

        watcher.wrap(compiler.CompileOptions, "apply_envar_settings", with_line_info)
        watcher.wrap(module.BaseDSL, "compile_and_cache", compile_and_cache)

    watcher.on_import("cutlass.base_dsl.dsl", patch)


# TileLang


def _tilelang_box(arguments: Any) -> int | None:
    """From the arguments that TileLang will pass on to cuTensorMapEncodeTiled."""
    function, _, element, rank, _, *rest = arguments
    # By CUtensorMapDataType. Those that follow are packed.
    sizes = (1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4)
    try:
        element, rank = int(element), int(rank)
        box, steps, interleave = rest[2 * rank : 3 * rank], rest[3 * rank : 4 * rank], int(rest[4 * rank])
        is_plain = function.value.endswith("_tiled") and _product(steps) == 1 and not interleave
        return sizes[element] * _product(box) if is_plain else None
    except (TypeError, IndexError):
        return None


def _tilelang_flags(function: Any, descriptors: Mapping[str, Any], ptx: str, sizes: list[int]) -> Flags:
    attributes = function.attrs
    flags = {"cluster": _shape(attributes.get("cluster_dims", [1]))}
    extents = dict(attributes.get("thread_extent", {}))
    for flag, index in (("block", "threadIdx"), ("grid", "blockIdx")):
        shape = [extents.get(f"{index}.{axis}", 1) for axis in "xyz"]
        if extents and all(map(_is_constant, shape)):
            flags[flag] = _shape(shape)
    if _is_constant(attributes.get("dyn_shared_memory_buf")):
        flags["shared"] = [str(int(attributes["dyn_shared_memory_buf"]))]
    maps = {index: parameter.name for index, parameter in enumerate(function.params) if parameter.name in descriptors}
    if len(function.params) == len(sizes) and all(sizes[index] == _MAP_BYTES for index in maps):
        flags["box"] = _box_flags(ptx, ((index, descriptors[name]) for index, name in maps.items()))
    return _without_idle_cluster(ptx, flags)


def _is_constant(value: Any) -> bool:
    return isinstance(getattr(value, "value", value), int)


def _tilelang_ptx(kernel: Any, code: str, settings: Mapping[str, Any]) -> str:
    import hashlib
    from importlib import import_module
    from pathlib import Path

    nvcc = import_module("tilelang.contrib.nvcc")
    # Reports quote the source, and the file that TileLang compiles is soon deleted.
    source = Path(import_module("tilelang.env").env.TILELANG_CACHE_DIR, "syncprove").absolute()
    source /= hashlib.sha256(code.encode()).hexdigest()[:16] + ".cu"
    source.parent.mkdir(parents=True, exist_ok=True)
    _write_whole(source, code.encode())
    options = nvcc.default_compile_options(settings.get("tl.device_compile_flags"))
    options += ["--use_fast_math"] if settings.get("tl.enable_fast_math") else []
    target = f"sm_{nvcc.get_target_arch_and_code(kernel.target)[0]}"
    return bytes(nvcc.compile_cuda(f'#line 1 "{source}"\n{code}', "ptx", target, options)).decode()


def tilelang_hints(kernel: Any) -> list[Hint]:
    """TileLang keeps neither PTX nor, in its cache, the launch. So the kernel is lowered and compiled again."""
    from importlib import import_module

    if kernel.target.kind.name != "cuda" or kernel.execution_backend == "cutedsl":
        raise NoPtxError("TileLang did not compile it as CUDA C++")
    settings = dict(kernel.pass_configs or {})
    if kernel.compile_flags:
        earlier = settings.get("tl.device_compile_flags") or []
        earlier = [earlier] if isinstance(earlier, str) else earlier
        settings["tl.device_compile_flags"] = [*earlier, *kernel.compile_flags]
    code, cubin = kernel.get_kernel_source(), None
    with import_module("tilelang").tvm.transform.PassContext(opt_level=3, config=settings), kernel.target:
        lower = import_module("tilelang.engine.lower").lower_to_host_device_ir
        host, device, *_ = lower(kernel.prim_func, kernel.backend_context)
        ptx = _tilelang_ptx(kernel, code, settings)
        # Only from the cache does the same image come twice.
        if kernel.execution_backend == "tvm_ffi" and import_module("tilelang.env").env.is_cache_enabled():
            compile_image = import_module("tilelang.cuda.backend").tilelang_callback_cuda_compile
            cubin = bytes(compile_image(code, kernel.target, settings))
    descriptors: dict[str, int | None] = {}
    for function in host.functions.values():
        for variable, arguments in function.attrs.get("tma_descriptor_args", {}).items():
            box = _tilelang_box(arguments)
            # Two maps may have one name.
            descriptors[variable.name] = box if descriptors.get(variable.name, box) == box else None
    functions = {str(function.attrs["global_symbol"]): function for function in device.functions.values()}
    return [
        Hint("tilelang", name, ptx, _tilelang_flags(functions[name], descriptors, ptx, sizes), cubin)
        for name, sizes in _parameter_sizes(ptx).items()
        if name in functions
    ]


def watch_tilelang(watcher: Watcher) -> None:
    # The last step both of compiling a kernel and of taking it from the cache.
    def set_adapter(own: Any, kernel: Any, *others: Any, **named: Any) -> None:
        own(kernel, *others, **named)
        name = (getattr(kernel.prim_func, "attrs", None) or {}).get("global_symbol", "main")
        watcher.see(name, lambda: tilelang_hints(kernel))

    watcher.on_import("tilelang.jit.kernel", lambda module: watcher.wrap(module.JITKernel, "_set_adapter", set_adapter))


# PyTorch's extensions


def _embedding_flags(flags: list[str], torch: Any) -> list[str]:
    """What nvcc needs beside `flags` to embed, with line information, the PTX of all the machine code that it makes."""
    import re

    text = " ".join(flags)
    targets = re.findall(r"(?:arch|gpu-architecture)[= ]compute_(\d+[af]?)\b", text)
    # `-arch=sm_90` embeds PTX by itself.
    if re.search(r"(?:-arch|--gpu-architecture)[= ]native\b", text):
        targets += ["{}{}".format(*torch.cuda.get_device_capability(n)) for n in range(torch.cuda.device_count())]
    wanted = [f"-gencode=arch=compute_{target},code=compute_{target}" for target in sorted(set(targets))]
    if not {"-G", "--device-debug", "--generate-line-info"} & set(text.split()):
        wanted.append("-lineinfo")
    return [flag for flag in wanted if flag not in flags]


def embed_extension_ptx(watcher: Watcher, module: Any) -> None:
    """`load`, `load_inline` and setuptools all ask this function. Ninja builds again when its answer changes."""

    def arch_flags(own: Any, cflags: list[str] | None = None, *others: Any, **named: Any) -> Any:
        flags = own(cflags, *others, **named)
        try:
            return [*flags, *_embedding_flags([*(cflags or []), *flags], module.torch)]
        except Exception as error:
            watcher.miss("an extension", error)
            return flags

    watcher.wrap(module, "_get_cuda_arch_flags", arch_flags)


# Under `syncprove run`


def _write_whole(path: Any, content: bytes) -> None:
    """Other processes and threads may be reading the file, or writing the same."""
    partial = path.with_name(f".partial-{os.urandom(8).hex()}")
    partial.write_bytes(content)
    partial.replace(path)


class _Spool(Watcher):
    def __init__(self, folder: str) -> None:
        super().__init__()
        self._folder = folder
        self._causes: set[str] = set()

    def take(self, hint: Hint) -> None:
        import json
        from pathlib import Path

        stem = Path(self._folder, f"hint-{hint.identity()}")
        record = json.dumps({"kernel": hint.kernel, "flags": hint.flags, "origin": hint.origin})
        try:
            if not stem.with_suffix(".json").exists():
                _write_whole(stem.with_suffix(".ptx"), hint.ptx.encode(errors="surrogateescape"))
                if hint.cubin:
                    _write_whole(stem.with_suffix(".cubin"), hint.cubin)
                _write_whole(stem.with_suffix(".json"), record.encode())
        except OSError as error:
            self.miss(f"`{hint.kernel}`", OSError(f"{self._folder}: {error.strerror}"))

    def miss(self, what: str, error: Exception) -> None:
        import contextlib

        if str(error) not in self._causes:
            self._causes.add(str(error))
            with contextlib.suppress(OSError):
                os.write(2, f"syncprove: no PTX was taken for {what}: {error}\n".encode(errors="replace"))


def _run_shadowed() -> None:
    """Runs the `sitecustomize` that Python would have found without this one, and leaves it under that name."""
    from importlib.machinery import PathFinder

    folders = [os.path.realpath(entry) for entry in sys.path]
    own = os.path.realpath(__file__.rpartition(os.sep)[0])
    # Only later folders, or two copies of this file would run each other for ever.
    later = folders[folders.index(own) :] if own in folders else folders
    spec = PathFinder.find_spec(__name__, [folder for folder in later if folder != own])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules[__name__] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


def _start(folder: str) -> None:
    spool = _Spool(folder)
    watch_triton(spool)
    watch_cute(spool)
    watch_tilelang(spool)
    spool.on_import("torch.utils.cpp_extension", lambda module: embed_extension_ptx(spool, module))


if __name__ == "sitecustomize":
    if os.environ.get("SYNCPROVE_SPOOL"):
        _start(os.environ["SYNCPROVE_SPOOL"])
    _run_shadowed()
