"""The property `global` on the command line: its conditions, `--require`, `--depends-on` and its repairs."""

import pytest

from cli.kernels import kernel

BLOCK = "mov.u32 %k, %ctaid.x;"
STORE = "st.global.u32 [%out], %k;"
WAIT = "griddepcontrol.wait;"
UPDATE = "ld.global.u32 %v, [%out]; add.u32 %v, %v, 1; st.global.u32 [%out], %v;"
FENCE = "fence.acq_rel.gpu;"

OWN_ROW = (BLOCK, "mad.wide.u32 %out, %k, 256, %out;")
OWNED = kernel("owned", *OWN_ROW, STORE)
ONE_ROW = kernel("one_row", BLOCK, STORE)
PITCHED = kernel("pitched", BLOCK, "mul.lo.s32 %at, %k, %n; mad.wide.s32 %out, %at, 4, %out;", STORE)


def locked(acquire: str, release: str) -> str:
    """Thread 0 of each block updates the first word under a lock in the second."""
    return kernel(
        "locked",
        "setp.ne.u32 %p, %t, 0;",
        "@%p bra done;",
        "ld.param.u64 %out, [out];",
        "take:",
        "atom.relaxed.gpu.global.cas.b32 %v, [%out+4], 0, 1;",
        "setp.ne.u32 %p, %v, 0;",
        "@%p bra take;",
        acquire,
        UPDATE,
        release,
        "atom.relaxed.gpu.global.exch.b32 %v, [%out+4], 0;",
        "done:",
    )


def only(outcome):
    (report,) = outcome.kernels()
    return report


def for_hopper(here, source):
    return here.write(here.read(here.ptx(source)).replace("sm_80", "sm_90"))


@pytest.mark.parametrize(
    ("source", "standing", "verdict", "status", "required_status"),
    [(OWNED, "proved", "proved", 0, 0), (PITCHED, "unproved", "proved", 0, 1), (ONE_ROW, "faulty", "faulty", 1, 1)],
    ids=["proved", "unproved", "faulty"],
)
def test_verdict_and_status(here, source, standing, verdict, status, required_status):
    path = here.ptx(source)
    done = here.check(path)
    assert (only(done)["properties"], only(done)["verdict"]) == ({"shared": "proved", "global": standing}, verdict)
    assert done.status == here.check(path, "--strict").status == status
    assert here.check(path, "--require", "global").status == required_status
    assert f"shared: proved, global: {standing}" in here.run("check", path, "--block", "64", "--verbose").out


def test_conditions_prove_when_assumed(here):
    path = here.ptx(PITCHED)
    conditions = only(here.check(path))["proved_if"]
    assert conditions
    done = here.check(path, "--require", "global", *(word for text in conditions for word in ("--assume", text)))
    assert (done.status, only(done).get("proved_if", [])) == (0, [])


@pytest.mark.parametrize(("pitch", "standing"), [(64, "proved"), (63, "faulty")])
def test_stated_pitch_decides(here, pitch, standing):
    assert only(here.check(here.ptx(PITCHED), "--param", f"n={pitch}"))["properties"]["global"] == standing


def test_one_block_has_no_race_between_blocks(here):
    assert here.check(here.ptx(ONE_ROW), "--grid", "1", "--require", "global").status == 0


@pytest.mark.parametrize("name", ["out", "param0"])
def test_dependence_needs_the_wait_first(here, name):
    late = for_hopper(here, kernel("late", *OWN_ROW, UPDATE, WAIT))
    assert here.check(late, "--require", "global").status == 0
    done = here.check(late, "--depends-on", name)
    assert (done.status, {finding["rule"] for finding in only(done)["findings"]}) == (1, {"dependent-launch"})
    early = for_hopper(here, kernel("early", *OWN_ROW, WAIT, UPDATE))
    assert here.check(early, "--depends-on", name, "--require", "global").status == 0


def test_dependence_on_an_unknown_name_is_refused(here):
    assert "missing" in here.check(for_hopper(here, OWNED), "--depends-on", "missing").refusal()


@pytest.mark.parametrize(("acquire", "release"), [(FENCE, ""), ("", FENCE), ("", "")])
def test_fix_adds_the_missing_fences(here, acquire, release):
    path = here.ptx(locked(acquire, release))
    assert only(here.check(path))["properties"]["global"] == "faulty"
    assert here.run("fix", path, "--block", "64", "-o", "out.ptx").status == 0
    added = [line.strip() for line in here.read("out.ptx").splitlines() if "added by" in line]
    assert len(added) == [acquire, release].count("")
    assert all(line.startswith(("fence.", "membar.")) for line in added)
    assert here.check("out.ptx", "--require", "global").status == 0


def test_fix_leaves_a_race_that_nothing_can_order(here):
    path = here.ptx(ONE_ROW)
    done = here.run("fix", path, "--block", "64")
    assert (done.status, done.out) == (1, here.read(path))


def test_no_condition_asks_for_a_distance_of_zero(here):
    source = kernel("planes", *OWN_ROW, STORE, "mad.wide.s32 %out, %n, 4, %out;", "st.global.u32 [%out], %t;")
    assert "n <= 0" not in only(here.check(here.ptx(source))).get("proved_if", [])
