"""`cmake --install` gives a syncprove that works away from the source tree."""

import json
import shutil
import subprocess

import pytest

from harness import toolkit
from harness.paths import BUILD, ROOT
from launches.recording import runtime_program


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    toolkit.run(["cmake", "--install", BUILD, "--prefix", folder])
    return folder


def run_installed(prefix, folder, *arguments):
    command = [prefix / "bin" / "syncprove", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_installed_command_finds_a_race(prefix, tmp_path):
    shutil.copy(ROOT / "demo" / "missing_barrier.ptx", tmp_path)
    done = run_installed(prefix, tmp_path, "check", "missing_barrier.ptx", "--block", "128", "--format", "json")
    assert done.returncode == 1, done.stderr
    (kernel,) = json.loads(done.stdout)["kernels"]
    assert {finding["rule"] for finding in kernel["findings"]} == {"race"}


def test_installed_command_has_the_rule_pages(prefix, tmp_path):
    done = run_installed(prefix, tmp_path, "rule", "race")
    assert done.returncode == 0, done.stderr
    assert "__syncthreads" in done.stdout


def test_installed_command_has_the_recorders(prefix, tmp_path):
    done = run_installed(prefix, tmp_path, "run", "--", runtime_program(), "fold96")
    assert done.returncode == 1, done.stderr
    assert (prefix / "libexec/syncprove/libsyncprove_cupti.so").exists()


def test_every_device_header_is_installed(prefix):
    def headers(root):
        return {path.relative_to(root) for path in (root / "include" / "syncprove").rglob("*") if path.is_file()}

    assert headers(prefix) == headers(ROOT)
