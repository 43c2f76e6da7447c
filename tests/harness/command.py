"""Runs the syncprove command and reads its JSON."""

import json
import subprocess
from pathlib import Path
from typing import Any

from harness import toolkit
from harness.paths import SYNCPROVE

Json = dict[str, Any]


def run(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    """Accepts both verdict statuses, so only a tool error or a crash raises."""
    return toolkit.run([SYNCPROVE, *arguments], accept=(0, 1))


def check(*arguments: str | Path) -> list[Json]:
    """The report of each kernel. Also holds the exit status to the verdicts."""
    done = run("check", *arguments, "--format", "json")
    kernels: list[Json] = json.loads(done.stdout)["kernels"]
    verdicts = {kernel["verdict"] for kernel in kernels}
    failing = {"faulty", "unproved"} if "--strict" in arguments else {"faulty"}
    if done.returncode != int(bool(verdicts & failing)):
        raise toolkit.CommandFailed(f"exit status {done.returncode} with the verdicts {sorted(verdicts)}")
    return kernels


def explain(*arguments: str | Path) -> list[Json]:
    kernels: list[Json] = json.loads(run("explain", *arguments, "--format", "json").stdout)["kernels"]
    return kernels


def describe(kernel: Json) -> str:
    """A kernel's verdict with its reasons, for a failing test to show."""
    lines = [f"{kernel['name'][:80]} is {kernel['verdict']}"]
    lines += [f"  unproved: {reason}" for reason in kernel["unproved"]]
    for finding in kernel["findings"]:
        places = ", ".join(f"line {at.get('line', '?')} (PTX {at['ptx_line']})" for at in finding["locations"])
        lines.append(f"  {finding['severity']}[{finding['rule']}] at {places}: {finding['message']}")
    return "\n".join(lines)
