"""The reports as scripts and people read them. UPDATE_SNAPSHOTS=1 rewrites the snapshots; read the difference."""

import json
import os
from pathlib import Path

import pytest

from cli.kernels import (
    BARRIER,
    DOUBLED,
    PRIVATE,
    RACY,
    SAFE,
    UNKNOWN,
    WITHIN_WARP,
    WRITE_OWN,
    kernel,
    module,
    pipeline,
    read_partner,
)
from cli.workspace import Workspace
from harness.paths import ROOT


def assert_snapshot(name, text):
    path = Path(__file__).parent / "snapshots" / name
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


def line_of(text, statement):
    return text[: text.index(statement)].count("\n") + 1


def test_the_text_of_a_race():
    outcome = Workspace(ROOT).run("check", "demo/missing_barrier.ptx", "--block", "128")
    assert (outcome.status, outcome.err) == (1, "")
    assert_snapshot("race.txt", outcome.out)


def test_the_text_of_a_timeline(here):
    outcome = here.run("explain", here.ptx(pipeline(0)), "--block", "64")
    assert (outcome.status, outcome.err) == (0, "")
    assert_snapshot("timeline.txt", outcome.out)


def test_the_summary_counts_each_verdict(here):
    summary = here.run("check", here.ptx(SAFE, PRIVATE, RACY, UNKNOWN), "--block", "64").out.splitlines()[-1]
    assert "4 kernels: 2 proved, 1 faulty, 1 unproved" in summary


def test_the_json_of_a_race(here):
    document = json.loads(here.check(here.ptx(RACY)).out)
    (report,) = document["kernels"]
    (finding,) = report["findings"]
    expected = {"name": "racy", "file": "a.ptx", "block": [64, 1, 1], "verdict": "faulty", "unproved": []}
    assert document["schema"] == 1
    assert {field: report[field] for field in expected} == expected
    assert "64x1x1" in report["assumptions"][0]
    assert (finding["rule"], finding["severity"], finding["variable"]) == ("race", "error", "tile")
    lines = [line_of(module(RACY), statement) for statement in (WRITE_OWN, "ld.shared")]
    assert sorted(at["ptx_line"] for at in finding["locations"]) == lines
    assert not any(at.keys() & {"file", "line"} for at in finding["locations"])
    first, second = finding["witness"]["threads"]
    assert first ^ second == 32


def test_a_location_is_the_innermost_line_with_its_inline_stack(here):
    inlined = ".loc 1 20 3\n.loc 2 5 1, function_name $L__put, inlined_at 1 20 3\n"
    source = RACY.replace(WRITE_OWN, f"{inlined}{WRITE_OWN}\n.loc 1 21 3")
    (report,) = here.check(here.ptx(source, '.file 1 "a.cu"\n.file 2 "put.h"\n')).kernels()
    stacks = {
        (at["file"], at["line"]): [(call["file"], call["line"]) for call in at["inlined_at"]]
        for at in report["findings"][0]["locations"]
    }
    assert stacks == {("put.h", 5): [("a.cu", 20)], ("a.cu", 21): []}


def test_the_json_of_explain_gives_each_barriers_status(here):
    reports = here.json("explain", here.ptx(SAFE, PRIVATE, WITHIN_WARP), "--block", "64").kernels()
    barriers = [barrier for report in reports for barrier in report["synchronization"]]
    assert [barrier["status"] for barrier in barriers] == ["needed", "redundant", "narrowable"]
    assert barriers[0]["location"]["ptx_line"] == line_of(module(SAFE), BARRIER)
    assert len(barriers[0]["accesses"]) == 2


def test_the_json_of_explain_gives_the_loosest_count_and_the_stages(here):
    (report,) = here.json("explain", here.ptx(pipeline(0)), "--block", "64").kernels()
    wait = next(entry for entry in report["synchronization"] if entry["kind"] == "wait")
    assert (wait["status"], wait["count"], wait["loosest_count"]) == ("too-strict", 0, 1)
    assert report["timeline"]["stages"] == 3
    assert [here.check(here.ptx(pipeline(count))).verdicts()["pipeline"] for count in (1, 2)] == ["proved", "faulty"]


def test_the_json_of_opt_gives_each_edit_and_its_reason(here):
    reports = here.json("opt", here.ptx(SAFE, DOUBLED, WITHIN_WARP), "--block", "64", "-o", "out.ptx").kernels()
    assert [[edit["action"] for edit in report["edits"]] for report in reports] == [[], ["removed"], ["narrowed"]]
    assert all(edit["reason"] for report in reports for edit in report["edits"])


PAGES = sorted((ROOT / "docs/rules").glob("*.md"))


def test_rule_lists_the_pages_of_the_manual(here):
    assert [line.split()[0] for line in here.run("rule").out.splitlines()] == [page.stem for page in PAGES]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_rule_shows_a_page(here, page):
    assert here.run("rule", page.stem).out == page.read_text(encoding="utf-8")


def test_an_unknown_rule_is_refused_with_the_known_ones(here):
    assert "divergent-barrier" in here.run("rule", "races").refusal()


def instantiation(number, *statements):
    return kernel(f"_Z1kILi{number}EEvPfi", *statements)


STUB = kernel("stub", "trap;")


@pytest.mark.parametrize("has_source", [True, False])
def test_many_kernels_give_each_finding_once_and_count_the_rest(here, has_source):
    here.write("write();\nread();\n", "a.cu")
    write, read = (f".loc 1 {line} 1\n" if has_source else "" for line in (1, 2))
    racy = [instantiation(n, write + WRITE_OWN, read + read_partner(32)) for n in range(30)]
    unknown = [UNKNOWN.replace("unknown", f"_Z1uILi{n}EEvPfi") for n in range(30)]
    safe = [SAFE.replace("safe", f"quiet{n}") for n in range(30)]
    arguments = ("check", here.ptx(*racy, *unknown, *safe, STUB, '.file 1 "a.cu"\n'), "--block", "64")
    text = here.run(*arguments).out
    assert (text.count("error[race]"), text.count("teleport"), "quiet" in text) == (1, 1, False)
    assert "what is said of `k<0>` also holds for `k<1>`, `k<2>`, `k<3>`, and 26 more" in text
    assert text.endswith("91 kernels: 30 proved, 30 faulty, 30 unproved, 1 stub that only traps\n")
    assert len(text.splitlines()) < 35
    assert "shared: proved, global: proved      quiet29" in here.run(*arguments, "--verbose").out


def test_only_a_kernel_that_does_nothing_but_trap_passes_strict(here):
    done = here.check(here.ptx(STUB, SAFE), "--strict")
    assert (done.status, [kernel.get("stub") for kernel in done.kernels()]) == (0, [True, None])
    wrong_shape = kernel("k", "mov.u32 %v, %ntid.x; setp.ne.u32 %p, %v, 32; @%p trap;", WRITE_OWN)
    assert here.check(here.ptx(wrong_shape), "--strict").status == 1


@pytest.mark.parametrize(
    ("name", "file", "barrier"),
    [
        ("k", "a.py", "`tl.debug_barrier()`"),
        ("_ZN8__main__1kB2v1Ev", "a.py", "`cuda.syncthreads()`"),
        ("kernel_cutlass_k", "a.py", "`cute.arch.sync_threads()`"),
        ("k", "a.cu", "`__syncthreads();`"),
    ],
)
def test_help_is_in_the_language_of_the_source(here, name, file, barrier):
    racy = kernel(name, ".loc 1 1 1", WRITE_OWN, ".loc 1 2 1", read_partner(32))
    (report,) = here.check(here.ptx(racy, f'.file 1 "{file}"\n')).kernels()
    assert barrier in report["findings"][0]["help"]


WIDE_AND_NARROW = {
    "two-reads": [WRITE_OWN, read_partner(1), "add.u64 %out, %out, 512;", read_partner(32)],
    "by-an-argument": [WRITE_OWN, "setp.gt.s32 %p, %n, 2; selp.u32 %k, 32, 1, %p;", read_partner("%k")],
}


@pytest.mark.parametrize("statements", WIDE_AND_NARROW.values(), ids=WIDE_AND_NARROW)
def test_witness_shows_two_warps_before_two_lanes(here, statements):
    (report,) = here.check(here.ptx(kernel("k", *statements))).kernels()
    first, second = report["findings"][0]["witness"]["threads"]
    assert first // 32 != second // 32


@pytest.mark.parametrize(
    ("use", "is_named"), [("mad.wide.s32 %out, %n, 4, %out;", False), ("setp.lt.s32 %p, %n, 2; @%p ret;", True)]
)
def test_witness_names_only_the_arguments_that_matter(here, use, is_named):
    text = here.run(
        "check", here.ptx(kernel("k", use, WRITE_OWN, read_partner(32).replace("; ", ";\n"))), "--block", "64"
    ).out
    assert ("threads with param1 = " in text) == is_named
