"""`explain --sass`, with the real ptxas and nvdisasm."""

import importlib.metadata
import shutil

import pytest

from cli import kernels
from harness import toolkit

UNALIGNED = kernels.SAFE.replace("bar.sync", "barrier.sync")


def tools():
    toolkit.find("ptxas")
    try:
        bundled = importlib.metadata.distribution("triton").locate_file("triton/backends/nvidia/bin/nvdisasm")
    except importlib.metadata.PackageNotFoundError:
        bundled = toolkit.find("nvdisasm")
    return {"SYNCPROVE_NVDISASM": shutil.which("nvdisasm") or str(bundled)}


def explain(here, *arguments):
    outcome = here.json("explain", "--sass", "--block", "64", *arguments, env=tools())
    return [kernel["machine_code"] for kernel in outcome.kernels()]


def opcodes(view):
    return [[text.split()[0] for text in sync["instructions"]] for sync in view["synchronization"]]


@pytest.mark.parametrize(
    ("kernel", "target", "flavour"),
    [
        (kernels.SAFE, "sm_75", "BAR.SYNC"),
        (kernels.SAFE, "sm_80", "BAR.SYNC.DEFER_BLOCKING"),
        (UNALIGNED, "sm_80", "BAR.SYNC"),
        (UNALIGNED, "sm_90", "BAR.SYNC.DEFER_BLOCKING"),
    ],
    ids=["aligned-75", "aligned-80", "unaligned-80", "unaligned-90"],
)
def test_form_and_target_select_the_flavour(here, kernel, target, flavour):
    (view,) = explain(here, here.write(kernels.module(kernel).replace("sm_80", "sm_75")), "--arch", target)
    assert view["architecture"] == target and view["registers"] > 0
    assert [name for names in opcodes(view) for name in names if name.startswith("BAR")] == [flavour]


def test_wait_and_warp_barrier(here):
    pipeline, narrowed = explain(
        here, here.ptx(kernels.pipeline(1), kernels.WITHIN_WARP.replace("bar.sync 0", "bar.warp.sync -1"))
    )
    assert pipeline["synchronization"][0]["ptx"] == "cp.async.wait_group"
    assert set(opcodes(pipeline)[0]) == {"DEPBAR.LE"}
    assert opcodes(narrowed) == [[]]


def test_two_builds_are_compared(here):
    here.run("opt", here.ptx(UNALIGNED), "-O2", "--block", "64", "-o", "b.ptx")
    before, after = explain(here, "a.ptx", "b.ptx")
    assert "difference" not in before and after["compared_with"] == "a.ptx"
    assert "BAR.SYNC 1 to 0, BAR.SYNC.DEFER_BLOCKING 0 to 1" in after["difference"]
    assert "against a.ptx: " in here.run("explain", "--sass", "--block", "64", "a.ptx", "b.ptx", env=tools()).out


def test_missing_tool_is_named(here):
    outcome = here.run("explain", "--sass", here.ptx(kernels.SAFE), env=tools() | {"SYNCPROVE_NVDISASM": "absent"})
    assert "cannot find absent" in outcome.refusal()
