"""Compiles the one kernel that TileLang's package holds, with the sizes that its README gives."""

import importlib
import os
import runpy
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from field.dsl import hosting


def prepare(root: Path, name: str, target: str) -> Callable[[], str]:
    sys.path.append(str(root))
    os.environ["TVM_FFI_DISABLE_TORCH_C_DLPACK"] = "1"
    # It looks for PyTorch, and must not find its stand-in.
    importlib.import_module("tvm_ffi")
    hosting.stand_in_for_torch(target)
    tilelang = importlib.import_module("tilelang")
    package = root / "tilelang"
    factory = runpy.run_path(str(package / "tools" / "pass_visualizer" / "examples" / f"{name}.py"))[name]

    def compile_to_ptx() -> str:
        gpu = tilelang.tvm.target.Target({"kind": "cuda", "arch": target})
        with tilelang.tvm.transform.PassContext(opt_level=3), gpu:
            code = tilelang.lower(factory.get_tir(1024, 1024, 1024, 128, 128, 32), target=gpu).kernel_source
        source = Path(os.environ["TILELANG_CACHE_DIR"]) / f"{name}.cu"
        source.write_text(code)
        includes = [f"-I{package / folder}" for folder in ("src", "3rdparty/cutlass/include")]
        command = ["nvcc", f"-arch={target}", "-ptx", "-lineinfo", "-std=c++20", "-w", *includes, str(source)]
        subprocess.run([*command, "-o", source.with_suffix(".ptx")], check=True)
        return source.with_suffix(".ptx").read_text()

    return compile_to_ptx


if __name__ == "__main__":
    hosting.serve(prepare)
