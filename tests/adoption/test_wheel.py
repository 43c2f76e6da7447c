"""`pip install`, into a clean environment outside the checkout. Each install compiles the whole project."""

import os
import re
import sys

import pytest

from adoption.sources import run
from cli.kernels import RACY, module
from harness.paths import ROOT
from harness.toolkit import path_without_cuda

USE = """
import os, sys, syncprove
assert syncprove.__file__.startswith(sys.prefix)
assert os.path.isfile(syncprove.get_include() + "/syncprove/async_copy.cuh")
print(syncprove.fix(open("a.ptx").read(), block=64).verdict)
"""
RUNTIMES = re.compile(r"(linux-vdso|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+))\.so|.*/ld-linux")


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_install(here, source):
    clean = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
    run(here, sys.executable, "-m", "venv", "env")
    wanted = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(here, "env/bin/pip", "wheel", "--no-deps", "--wheel-dir", "dist", ROOT)
        (wanted,) = here.folder.glob("dist/*.whl")
    run(here, "env/bin/pip", "install", f"syncprove[cuda] @ {wanted if source == 'git' else wanted.as_uri()}")
    command = ["env/bin/syncprove", "check", ROOT / "demo/missing_barrier.cu", "--write-baseline", "known"]
    assert "1 faulty" in run(here, *command, env=clean | {"PATH": path_without_cuda()})
    here.write(module(RACY))
    assert "1 proved" in run(here, "env/bin/syncprove", "fix", "a.ptx", "--block", "64", "-o", "b.ptx", env=clean)
    assert run(here, "env/bin/python", "-c", USE, env=clean) == "proved\n"
    (core,) = here.folder.glob("env/lib/*/site-packages/syncprove/_core*.so")
    for binary in (core, here.folder / "env/bin/syncprove"):
        libraries = [line.strip() for line in run(here, "ldd", binary, env=clean).splitlines()]
        assert [line for line in libraries if not RUNTIMES.match(line) and str(here.folder) not in line] == []
