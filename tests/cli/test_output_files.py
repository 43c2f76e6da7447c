"""An output file appears whole or not at all, and the input comes to no harm."""

import os
import resource
import signal
from pathlib import Path

import pytest

from cli.kernels import PRIVATE, module

OPT = ("opt", "a.ptx", "--block", "64")


def fill_the_disk():
    """A limit on file size fails a write part of the way through, as a full disk does."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


@pytest.mark.parametrize("output", ["new.ptx", "old.ptx", "a.ptx"])
def test_a_full_disk_leaves_everything_as_it_was(here, output):
    here.ptx(PRIVATE)
    here.write("earlier", "old.ptx")
    assert f"cannot write {output}" in here.run(*OPT, "-o", output, preexec_fn=fill_the_disk).refusal()
    assert {name: here.read(name) for name in here.files()} == {"a.ptx": module(PRIVATE), "old.ptx": "earlier"}


@pytest.mark.parametrize("command", ["check", "opt"])
def test_a_full_standard_output_is_a_failure(here, command):
    with Path("/dev/full").open("wb") as full:
        assert "No space left" in here.run(command, here.ptx(PRIVATE), stdout=full).refusal()


def test_a_closed_pipe_ends_the_run_quietly(here):
    reader, writer = os.pipe()
    os.close(reader)
    outcome = here.run("check", here.ptx(PRIVATE), stdout=writer)
    os.close(writer)
    assert (outcome.status, outcome.err) == (-signal.SIGPIPE, "")


def allow_interrupts():
    """A test run in the background inherits an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_before_the_write_keeps_the_old_output(here, interrupt):
    os.mkfifo(here.folder / "a.ptx")
    here.write("earlier", "out.ptx")
    # Opening the pipe returns once the command has opened it too.
    with here.start(*OPT, "-o", "out.ptx", preexec_fn=allow_interrupts) as process, (here.folder / "a.ptx").open("w"):
        process.send_signal(interrupt)
        assert process.wait() == -interrupt
    assert (here.files(), here.read("out.ptx")) == (["a.ptx", "out.ptx"], "earlier")


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_during_the_write_leaves_a_whole_file(here, interrupt):
    before = module(PRIVATE, f"// {'padding ' * 2_000_000}\n")
    here.write(before)
    after = here.run(*OPT).out
    with here.start(*OPT, "-o", "a.ptx", preexec_fn=allow_interrupts) as process:
        while process.poll() is None and here.files() == ["a.ptx"]:
            pass
        process.send_signal(interrupt)
    is_whole = here.read("a.ptx") in (before, after)
    assert is_whole
    assert here.files() == ["a.ptx"]


def test_replacing_a_file_keeps_its_mode_and_follows_a_link(here):
    target = here.folder / here.ptx(PRIVATE)
    target.chmod(0o640)
    (here.folder / "link.ptx").symlink_to(target)
    assert here.run(*OPT, "-o", "link.ptx").status == 0
    assert "barrier removed" in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o640
    assert (here.folder / "link.ptx").is_symlink()


@pytest.mark.parametrize(("command", "name"), [("check", "a.ptx"), ("explain", "a.ptx"), ("opt", "a.cu")])
def test_only_ptx_may_replace_ptx(here, command, name):
    here.write(module(PRIVATE), name)
    assert "overwrite the input" in here.run(command, name, "-o", f"./{name}").refusal()
    assert here.read(name) == module(PRIVATE)


def test_a_missing_folder_is_named(here):
    here.ptx(PRIVATE)
    assert "absent/out.ptx" in here.run(*OPT, "-o", "absent/out.ptx").refusal()
