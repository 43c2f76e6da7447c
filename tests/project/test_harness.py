"""The file-test reader and the PTX mutator. If they were lenient, the tests built on them would pass for nothing."""

from pathlib import Path

import pytest

from harness import marks, ptx_text
from harness.case_file import FindingMark, MalformedCase, StatusMark, read_cases

TWO_KERNELS = """\
// block: 128

__device__ void helper() { store(); }  // <- error race|async-hazard
// verdict: faulty
extern "C" __global__ void __launch_bounds__(128) first() {
#ifdef FIXED
  asm("}");
#endif
}

// block: 32,4 32,8
__global__ void second() { __syncthreads(); }  // <- needed
"""
RACE_ON_LINE_3 = FindingMark(3, frozenset({"error"}), frozenset({"race"}))


def read(tmp_path, text):
    (tmp_path / "case.cu").write_text(text)
    return read_cases(tmp_path / "case.cu")


def finding(location, severity="error", rule="race"):
    return {"rule": rule, "severity": severity, "locations": [location]}


def test_expectations_belong_to_the_next_kernel(tmp_path):
    first, second = read(tmp_path, TWO_KERNELS)
    assert (first.kernel, first.verdicts(), first.has_fixed_twin) == ("first", ["faulty"], True)
    assert (second.kernel, second.verdicts(), second.has_fixed_twin) == ("second", ["proved"], False)
    assert first.flags()[2:] == ["--block", "128"]
    assert second.flags()[2:] == ["--block", "32,4", "--block", "32,8"]
    assert first.finding_marks == [FindingMark(3, frozenset({"error"}), frozenset({"race", "async-hazard"}))]
    assert (second.finding_marks, second.status_marks) == ([], [StatusMark(12, "needed")])


@pytest.mark.parametrize(
    "text",
    [
        "// verdcit: faulty\n__global__ void k() {}\n",
        "// block: 1\n// block: 2\n__global__ void k() {}\n",
        "__global__ void k() {}  // <- eror race\n",
        "__global__ void k() {}\n// verdict: faulty\n",
        "// block: 128\n",
    ],
)
def test_unreadable_expectations_are_refused(tmp_path, text):
    with pytest.raises(MalformedCase):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("findings", "mismatches"),
    [
        ([finding({"file": "/a/k.cu", "line": 3})], 0),
        ([finding({"file": "library.h", "line": 9, "inlined_at": [{"file": "k.cu", "line": 3}]})], 0),
        ([finding({"file": "k.cu", "line": 3}), finding({"file": "k.cu", "line": 4}, "note")], 0),
        ([], 1),
        ([finding({"file": "k.cu", "line": 3}), finding({"file": "k.cu", "line": 4})], 1),
        ([finding({"file": "library.h", "line": 3})], 2),
        ([finding({"file": "k.cu", "line": 3}, "warning")], 2),
        ([finding({"file": "k.cu", "line": 3}, rule="deadlock")], 2),
    ],
)
def test_findings_and_marks_must_match_both_ways(findings, mismatches):
    assert len(marks.finding_mismatches(Path("k.cu"), [RACE_ON_LINE_3], findings)) == mismatches


@pytest.mark.parametrize(
    ("line", "weakened"),
    [
        ("\tbar.sync \t0;", "\t"),
        ("@!%p1 barrier.cta.sync.aligned 0; ret;", " ret;"),
        ("bar.warp.sync -1;", ""),
        ("cp.async.wait_group \t2;", "cp.async.wait_group 3;"),
        ("cp.async.wait_all;", "cp.async.commit_group; cp.async.wait_group 1;"),
    ],
)
def test_weakening_changes_one_line(line, weakened):
    assert ptx_text.weaken(f"bar.sync 0;\n{line}\nbar.sync 0;\n", 2) == f"bar.sync 0;\n{weakened}\nbar.sync 0;\n"


def test_weakening_a_line_without_synchronization_is_refused():
    with pytest.raises(ValueError, match="line 1"):
        ptx_text.weaken("ret;\n", 1)
