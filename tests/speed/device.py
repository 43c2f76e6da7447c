"""Runs `bench` and `tune` on the fake driver, whose device is the oracle."""

import json
from dataclasses import dataclass

from cli.workspace import Outcome, Workspace
from harness import toolkit
from harness.command import Json
from harness.paths import BUILD

_DRIVER = BUILD / "tests" / "speed" / "libcuda.so.1"
# The oracle runs PTX, so this assembler hands its input through.
_ASSEMBLER = '#!/bin/sh\ncp "$3" "$5"\n'


@dataclass(frozen=True)
class Device:
    here: Workspace

    def run(self, *arguments: str, **environment: str) -> Outcome:
        if not _DRIVER.exists():
            raise toolkit.Unavailable("needs the fake driver: build the target fake_cuda")
        assembler = self.here.folder / self.here.write(_ASSEMBLER, "assembler")
        assembler.chmod(0o755)
        setup = {"LD_LIBRARY_PATH": str(_DRIVER.parent), "FAKE_CUDA_LOG": self.here.write("", "driver.log")}
        tools = {"SYNCPROVE_PTXAS": str(assembler), "SYNCPROVE_NVDISASM": "true"}
        return self.here.run(*arguments, env=setup | tools | environment)

    def report(self, *arguments: str, status: int = 0, **environment: str) -> Json:
        """The JSON, with its variants by label."""
        outcome = self.run(arguments[0], "--format", "json", *arguments[1:], **environment)
        assert outcome.status == status, outcome.out + outcome.err + self.here.read("driver.log")
        report: Json = json.loads(outcome.out)
        return report | {"variants": {variant["label"]: variant for variant in report["variants"]}}

    def logged(self, kind: str) -> list[str]:
        """The last run's lines of one kind, `launch` or `fault`."""
        lines = self.here.read("driver.log").splitlines()
        return [line.removeprefix(f"{kind}: ") for line in lines if line.startswith(kind)]
