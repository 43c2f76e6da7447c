"""Input as users really have it: harmless variations keep the verdict, and broken files are refused with a cause."""

import gzip
import re

import pytest

from cli.kernels import HEADER, PRIVATE, RACY, SAFE, UNKNOWN, kernel, module
from harness.paths import ROOT

BOTH = module(SAFE, RACY)
VERDICTS = {"safe": "proved", "racy": "faulty"}
VARIANTS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte-order-mark": lambda text: "\ufeff" + text,
    "trailing-nul": lambda text: text + "\0",
    "no-final-newline": lambda text: text.rstrip(),
    "non-ascii-comments": lambda text: text.replace(";\n", "; // größe 大小 🙂\n"),
    "code-in-comments": lambda text: text.replace("\tret;", "\t/* bar.sync 0; } */ ret; // bar.sync 0;"),
    "one-line": lambda text: text.replace("\n", " "),
    "a-line-for-each-operand": lambda text: text.replace(", ", ",\n"),
    "windows-and-nvrtc": lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\0",
}
each_variant = pytest.mark.parametrize("vary", VARIANTS.values(), ids=VARIANTS)


@each_variant
def test_a_variant_keeps_the_verdicts(here, vary):
    assert here.check(here.write(vary(BOTH))).verdicts() == VERDICTS


@each_variant
def test_opt_changes_only_the_barrier_in_a_variant(here, vary):
    text = vary(module(RACY, PRIVATE.replace("\n\n{", "\n.reqntid 64\n{")))
    here.run("opt", here.write(text), "--block", "64", "-o", "out.ptx")
    without_record = re.sub(r"(\r?\n\t// syncprove assumes: [^\r\n]*)+\r?\n", "", here.read("out.ptx"))
    assert without_record.count("/* syncprove: barrier removed */") == 1
    assert without_record.replace("/* syncprove: barrier removed */", "bar.sync 0;") == text
    assert "\r" not in text or not re.search(r"[^\r]\n", here.read("out.ptx"))


def test_a_comment_need_not_be_utf8(here):
    name = here.write(BOTH.replace(";\n", "; // größe\n").encode("latin-1"))
    assert here.check(name).verdicts() == VERDICTS
    assert "error[race]" in here.run("check", name, "--block", "64").out


def test_a_path_may_have_spaces_and_any_letters(here):
    name = here.write(BOTH, "größe 大小.ptx")
    assert {kernel["file"] for kernel in here.check(name).kernels()} == {name}


def test_a_dash_is_standard_input(here):
    assert here.check("-", feed=BOTH).verdicts() == VERDICTS


def test_without_line_information_the_report_shows_the_ptx(here):
    report = here.run("check", here.ptx(RACY), "--block", "64").out
    assert "st.shared.u32 [%own], %t;" in report
    assert "-lineinfo" in report


@pytest.mark.parametrize("state", ["present", "beside-the-ptx", "gone", "shortened"])
def test_moved_sources_keep_the_verdict_and_the_lines(here, state):
    source = (ROOT / "demo/missing_barrier.cu").read_text()
    recorded = "größe.cu"
    (here.folder / "moved").mkdir()
    if state != "gone":
        folder = "moved" if state == "beside-the-ptx" else "."
        here.write("\n" if state == "shortened" else source, f"{folder}/{recorded}")
    # Compilers write the bytes of a path past ASCII in octal.
    escaped = "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in recorded.encode())
    ptx = (ROOT / "demo/missing_barrier.ptx").read_text()
    name = here.write(re.sub(r'(\.file\s+1\s+)".*"', lambda match: f'{match[1]}"{escaped}"', ptx), "moved/a.ptx")
    (report,) = here.json("check", name, "--block", "128").kernels()
    assert report["verdict"] == "faulty"
    assert {(at["file"], at["line"]) for at in report["findings"][0]["locations"]} == {(recorded, 8), (recorded, 10)}
    text = here.run("check", name, "--block", "128").out
    assert (source.splitlines()[7].strip() in text) == (state in ("present", "beside-the-ptx"))


def test_an_unknown_instruction_leaves_only_its_kernel_unproved(here):
    outcome = here.check(here.ptx(SAFE, UNKNOWN, RACY))
    assert outcome.verdicts() == VERDICTS | {"unknown": "unproved"}
    assert "teleport" in outcome.kernels()[1]["unproved"][0]


def test_a_newer_isa_leaves_only_the_kernels_that_use_it_unproved(here):
    newer = here.write(module(PRIVATE).replace("8.0", "14.2").replace("sm_80", "sm_200a"), "newer.ptx")
    outcome = here.check(newer, here.write(BOTH))
    assert outcome.verdicts() == VERDICTS | {"private": "unproved"}
    assert "14.2" in outcome.kernels()[0]["unproved"][0]


BROKEN = {
    "empty": (b"", r"a\.ptx:1:1: .*empty"),
    "truncated": (BOTH[: BOTH.rindex("ld.shared")], r"a\.ptx:\d+:\d+: .*truncated"),
    "cubin": (b"\x7fELF\x02\x01\x01" + bytes(64), r"a\.ptx: .*binary"),
    "compressed": (gzip.compress(BOTH.encode(), mtime=0), r"a\.ptx:1:1: .*byte 0x1f"),
    "utf-16": (BOTH.encode("utf-16"), r"a\.ptx: .*UTF-16"),
    "bare-cr": (module(SAFE, "// hides the rest\n", RACY).replace("\n", "\r"), r"a\.ptx: .*bare CR"),
    "cuda-source": ("__global__ void k() {}\n", r"a\.ptx:1:1: .*not PTX"),
    "nul-inside": (HEADER + "\0" + SAFE, r"a\.ptx:4:1: .*byte 0x00"),
    "open-comment": (HEADER + "/* " + SAFE, r"a\.ptx:4:1: .*never closed"),
    "no-kernel": (HEADER, r"no kernel in a\.ptx"),
    "missing-semicolon": (module(kernel("k", "mov.u32 %v, 1")), r"a\.ptx:16:2: expected `;`"),
    "undeclared-register": (module(kernel("k", "mov.u32 %v, %nowhere;", "mov.u32 %none, 1;")), r"a\.ptx:1[56].*%no"),
    "undefined-label": (module(kernel("k", "bra nowhere;")), r"a\.ptx:15.*nowhere"),
}


@pytest.mark.parametrize(("content", "message"), BROKEN.values(), ids=BROKEN)
def test_broken_input_is_refused_with_the_place_and_cause(here, content, message):
    name = here.write(content)
    assert re.search(message, here.run("check", name).refusal())
    assert re.search(message, here.run("opt", name, "-o", "out.ptx").refusal())
    assert here.files() == [name]


@pytest.mark.parametrize(("path", "cause"), [("absent.ptx", "No such"), ("absent.cu", "No such")])
def test_one_unreadable_path_fails_the_run(here, path, cause):
    message = here.check(here.ptx(SAFE), path).refusal()
    assert path in message
    assert cause in message


@pytest.mark.parametrize(
    ("compiler", "cause"), [("false", "status 1"), ("true", "--dryrun"), ("./absent", "cannot run")]
)
def test_a_failing_compiler_is_refused(here, compiler, cause):
    assert cause in here.check(here.write("", "a.cu"), env={"CUDACXX": compiler}).refusal()
