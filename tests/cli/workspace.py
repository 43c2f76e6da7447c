"""Runs the command in a folder of its own, on bytes, with whatever exit status it gives."""

# The options go to subprocess.Popen, whose own are too many to spell out.
# ruff: noqa: ANN401

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cli.kernels import module
from harness.command import Json
from harness.paths import SYNCPROVE

_HANG_SECONDS = 600


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    def kernels(self) -> list[Json]:
        assert self.status in (0, 1), self.err
        kernels: list[Json] = json.loads(self.out)["kernels"]
        return kernels

    def ledger(self) -> tuple[list[Json], list[Json]]:
        """The kernels and what was not checked, whatever the status."""
        report = json.loads(self.out)
        return report["kernels"], report["unchecked"]

    def verdicts(self) -> dict[str, str]:
        return {kernel["name"]: kernel["verdict"] for kernel in self.kernels()}

    def refusal(self) -> str:
        """The message of a run that could not do its job, which must print nothing else."""
        assert (self.status, self.out) == (2, ""), self.err
        assert "syncprove: error: " in self.err
        return self.err


@dataclass(frozen=True)
class Workspace:
    folder: Path

    def write(self, content: str | bytes, name: str = "a.ptx") -> str:
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def ptx(self, *kernels: str) -> str:
        return self.write(module(*kernels))

    def read(self, name: str) -> str:
        return (self.folder / name).read_bytes().decode()

    def files(self) -> list[str]:
        return sorted(path.name for path in self.folder.iterdir())

    def start(self, *arguments: str, env: dict[str, str] | None = None, **options: Any) -> subprocess.Popen[bytes]:
        streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **(env or {})}
        return subprocess.Popen([SYNCPROVE, *arguments], cwd=self.folder, env=environment, **(streams | options))

    def run(self, *arguments: str, feed: str = "", **options: Any) -> Outcome:
        with self.start(*arguments, **options) as process:
            try:
                out, err = process.communicate(feed.encode(), timeout=_HANG_SECONDS)
            finally:
                process.kill()
        return Outcome(process.returncode, (out or b"").decode(errors="replace"), (err or b"").decode(errors="replace"))

    def json(self, command: str, *arguments: str, **options: Any) -> Outcome:
        return self.run(command, "--format", "json", *arguments, **options)

    def check(self, *arguments: str, **options: Any) -> Outcome:
        """With 64 threads, which is two warps."""
        return self.json("check", "--block", "64", *arguments, **options)
