"""The commands of `make demo`, and the checked-in PTX that they read."""

import os
import re

import pytest

from harness import command, ptx_text, toolkit
from harness.paths import ROOT, SYNCPROVE

DEMO = ROOT / "demo"
SOURCES = sorted(DEMO.glob("*.cu"))


def source_lines(kernel):
    findings = {(finding["rule"], at["line"]) for finding in kernel["findings"] for at in finding["locations"]}
    return kernel["verdict"], findings


def test_demo_shows_a_race_and_removes_a_barrier(tmp_path):
    done = toolkit.run([DEMO / "run.sh", SYNCPROVE, tmp_path], env=os.environ | {"PATH": toolkit.path_without_cuda()})
    for shown in ("race", "demo/missing_barrier.cu:", "tile[t] = in[k * 128 + t];", "sum += tile[127 - t];"):
        assert shown in done.stdout
    before, after = DEMO / "spare_barrier.ptx", tmp_path / "spare_barrier.opt.ptx"
    assert len(ptx_text.block_barrier_lines(before.read_text())) == 2
    assert len(ptx_text.block_barrier_lines(after.read_text())) == 1


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.name)
def test_ptx_names_only_its_source_and_by_a_relative_path(source):
    assert re.findall(r'\.file\s+\d+\s+"(.*?)"', source.with_suffix(".ptx").read_text()) == [f"demo/{source.name}"]


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.name)
def test_source_and_ptx_get_the_same_report(source):
    toolkit.find("nvcc")
    (from_source,) = command.check(source, "--block", "128")
    (from_ptx,) = command.check(source.with_suffix(".ptx"), "--block", "128")
    assert source_lines(from_source) == source_lines(from_ptx), "run scripts/regenerate-demo-ptx.sh"
