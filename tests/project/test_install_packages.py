"""scripts/install-packages.sh on made-up systems, whose PATH holds only stand-ins that log their calls."""

import shutil

import pytest

from harness import toolkit
from harness.paths import ROOT

DPKG_QUERY = 'case "$3" in present) echo "installed " ;; removed) echo "not-installed " ;; *) exit 1 ;; esac'
DEBIAN = {"dpkg-query": DPKG_QUERY, "apt-get": 'echo "apt-get $*"'}
ROOT_USER, PLAIN_USER, SUDO = {"id": "echo 0"}, {"id": "echo 1000"}, {"sudo": 'printf "sudo "; "$@"'}


@pytest.fixture
def install(tmp_path):
    def run(tools, *packages, status=0):
        for name in ("bash", "env"):
            (tmp_path / name).symlink_to(shutil.which(name))
        for name, body in tools.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        return toolkit.run([ROOT / "scripts" / "install-packages.sh", *packages], [status], {"PATH": str(tmp_path)})

    return run


def test_does_nothing_when_all_are_present(install):
    done = install(DEBIAN | PLAIN_USER, "present")
    assert done.stdout + done.stderr == ""


@pytest.mark.parametrize(("user", "prefix"), [(ROOT_USER, "apt-get"), (PLAIN_USER, "sudo apt-get")])
def test_installs_only_the_missing(install, user, prefix):
    update, installation = install(DEBIAN | SUDO | user, "present", "absent", "removed").stdout.splitlines()
    assert update.startswith(prefix) and update.endswith(" update")
    assert installation.startswith(prefix) and installation.endswith("--no-install-recommends absent removed")


def test_without_sudo_fails_and_gives_the_command(install):
    assert "apt-get install absent" in install(DEBIAN | PLAIN_USER, "present", "absent", status=1).stderr


def test_without_apt_goes_on_and_names_the_packages(install):
    message = install(ROOT_USER, "cmake", "libfmt-dev").stderr
    assert "no apt" in message and "cmake libfmt-dev" in message
