"""Colour and the progress line, which only a terminal gets."""

import os
import pty
import re
import select

import pytest

from cli.kernels import RACY, SAFE, module

HANG_SECONDS = 60
ERASE_LINE = b"\x1b[K"


@pytest.fixture
def terminal():
    screen, device = pty.openpty()
    yield screen, device
    os.close(screen)
    os.close(device)


def read_until(screen, text):
    shown = b""
    while text not in shown:
        assert select.select([screen], [], [], HANG_SECONDS)[0], shown
        shown += os.read(screen, 4096)
    return shown


def test_a_long_run_shows_progress_and_erases_it(here, terminal):
    screen, device = terminal
    # The run lasts for as long as its input is held back.
    with here.start("check", "-", "--block", "64", stderr=device) as process:
        shown = read_until(screen, b"[1/1] reading")
        report, _ = process.communicate(module(SAFE).encode())
    os.write(device, b"END")
    shown += read_until(screen, b"END")
    assert shown.endswith(ERASE_LINE + b"END")
    assert b"\n" not in shown
    assert b"1 proved" in report
    assert b"\x1b" not in report


@pytest.mark.parametrize(
    ("flags", "environment", "coloured"),
    [
        ([], {}, True),
        ([], {"NO_COLOR": "1"}, False),
        ([], {"TERM": "dumb"}, False),
        (["--color", "never"], {}, False),
        (["--color", "always"], {"NO_COLOR": "1"}, True),
    ],
    ids=str,
)
def test_colour_on_a_terminal(here, terminal, flags, environment, coloured):
    screen, device = terminal
    with here.start("check", here.ptx(RACY), "--block", "64", *flags, env=environment, stdout=device):
        assert (b"\x1b[" in read_until(screen, b"unproved")) == coloured


def test_colour_adds_nothing_to_the_words(here):
    plain, coloured = (here.run("check", here.ptx(RACY), "--block", "64", *flag) for flag in ([], ["--color=always"]))
    assert coloured.out != plain.out
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured.out) == plain.out
