"""Gets the PTX that a shared library embeds."""

import importlib.util
import mmap
import os
import shutil
import subprocess
from pathlib import Path

from syncprove._core import InputError


def _cuobjdump() -> str:
    """From a toolkit, from NVIDIA's wheel, or from Triton, which comes with PyTorch."""
    folders = [*os.get_exec_path(), Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")]
    for package, pattern in (("nvidia", "cu*/bin"), ("triton", "backends/nvidia/bin")):
        spec = importlib.util.find_spec(package)
        for root in (spec and spec.submodule_search_locations) or ():
            folders += Path(root).glob(pattern)
    if found := shutil.which("cuobjdump", path=os.pathsep.join(map(str, folders))):
        return str(Path(found).absolute())
    raise InputError("reading a library needs cuobjdump; `pip install 'syncprove[cuda]'` brings it")


def has_device_code(library: Path) -> bool:
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b".nv_fatbin\0") >= 0


def embedded_ptx(library: Path, scratch: Path) -> list[Path]:
    """Leaves a file in `scratch` for each module. Raises InputError if there is none."""
    command = [_cuobjdump(), "-xptx", "all", str(library)]
    done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode != 0:
        raise InputError(f"cuobjdump cannot read {library}: {done.stderr.strip()}")
    if files := sorted(scratch.glob("*.ptx")):
        return files
    raise InputError(
        f"{library} holds no PTX; call `syncprove.cpp_extension.enable()` before building it, or give nvcc a flag such "
        f"as -gencode=arch=compute_90,code=compute_90"
    )
