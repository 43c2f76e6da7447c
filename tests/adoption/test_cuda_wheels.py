"""NVIDIA's wheels are found beside ours. `make test-newest` installs them."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest

from adoption.sources import RACY, run, write
from harness import toolkit
from harness.paths import SYNCPROVE


def test_every_tool_is_found_with_no_toolkit_on_the_path(here):
    wheels = importlib.util.find_spec("nvidia")
    if wheels is None:
        pytest.skip("needs the packages of the `cuda` extra")
    packages = here.folder / f"env/lib/python3.{sys.version_info.minor}/site-packages"
    packages.mkdir(parents=True)
    (packages / "nvidia").symlink_to(Path(wheels.submodule_search_locations[0]))
    (here.folder / "env/bin").mkdir()
    command = shutil.copy(SYNCPROVE, here.folder / "env/bin")
    write(here, {"a.cu": "#include <cuda_fp16.h>\n#include <cooperative_groups.h>\n" + RACY})
    env = os.environ | {"PATH": toolkit.path_without_cuda(), "SYNCPROVE_FLAGS": "--block 128"}
    assert "error[race]" in run(here, command, "nvcc", "-c", "a.cu", env=env)
    for path in ("a.cu", "a.o"):
        assert "1 faulty" in run(here, command, "check", path, "--block", "128", "--write-baseline", "known", env=env)
    assert "BAR.SYNC" in run(here, command, "explain", "a.cu", "--sass", "--block", "128", "--param", "n=1", env=env)
