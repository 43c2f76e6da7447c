"""Runs nvcc and ptxas, and reports their absence in a way that lets a test skip."""

import functools
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from harness import cache
from harness.paths import ROOT

DEFAULT_ARCH = "sm_80"

_HANG_SECONDS = 600
_INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.+?)[">]', re.MULTILINE)

Command = Sequence[str | Path]


class Unavailable(Exception):
    """An optional tool is not installed. The test or benchmark that needs it is skipped."""


class CommandFailed(Exception):
    """A command ended with an unexpected status."""


def run(
    command: Command, accept: Collection[int] = (0,), env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs a command in the project's root. A failure shows the command, ready to paste, and its output."""
    done = subprocess.run(
        command, capture_output=True, text=True, cwd=ROOT, env=env, timeout=_HANG_SECONDS, check=False
    )
    if done.returncode not in accept:
        raise CommandFailed(f"{shlex.join(map(str, command))}\nexited {done.returncode}\n{done.stdout}{done.stderr}")
    return done


def find(tool: str) -> str:
    path = shutil.which(tool)
    if path is None:
        raise Unavailable(f"needs {tool}, from the CUDA toolkit, on PATH")
    return path


def path_without_cuda() -> str:
    folders = os.environ["PATH"].split(os.pathsep)
    # A distribution's nvcc sits beside the shell's own tools, which must stay.
    kept = [folder for folder in folders if not shutil.which("nvcc", path=folder) or shutil.which("bash", path=folder)]
    return os.pathsep.join(kept)


@functools.cache
def _nvcc_version() -> str:
    return run([find("nvcc"), "--version"]).stdout


def own_sources(source: Path) -> dict[Path, str]:
    """The text of a source and of every header of this project that it includes."""
    texts: dict[Path, str] = {}
    pending = [source]
    while pending:
        path = pending.pop().resolve()
        if path.is_file() and path not in texts:
            texts[path] = path.read_text()
            for header in _INCLUDE.findall(texts[path]):
                pending += [path.parent / header, ROOT / "include" / header]
    return texts


def compile_to_ptx(
    source: Path, flags: Sequence[str] = (), arch: str = DEFAULT_ARCH, library_version: str = ""
) -> Path:
    """Returns cached PTX with line information. `library_version` stands for headers outside the project."""
    command = [find("nvcc"), f"-arch={arch}", "-ptx", "-lineinfo", f"-I{ROOT / 'include'}", *flags, str(source)]
    inputs = [*command, _nvcc_version(), library_version, *own_sources(source).values()]
    return cache.file(f"{source.stem}.ptx", inputs, lambda out: run([*command, "-o", out]))


def ptxas_command(ptx: Path) -> Command:
    """The command that assembles a module for its own target and discards the result."""
    (target,) = re.findall(r"^\s*\.target\s+(sm_\w+)", ptx.read_text(), re.MULTILINE)
    return [find("ptxas"), f"-arch={target}", ptx, "-o", os.devnull]
