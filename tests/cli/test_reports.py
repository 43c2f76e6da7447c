"""The reports as scripts and people read them. UPDATE_SNAPSHOTS=1 rewrites the snapshots; read the difference."""

import json
import os
from pathlib import Path

import pytest

from cli.kernels import BARRIER, DOUBLED, PRIVATE, RACY, SAFE, UNKNOWN, WITHIN_WARP, WRITE_OWN, module, pipeline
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
