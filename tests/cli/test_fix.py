"""What `fix` chooses, and what it says when it cannot."""

import pytest

from cli.kernels import BARRIER, MATCHED_ARMS, RACY, UNKNOWN, WRITE_OWN, kernel, module, pipeline, read_partner

COPY = "cp.async.ca.shared.global [%own], [%out], 4; cp.async.commit_group;"
LOOP, REPEAT = "mov.u32 %k, 0;\nnext:", "add.u32 %k, %k, 1; setp.lt.s32 %p, %k, %n;\n@%p bra next;"


def added(here, source):
    done = here.run("fix", here.ptx(source), "--block", "64", "-o", "out.ptx")
    assert (done.status, list(here.check("out.ptx").verdicts().values())) == (0, ["proved"])
    lines = [line.strip() for line in here.read("out.ptx").splitlines()]
    return [line.replace(" /* added by syncprove */", "") for line in lines if "added by" in line]


def test_warp_barrier_where_that_is_enough(here):
    (line,) = added(here, kernel("k", WRITE_OWN, read_partner(1)))
    assert line.startswith("bar.warp.sync")


def test_one_block_barrier_serves_both_kinds_of_conflict(here):
    (line,) = added(here, kernel("k", WRITE_OWN, read_partner(1), read_partner(32)))
    assert line.startswith(BARRIER)


def test_barrier_stays_outside_the_loop(here):
    added(here, kernel("k", WRITE_OWN, LOOP, read_partner(32), REPEAT))
    assert here.read("out.ptx").index(BARRIER) < here.read("out.ptx").index("next:")


def test_wait_is_tightened_no_more_than_needed(here):
    assert added(here, pipeline(4)) == []
    assert "cp.async.wait_group 1;" in here.read("out.ptx")


def test_added_wait_leaves_later_copies_in_flight(here):
    later = COPY.replace("]", "+1024]")
    (line,) = added(here, kernel("k", COPY, later, read_partner(0), "cp.async.wait_all;"))
    assert line.startswith("cp.async.wait_group 1;")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (kernel("k", "st.shared.u32 [%tile], %t;"), "in one instruction"),
        (UNKNOWN, "teleport"),
        (MATCHED_ARMS, "different barriers"),
        (
            kernel("k", "setp.lt.u32 %p, %t, 48;", "@!%p bra join;", WRITE_OWN, read_partner(32), "join:", BARRIER),
            "all the threads reach",
        ),
    ],
)
def test_says_why_it_cannot(here, source, cause):
    path = here.ptx(source)
    done = here.run("fix", path, "--block", "64")
    assert done.out == here.read(path)
    assert cause in next(line for line in done.err.splitlines() if "no added barrier" in line)


STORE = [
    "setp.ne.u32 %p, %t, 0;",
    "@%p bra done;",
    "cp.async.bulk.global.shared::cta.bulk_group [%out], [%tile], 256;",
    "cp.async.bulk.commit_group;",
]
AWAIT_STORE = "cp.async.bulk.wait_group.read 0;"


@pytest.mark.parametrize(
    ("steps", "wanted"),
    [
        ([WRITE_OWN, BARRIER, *STORE, AWAIT_STORE, "done:"], ["fence.proxy.async"]),
        ([WRITE_OWN, *STORE, AWAIT_STORE, "done:"], ["fence.proxy.async", BARRIER]),
        ([*STORE, "done:", BARRIER, WRITE_OWN], [AWAIT_STORE]),
    ],
)
def test_bulk_store_gets_its_fence_and_wait(here, steps, wanted):
    here.write(module(kernel("k", *steps)).replace("sm_80", "sm_90").replace(".align 4", ".align 128"))
    done = here.json("fix", "a.ptx", "--block", "64", "-o", "out.ptx")
    (report,) = done.kernels()
    assert (report["verdict"], len(report["edits"])) == ("proved", len(wanted))
    assert ("fence" in [edit["kind"] for edit in report["edits"]]) == wanted[0].startswith("fence")
    assert all(text in here.read("out.ptx") for text in wanted)


def test_check_shows_the_proved_fix(here):
    helps = [report["findings"][0]["help"] for report in here.check(here.ptx(RACY, pipeline(2))).kernels()]
    assert helps[0].startswith("add `__syncthreads();` before line")
    assert "from 2 to 1" in helps[1]
    assert all("then proved" in text for text in helps)
