"""Builds the test programs, and runs them under `syncprove run`."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import cache, toolkit
from harness.command import Json
from harness.paths import SYNCPROVE

HERE = Path(__file__).parent
KERNELS = HERE / "programs/kernels.cuh"
# A machine with a GPU then behaves like one without.
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
MAP_BOXES = {"param0[128]": 512, "param0[384]": 1024, "param1": 2048}


def require_hopper() -> None:
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    if not shutil.which(query[0]) or not subprocess.run(query, capture_output=True).stdout.startswith(b"9.0"):
        raise toolkit.Unavailable("needs an sm_90 GPU")


def toolkit_folder() -> Path:
    return Path(toolkit.find("nvcc")).resolve().parents[1]


def build(source: Path, *flags: str) -> Path:
    command = [toolkit.find("nvcc"), "-std=c++20", *flags, str(source)]
    inputs = [*command, toolkit.run([command[0], "--version"]).stdout, *toolkit.own_sources(source).values()]
    path = cache.file(source.stem, inputs, lambda out: toolkit.run([*command, "-o", out]))
    path.chmod(0o755)
    return path


def runtime_program(*flags: str) -> Path:
    # An RPATH is the hardest case for the stand-in, as it beats LD_LIBRARY_PATH.
    rpath = f"-Xlinker=--disable-new-dtags,-rpath={toolkit_folder() / 'lib64'}"
    return build(HERE / "programs/runtime.cu", *(flags or ("-arch=sm_90", "-lineinfo", "-cudart=shared")), rpath)


def driver_program() -> Path:
    return build(HERE / "programs/driver.cpp", "-cudart=none", f"-L{toolkit_folder() / 'lib64/stubs'}", "-lcuda")


def image(*flags: str) -> Path:
    return build(KERNELS, "-x=cu", "-arch=sm_90", *flags)


def syncprove(folder: Path, *arguments: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, **variables}
    return subprocess.run(
        [SYNCPROVE, *arguments], cwd=folder, env=environment, capture_output=True, text=True, check=False
    )


def verdicts(done: subprocess.CompletedProcess[str]) -> dict[str, str]:
    return {kernel["name"]: kernel["verdict"] for kernel in json.loads(done.stdout)["kernels"]}


def unchecked(done: subprocess.CompletedProcess[str]) -> list[Json]:
    entries: list[Json] = json.loads(done.stdout)["unchecked"]
    return entries


@dataclass
class Recording:
    done: subprocess.CompletedProcess[str]
    path: Path

    def kernel(self, name: str) -> Json:
        modules = json.loads(self.path.read_text())["modules"]
        found: list[Json] = [one for module in modules for one in module.get("kernels", []) if one["name"] == name]
        assert len(found) == 1, self.done.stderr
        return found[0]

    def launches(self, name: str) -> list[Json]:
        launches: list[Json] = self.kernel(name)["launches"]
        return launches

    def widths(self, name: str) -> list[int]:
        return [launch["block"][0] for launch in self.launches(name)]


def record(folder: Path, *command: str | Path, **variables: str) -> Recording:
    path = folder / "launches.json"
    return Recording(syncprove(folder, "run", "--format=json", "--record", path, "--", *command, **variables), path)
