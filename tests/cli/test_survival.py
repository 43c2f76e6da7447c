"""A long run shows its results as it goes, outlives a kernel that fails, and leaves nothing behind if stopped."""

import os
import signal
import time
from pathlib import Path

import pytest

from cli.kernels import RACY, SAFE

HANG_SECONDS = 60


def wait_for(condition):
    deadline = time.monotonic() + HANG_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def allow_interrupts():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def script(here, commands):
    path = here.folder / here.write(f"#!/bin/sh\n{commands}\n", "nvcc")
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize(("form", "mark"), [("text", b"error[race]"), ("json", b'"verdict": "faulty"')])
def test_results_and_progress_come_before_the_end(here, form, mark):
    here.ptx(RACY, SAFE)
    os.mkfifo(here.folder / "gate")
    env = {"CUDACXX": script(here, "cat gate; exit 1")}
    arguments = (
        "check",
        "a.ptx",
        here.write("", "b.cu"),
        "--arch",
        "sm_80",
        "--block",
        "64",
        "--format",
        form,
        "-j",
        "1",
    )
    with here.start(*arguments, env=env) as process:
        try:
            assert any(mark in line for line in process.stdout)
            assert form == "json" or b"reading b.cu" in process.stderr.readline()
        finally:
            process.terminate()


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("command", ["check", "opt"])
def test_interrupt_leaves_no_child_and_no_file(here, tmp_path_factory, command, interrupt):
    scratch = tmp_path_factory.mktemp("scratch")
    stubborn = "trap '' INT TERM HUP; touch $TMPDIR/litter; sleep 600 & echo $$ $! > new; mv new started; wait"
    env = {"CUDACXX": script(here, stubborn), "TMPDIR": str(scratch)}
    with here.start(command, here.write("", "a.cu"), env=env, preexec_fn=allow_interrupts) as process:
        wait_for((here.folder / "started").exists)
        assert list(scratch.rglob("litter"))
        process.send_signal(interrupt)
        assert process.wait(HANG_SECONDS) == -interrupt
    assert list(scratch.iterdir()) == []
    assert [pid for pid in here.read("started").split() if Path("/proc", pid).exists()] == []


def test_task_that_is_killed_costs_only_itself(here):
    env = {"CUDACXX": script(here, "kill -KILL $PPID")}
    done = here.check(here.write("", "b.cu"), here.ptx(SAFE), env=env)
    (kernel,), (unchecked,) = done.ledger()
    assert (done.status, kernel["verdict"], "Killed" in unchecked["reason"]) == (2, "proved", True)
