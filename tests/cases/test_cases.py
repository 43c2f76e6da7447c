"""Runs every kernel in this folder through the real command. README.md describes the format."""

import json
from pathlib import Path

import pytest

from harness import command, marks, ptx_text, toolkit
from harness.case_file import OPT_LABELS, read_cases

FOLDER = Path(__file__).parent
CASES = [case for path in sorted([*FOLDER.rglob("*.cu"), *FOLDER.rglob("*.ptx")]) for case in read_cases(path)]


def for_each_case(applies=lambda _: True):
    cases = [case for case in CASES if applies(case)]
    return pytest.mark.parametrize("case", cases, ids=lambda case: f"{case.path.relative_to(FOLDER)}:{case.kernel}")


def assert_verdict(kernels, verdicts):
    assert kernels
    for kernel in kernels:
        assert kernel["verdict"] in verdicts, command.describe(kernel)


def assert_properties(kernels, shared, global_):
    assert kernels
    for kernel in kernels:
        assert kernel["properties"]["shared"] in shared, command.describe(kernel)
        assert kernel["properties"]["global"] in global_, command.describe(kernel)


def assert_mended(case, kernels, verdicts):
    assert_verdict(kernels, verdicts)
    if "global" in case.labels:
        assert_properties(kernels, verdicts, {"proved"})


def body_of(case, ptx):
    bodies = ptx_text.kernel_bodies(ptx.read_text())
    mangled = f"{len(case.kernel)}{case.kernel}"
    (body,) = [bodies[case.kernel]] if case.kernel in bodies else [bodies[name] for name in bodies if mangled in name]
    return body


def optimize(case, out, *extra_flags):
    """Returns the kernel's new body, once the output has kept its verdict and its barrier reductions."""
    flags = [*case.flags(), *extra_flags]
    command.run("opt", case.ptx(), *flags, "-o", out)
    assert_verdict(command.check(out, *flags), case.verdicts())
    body = body_of(case, out)
    assert body.count("bar.red") == body_of(case, case.ptx()).count("bar.red")
    return body


@for_each_case()
def test_check(case):
    kernels = command.check(case.ptx(), *case.flags())
    if "global" in case.labels:
        assert_properties(kernels, case.verdicts(), case.verdicts("global"))
    else:
        assert_verdict(kernels, case.verdicts())
    findings = [finding for kernel in kernels for finding in kernel["findings"]]
    report = "\n".join(map(command.describe, kernels))
    if not {"faulty", "unproved"} <= set(case.verdicts("global")):
        assert marks.finding_mismatches(case.path, case.finding_marks, findings) == [], report
    if "proved-if" in case.labels:
        assert {" && ".join(kernel.get("proved_if", [])) or "none" for kernel in kernels} == {case.labels["proved-if"]}
    if "mentions" in case.labels:
        assert case.labels["mentions"] in json.dumps(kernels, ensure_ascii=False)


@for_each_case(lambda case: case.labels.get("proved-if", "none") != "none")
def test_conditions(case):
    kernels = command.check(case.ptx(), *case.flags(), "--assume", case.labels["proved-if"])
    assert_mended(case, kernels, {"proved"})


@for_each_case(lambda case: case.has_fixed_twin)
def test_fixed_twin(case):
    assert_mended(case, command.check(case.ptx("-DFIXED"), *case.flags()), case.verdicts("fixed-verdict"))


@for_each_case(lambda case: "after-fix" in case.labels)
def test_fix(case, tmp_path):
    out = tmp_path / "out.ptx"
    done = command.run("fix", case.ptx(), *case.flags(), "-o", out)
    if case.labels["after-fix"] == "unchanged":
        assert out.read_bytes() == case.ptx().read_bytes()
        assert "no added barrier or wait" in done.stdout
    else:
        assert done.returncode == 0
        assert_mended(case, command.check(out, *case.flags()), {"proved"})
        toolkit.run(toolkit.ptxas_command(out))


@for_each_case(lambda case: case.status_marks)
def test_explain(case):
    entries = [entry for kernel in command.explain(case.ptx(), *case.flags()) for entry in kernel["synchronization"]]
    assert marks.status_mismatches(case.path, case.status_marks, entries) == []


@for_each_case(lambda case: case.labels.keys() & OPT_LABELS)
def test_opt(case, tmp_path):
    out = tmp_path / "out.ptx"
    body = optimize(case, out)
    left = {
        "barriers-after": len(ptx_text.block_barrier_lines(body)),
        "warp-barriers-after": body.count("bar.warp.sync"),
        "waits-after": " ".join(map(str, ptx_text.wait_counts(body))),
    }
    if "barriers-after-noalias" in case.labels:
        noalias_body = optimize(case, tmp_path / "noalias.ptx", "--assume-noalias")
        left["barriers-after-noalias"] = len(ptx_text.block_barrier_lines(noalias_body))
    expected = {label: value for label, value in case.labels.items() if label in OPT_LABELS}
    assert {label: str(left[label]) for label in expected} == expected
    for output in tmp_path.glob("*.ptx"):
        toolkit.run(toolkit.ptxas_command(output))
