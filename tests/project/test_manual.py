"""The transcripts in the manual are real. UPDATE_SNAPSHOTS=1 rewrites them; read the difference."""

import os
import re
import subprocess

import pytest

from harness import toolkit
from harness.paths import ROOT, SYNCPROVE


@pytest.mark.parametrize("name", ["README.md", "docs/getting-started.md", "docs/global-memory.md"])
def test_transcripts(name, tmp_path):
    toolkit.find("nvcc")
    env = os.environ | {"PATH": f"{SYNCPROVE.parent}:{os.environ['PATH']}"}

    def output_of(command):
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
        return done.stdout

    def replay(block):
        """A block that starts with a file's name in a comment is that file."""
        if named := re.match(r"(?://|#) (\S+\.\w+)\n", block[2]):
            (tmp_path / named[1]).write_text(block[2])
        if block[1] != "console":
            return block[0]
        commands = re.findall(r"^\$ (.*)", block[2], re.MULTILINE)
        return "```console\n" + "".join(f"$ {command}\n{output_of(command)}" for command in commands) + "```"

    page = (ROOT / name).read_text()
    replayed = re.sub(r"```(\w+)\n(.*?)```", replay, page, flags=re.DOTALL)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        (ROOT / name).write_text(page := replayed)
    assert "$ syncprove " in replayed
    assert page == replayed
