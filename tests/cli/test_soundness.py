"""What makes a verdict something that one can read: its properties, its premises, and the dumps behind it."""

import re

import pytest

from cli.kernels import BARRIER, RACY, SAFE, UNKNOWN, WRITE_OWN, kernel
from harness.paths import ROOT

GLOBAL_RACE = kernel("global_race", "ld.param.u64 %out, [out];", "st.global.u32 [%out], %t;")
SCATTER = kernel("scatter", "ld.global.u32 %v, [%out];", "mad.wide.u32 %out, %v, 4, %out;", "st.global.u32 [%out], %t;")


@pytest.mark.parametrize(
    ("source", "shared", "global_", "status"),
    [
        (SAFE, "proved", "proved", 0),
        (SCATTER, "proved", "unproved", 0),
        (UNKNOWN, "unproved", "unproved", 0),
        (RACY, "faulty", "proved", 1),
        (GLOBAL_RACE, "proved", "faulty", 1),
    ],
)
def test_each_property_has_a_verdict(here, source, shared, global_, status):
    done = here.check(here.ptx(source))
    (report,) = done.kernels()
    assert (report["properties"], done.status) == ({"shared": shared, "global": global_}, status)


def test_requiring_the_global_property_fails_what_is_only_proved_for_shared_memory(here):
    assert here.check(here.ptx(SCATTER), "--strict").status == 0
    assert here.check(here.ptx(SCATTER), "--strict", "--require", "global").status == 1
    assert here.check(here.ptx(SAFE), "--strict", "--require", "global").status == 0


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        (["--dump", "ir"], "builtin.32 threadIdx.x"),
        (["--dump", "events"], "tile"),
        (["--dump", "queries"], "queries"),
        (["--stats"], "2 discharged"),
    ],
)
def test_dumps_go_to_standard_error_and_change_no_report(here, flags, text):
    plain, dumped = here.check(here.ptx(SAFE)), here.check("a.ptx", *flags)
    assert (dumped.out, text in dumped.err) == (plain.out, True)


def test_a_premise_is_printed_only_where_a_proof_used_it(here):
    shifted = kernel("shifted", "mad.lo.u32 %own, %n, 4, %own;", WRITE_OWN, BARRIER)
    fixed, moving = here.check(here.ptx(SAFE, shifted)).kernels()
    assert not any("stay in bounds" in text for text in fixed["assumptions"])
    assert any(re.match(r"accesses stay in bounds \(at line \d+", text) for text in moving["assumptions"])


def test_the_manual_lists_exactly_the_premises_that_the_code_has():
    table = re.search(r"kPremises\{(.*?)\};", (ROOT / "src/values/premises.h").read_text(), re.DOTALL)[1]
    section = (ROOT / "docs/proved.md").read_text().split("## Assumptions")[1].split("\n## ")[0]
    assert re.findall(r"^\| \*(.+?)\* \|", section, re.MULTILINE) == re.findall(r'"(.+)"', table)
