"""What users stored with the first release still means the same."""

import shutil
from pathlib import Path

import pytest

from cli.kernels import RACY, SAFE
from harness import toolkit
from speed.device import Device

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def project(here):
    shutil.copytree(RELEASED, here.folder, dirs_exist_ok=True)
    return here


def test_configuration_gives_the_same_launches_and_the_baseline_accepts_what_it_lists(project):
    toolkit.find("nvcc")
    project.write("#error excluded", "too_slow.cu")
    done = project.json("check", ".", "--strict")
    assert "note:" not in done.err, done.err
    # All four blocks of `mirror` write the same bytes, which the first release could not see.
    new = [
        (kernel["demangled"], "global memory" in finding["message"])
        for kernel in done.kernels()
        for finding in kernel["findings"]
        if "silenced" not in finding and not finding.get("advice")
    ]
    assert (done.status, set(new)) == (1, {("mirror<2, float>", True), ("mirror<4, int>", True)})
    assert project.json("check", ".", "--strict", "--grid", "1").status == 0
    found = {kernel["demangled"]: (kernel["target"], kernel["blocks"], kernel["verdict"]) for kernel in done.kernels()}
    two_shapes = [[64, 1, 1], [96, 1, 1]]
    assert found == {
        "mirror<2, float>": ("sm_86", [[64, 1, 1]], "faulty"),
        "mirror<4, int>": ("sm_86", [[128, 1, 1]], "faulty"),
        "scatter": ("sm_86", two_shapes, "unproved"),
        "shifted": ("sm_86", two_shapes, "proved"),
        "calls_out": ("sm_86", two_shapes, "unproved"),
    }


def test_baseline_is_written_again_byte_for_byte(project):
    toolkit.find("nvcc")
    assert project.run("check", ".", "--grid", "1", "--write-baseline", "again").status == 0
    assert project.read("again") == project.read("syncprove.baseline")


def test_launch_file(project):
    device = Device(project)
    report = device.report("bench", project.ptx(RACY, SAFE), "--no-config", "--launch", "launch.json")
    variant = report["variants"]["a.ptx"]
    assert (variant["kernel"], variant["grid"], variant["block"]) == ("safe", [2, 3, 1], [64, 1, 1])
