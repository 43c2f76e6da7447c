"""Compiles one of triton_launches.py's kernels as Triton's launcher would specialise it."""

import importlib
import re
from collections.abc import Callable
from pathlib import Path

from field.dsl import hosting
from field.dsl.triton_launches import DEFAULT_TYPES, LAUNCHES


def prepare(root: Path, name: str, target: str) -> Callable[[], str]:
    triton = importlib.import_module("triton")
    # Stops after the PTX, as `nvcc -ptx` does.
    importlib.import_module("triton.backends.nvidia.compiler").CUDABackend.make_cubin = lambda *_: b""
    # It hashes Triton's own files once for each process, which is no part of compiling.
    importlib.import_module("triton.runtime.cache").triton_key()
    hosting.stand_in_for_torch(target)
    launch = LAUNCHES[name]
    kernel = getattr(hosting.import_alone(root, launch.module), launch.function)
    while not isinstance(kernel, triton.JITFunction):
        kernel = kernel.fn

    signature, constants, hints = {}, {}, {}
    types = [*launch.types.items(), *DEFAULT_TYPES.items()]
    for index, parameter in enumerate(kernel.arg_names):
        if parameter in launch.constants:
            value = launch.constants[parameter]
            is_type = isinstance(value, str) and value.startswith("tl.")
            constants[parameter] = getattr(triton.language, str(value).removeprefix("tl.")) if is_type else value
            signature[parameter] = "constexpr"
        elif kernel.params[index].is_constexpr:
            raise KeyError(f"{name} needs a value for {parameter}")
        else:
            signature[parameter] = next(type for pattern, type in types if re.fullmatch(pattern, parameter))
            if signature[parameter] != "fp32":
                hints[(index,)] = [["tt.divisibility", 16]]

    def compile_to_ptx() -> str:
        source = triton.compiler.ASTSource(kernel, signature, constants, hints)
        gpu = triton.backends.compiler.GPUTarget("cuda", hosting.capability(target), 32)
        compiled = triton.compile(source, target=gpu, options=dict(launch.options))
        return f"{compiled.asm['ptx']}\n// Dynamic shared memory: {compiled.metadata.shared} bytes\n"

    return compile_to_ptx


if __name__ == "__main__":
    hosting.serve(prepare)
