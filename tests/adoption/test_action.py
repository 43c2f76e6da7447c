"""The script behind the GitHub Action, with the variables that a runner sets."""

import json
import os
import subprocess

import pytest

from cli.kernels import RACY, SAFE, UNKNOWN, module
from harness.paths import ROOT, SYNCPROVE


def step(here, name, arguments=""):
    temporary = here.folder.parent
    (temporary / "syncprove").mkdir(exist_ok=True)
    env = {"RUNNER_TEMP": temporary, "GITHUB_OUTPUT": temporary / "output", "ARGUMENTS": arguments, "REPORT": "r.json"}
    env["PATH"] = f"{SYNCPROVE.parent}:{os.environ['PATH']}"
    command = [ROOT / "scripts/action.sh", name]
    return subprocess.run(command, cwd=here.folder, env=os.environ | env, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("kernel", "flags", "status", "results"),
    [(RACY, "", 1, 1), (SAFE, "--shard 1/2", 0, 0), (UNKNOWN, "--strict", 1, 1)],
    ids=["racy", "safe", "unknown"],
)
def test_check_gives_the_status_the_text_and_sarif(here, kernel, flags, status, results):
    here.write(module(kernel), "$(touch ran) a.ptx")
    done = step(here, "check", f"'$(touch ran) a.ptx' --block 64 {flags}")
    assert (done.returncode, "1 kernel:" in done.stdout, "ran" in here.files()) == (status, True, False), done.stderr
    (run,) = json.loads(here.read(here.read("../output").removeprefix("sarif=").strip()))["runs"]
    assert (len(run["results"]), run["invocations"][0]["executionSuccessful"]) == (results, True)


@pytest.mark.parametrize("arguments", ["absent.ptx", "'a.ptx", ""])
def test_check_fails_without_a_report(here, arguments):
    here.ptx(SAFE)
    assert (step(here, "check", arguments).returncode != 0, here.files()) == (True, ["a.ptx"])


def test_wheel_has_one_key(here):
    assert step(here, "identify").stdout == step(here, "identify").stdout != ""
