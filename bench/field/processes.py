"""Runs a command under a limit on CPU time, and measures the time of all its descendants."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from typing import NamedTuple

from harness import toolkit


class Finished(NamedTuple):
    status: int
    output: str
    errors: str
    cpu_seconds: float


def run(command: toolkit.Command, limit_seconds: int, env: Mapping[str, str] | None = None) -> Finished:
    """The limit holds for each process. Unlike RUSAGE_CHILDREN, wait4 is not confused by other threads' commands."""
    limited = ["sh", "-c", f'ulimit -c 0; ulimit -t {limit_seconds}; exec "$@"', "sh", *command]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(limited, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, env=env)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        return Finished(process.returncode, output.read(), errors.read(), usage.ru_utime + usage.ru_stime)
