"""The picture of roles and rings that `explain` draws."""

import re

import pytest

from cli.kernels import BARRIER, SAFE, kernel, module
from harness import command, toolkit
from harness.paths import ROOT

CASES = ROOT / "tests/cases/roles"


def explain_case(file, name, *flags):
    ptx = toolkit.compile_to_ptx(CASES / file, [], "sm_90a")
    return ptx, "--block", "64", "--kernel", f"^{name}$", *flags


def threads(runs):
    return [(run["rank"], run["first"], run["last"]) for run in runs]


def test_the_text_is_that_of_the_manual():
    manual = (ROOT / "docs/hopper.md").read_text()
    picture = manual[manual.index("  role A") :].split("```")[0]
    assert picture in command.run("explain", *explain_case("rings.cu", "bulk_ring")).stdout


def test_the_json_gives_each_action_at_the_call_of_its_helper():
    (report,) = command.explain(*explain_case("rings.cu", "bulk_ring"))
    producer, consumer = report["roles"]
    source = (CASES / "rings.cu").read_text().splitlines()
    steps = [(step["kind"], step.get("ring"), source[step["locations"][0]["line"] - 1]) for step in consumer["actions"]]
    assert [(kind, ring, line.split()[0][:4]) for kind, ring, line in steps] == [
        ("wait", 0, "wait"),
        ("read", None, "out["),
        ("arrive", 1, "arri"),
    ]
    copy = producer["actions"][-1]
    assert (copy["kind"], copy["variable"], copy["ring"], threads(copy["threads"])) == (
        "bulk-load",
        "ring",
        0,
        [(0, 0, 0)],
    )
    assert (consumer["name"], threads(consumer["threads"]), report["roles_partial"]) == ("B", [(0, 32, 63)], False)
    full = {"kind": "mbarrier", "variable": "full", "slots": [0, 8, 16], "count": 1, "bytes": 128}
    assert report["rings"][0] == full | {"arriving": ["A"], "waiting": ["B"]}


def test_a_deadlock_shows_the_bytes_that_are_expected():
    (report,) = command.explain(*explain_case("mbarriers.cu", "expects_too_many_bytes"))
    assert (report["verdict"], report["roles_partial"], report["rings"][0]["bytes"]) == ("faulty", True, 512)


def test_the_blocks_of_a_cluster_share_a_role():
    (report,) = command.explain(*explain_case("clusters.cu", "leaves_while_it_is_read", "--cluster", "2"))
    (role,) = report["roles"]
    assert threads(role["threads"]) == [(0, 0, 63), (1, 0, 63)]
    assert [action["kind"] for action in role["actions"] if action["reaches_peers"]] == ["read"]
    assert [ring["kind"] for ring in report["rings"]] == ["cluster"]


def test_named_barriers_that_one_instruction_serves_are_one_ring(here):
    turns = kernel(
        "turns", "mov.u32 %k, 1;", "next:", "setp.lt.u32 %p, %t, 32;", "@%p bar.arrive %k, 64;",
        "@!%p bar.sync %k, 64;", "add.u32 %k, %k, 1; setp.le.u32 %p, %k, 2; @%p bra next;",
    )  # fmt: skip
    text = here.run("explain", here.ptx(turns), "--block", "64").out
    assert "A, B --> [1][2] --> B   barriers 1, 2: a phase takes 64 threads" in text
    assert "a.ptx:" in next(line for line in text.splitlines() if "arrives at barriers 1, 2" in line)


@pytest.mark.parametrize(("first", "total", "words"), [("32", 48, "48 bytes"), ("%n", None, "known at run time")])
def test_the_bytes_of_a_phase_add_up(here, first, total, words):
    counting = [
        f"@%p mbarrier.{step}.shared.b64 [%tile], {size};"
        for step in ("expect_tx", "complete_tx")
        for size in (first, 16)
    ]
    source = kernel(
        "counts", "setp.eq.u32 %p, %t, 0;", "@%p mbarrier.init.shared.b64 [%tile], 1;", BARRIER, *counting,
        "@%p mbarrier.arrive.shared.b64 _, [%tile];",
    )  # fmt: skip
    path = here.write(module(source).replace("sm_80", "sm_90"))
    (report,) = here.json("explain", path, "--block", "64").kernels()
    assert [ring["bytes"] for ring in report["rings"]] == [total]
    assert words in here.run("explain", path, "--block", "64").out


def test_a_kernel_with_only_block_barriers_has_no_picture(here):
    (report,) = here.json("explain", here.ptx(SAFE), "--block", "64").kernels()
    assert not report.keys() & {"roles", "rings"}


def test_rings_of_unlike_lengths_do_not_multiply_their_states():
    ptx = toolkit.compile_to_ptx(CASES / "rotations.cu", [], "sm_90a")
    done = command.run("check", ptx, "--block", "96", "--kernel", "^three_rings$", "--stats", "--no-cache")
    assert "shared: proved" in done.stdout
    # Place by place, there would be 210 states of some 30 events each.
    assert int(re.search(r"events: (\d+)", done.stdout + done.stderr)[1]) < 2000
