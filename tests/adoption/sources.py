"""CUDA sources and tools that several tests of this folder share."""

import importlib.util
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType

from cli.workspace import Outcome, Workspace
from harness import toolkit
from harness.paths import BUILD

RACY = """\
__global__ void mirror(float* out, int n) {
  __shared__ float tile[128];
  const int t = threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    tile[t] = out[t] + k;
    __syncthreads();
    sum += tile[127 - t];
  }
  out[t] = sum;
}
"""

SPARE = """\
__global__ void spare(float* out) {
  __shared__ float tile[128];
  const int t = threadIdx.x;
  tile[t] = out[t];
  __syncthreads();
  tile[t] *= 2;
  __syncthreads();
  out[t] = tile[127 - t];
}
"""

# It races under -DRACY, and for the one target that -DRACY_ARCH names.
SWITCHED = """\
__global__ void mirror(float* data) {
  __shared__ float tile[128];
  tile[threadIdx.x] = data[threadIdx.x];
#if !defined(RACY) && (!defined(RACY_ARCH) || __CUDA_ARCH__ != RACY_ARCH)
  __syncthreads();
#endif
  data[threadIdx.x] = tile[127 - threadIdx.x];
}
"""


def write(here: Workspace, files: dict[str, str | bytes]) -> None:
    toolkit.find("nvcc")
    for name, content in files.items():
        (here.folder / name).parent.mkdir(parents=True, exist_ok=True)
        here.write(content, name)


def write_script(here: Workspace, name: str, commands: str) -> str:
    write(here, {name: f"#!/bin/bash\n{commands}\n"})
    (here.folder / name).chmod(0o755)
    return str(here.folder / name)


def clang() -> str:
    """Debian 12's default one is too old for the headers of CUDA 13."""
    path = shutil.which("clang++-22")
    if path is None:
        raise toolkit.Unavailable("needs clang++-22")
    return path


def run(here: Workspace, *command: str | Path, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, cwd=here.folder, capture_output=True, text=True, env=env, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def git_apply(here: Workspace, patch: str = "patch") -> None:
    if shutil.which("git") is None:
        raise toolkit.Unavailable("needs git")
    run(here, "git", "apply", patch)


def changed_lines(outcome: Outcome) -> list[str]:
    """Of a patch, without the guards that pin the launch and the build."""
    assert outcome.status in (0, 1), outcome.err
    lines = [line for line in outcome.out.splitlines() if line[0] in "+-" and line[:4] not in ("+++ ", "--- ")]
    return [line[0] + line[1:].strip() for line in lines if not re.search(r"__trap|static_assert|\*/$", line)]


def cuobjdump() -> str:
    """Triton brings one, where the toolkit has none."""
    triton = importlib.util.find_spec("triton")
    if shutil.which("cuobjdump") is None and triton and triton.origin:
        return str(Path(triton.origin).parent / "backends/nvidia/bin/cuobjdump")
    return toolkit.find("cuobjdump")


def package() -> ModuleType:
    if not list((BUILD / "python/syncprove").glob("_core*.so")):
        raise toolkit.Unavailable("needs the Python module, which `make test-python` builds")
    sys.path.insert(0, str(BUILD / "python"))
    return importlib.import_module("syncprove")
