"""What each flag does to the verdict and the exit status."""

import re

import pytest

from cli.kernels import (
    MATCHED_ARMS,
    RACY,
    SAFE,
    SHIFTED,
    UNKNOWN,
    WRITE_OWN,
    kernel,
    pipeline,
    read_partner,
)


@pytest.mark.parametrize("command", ["check", "explain", "opt"])
@pytest.mark.parametrize(("source", "statuses"), [(SAFE, [0, 0]), (UNKNOWN, [0, 1]), (RACY, [1, 1])], ids=range(3))
def test_the_exit_status_with_and_without_strict(here, command, source, statuses):
    name = here.ptx(source)
    assert [here.run(command, name, "--block", "64", *strict).status for strict in ([], ["--strict"])] == statuses


@pytest.mark.parametrize(
    ("flags", "verdict"),
    [
        ([], "faulty"),
        (["--param", "1=0"], "proved"),
        (["--param", "1=1"], "faulty"),
        (["--param", "1+0=0x40"], "proved"),
        (["--assume", "param1 >= 64"], "proved"),
        (["--assume", "param1 >= 63"], "faulty"),
        (["--assume", "param1 >= blockDim.x"], "proved"),
        (["--assume", "param1 % 64 == 0"], "proved"),
        (["--assume", "param1 % 32 == 0"], "faulty"),
        (["--assume", "pow2(param1)", "--assume", "param1 > 32 && param1 <= 1024"], "proved"),
        (["--assume", "pow2(param1) && param1 > 16"], "faulty"),
        (["--assume", "param1 == 64 * gridDim.x", "--grid", "2"], "proved"),
        (["--assume", "param1 > 5 && param1 < 3"], "unproved"),
    ],
    ids=str,
)
def test_preconditions_decide_the_verdict(here, flags, verdict):
    assert here.check(here.ptx(SHIFTED), *flags).verdicts() == {"shifted": verdict}


def test_a_precondition_is_printed_and_bounds_the_witness(here):
    (report,) = here.check(here.ptx(SHIFTED), "--assume", "param1 >= 63").kernels()
    assert any("param1 >= 63" in assumption for assumption in report["assumptions"])
    assert [each["value"] for each in report["findings"][0]["witness"]["parameters"] if each["index"] == 1] == [63]


def test_the_suggested_precondition_proves_the_kernel(here):
    name = here.ptx(SHIFTED)
    (suggestion,) = set(re.findall(r"--assume '(.*?)'", here.check(name).out))
    assert here.check(name, "--assume", suggestion).verdicts() == {"shifted": "proved"}


def test_a_parameter_goes_by_its_name_in_the_source(here):
    here.write("__global__ void shifted(int* out, int distance) {\n", "a.cu")
    name = here.ptx(SHIFTED.replace("{\n", "{\n.loc 1 1 0\n"), '.file 1 "a.cu"\n')
    assert here.check(name, "--param", "distance=0").verdicts() == {"shifted": "proved"}


def test_allow_turns_a_warning_into_an_assumption(here):
    name = here.ptx(MATCHED_ARMS)
    (warned,) = here.check(name).kernels()
    (allowed,) = here.check(name, "--allow", "divergent-barrier").kernels()
    assert (warned["verdict"], warned["findings"][0]["severity"]) == ("unproved", "warning")
    assert allowed["verdict"] == "proved"
    assert any("--allow" in assumption for assumption in allowed["assumptions"])


def test_allow_never_hides_an_error(here):
    assert here.check(here.ptx(RACY), "--allow", "race").verdicts() == {"racy": "faulty"}


@pytest.mark.parametrize(
    ("pattern", "names"),
    [("afe", ["safe"]), ("^(safe|racy)$", ["safe", "racy"]), (r"ns::scale<\d+>", ["_ZN2ns5scaleILi4EEEvPii"])],
)
def test_kernel_selects_by_mangled_or_demangled_name(here, pattern, names):
    name = here.ptx(SAFE, RACY, kernel("_ZN2ns5scaleILi4EEEvPii"))
    assert list(here.check(name, "--kernel", pattern).verdicts()) == names


def test_the_verdict_holds_for_all_given_shapes(here):
    name, unwritten = here.ptx(RACY), ["--allow", "uninitialised-read"]
    (small,) = here.json("check", name, "--block", "16", "--block", "32", *unwritten).kernels()
    (mixed,) = here.json("check", name, "--block", "32", "--block", "33").kernels()
    assert (small["verdict"], small["blocks"]) == ("proved", [[16, 1, 1], [32, 1, 1]])
    assert (mixed["verdict"], mixed["findings"][0]["witness"]["block"]) == ("faulty", [33, 1, 1])


def test_a_guessed_shape_is_printed_as_a_guess(here):
    (report,) = here.json("check", here.ptx(SAFE)).kernels()
    assert report["block_guessed"]
    assert "guess" in report["assumptions"][0]


def test_reqntid_gives_the_shape(here):
    name = here.ptx(kernel("k", WRITE_OWN, read_partner(32), directives=".reqntid 96"))
    (report,) = here.json("check", name).kernels()
    assert (report["verdict"], report["block"], report["block_guessed"]) == ("faulty", [96, 1, 1], False)


@pytest.mark.parametrize("directive", [".reqntid 128", ".maxntid 32"])
def test_a_shape_that_the_kernel_forbids_is_refused(here, directive):
    assert directive in here.check(here.ptx(kernel("k", directives=directive))).refusal()


@pytest.mark.parametrize("command", ["check", "explain", "opt"])
def test_the_output_is_the_same_for_any_number_of_jobs(here, command):
    sources = [SAFE, RACY, UNKNOWN, SHIFTED, pipeline(0)]
    name = here.ptx(*(re.sub(r"\.entry \w+", rf"\g<0>{copy}", each) for copy in range(3) for each in sources))
    serial, parallel = (here.run(command, name, "--block", "64", "-j", jobs) for jobs in ("1", "7"))
    assert serial.status == 1
    assert serial == parallel


@pytest.mark.parametrize(
    ("flags", "mention"),
    [
        *((["--block", shape], shape) for shape in ("0", "1025", "32,33", "1,1,65", "2,2,2,2", "many", "32,")),
        (["--grid", "0"], "--grid"),
        (["--param", "1"], "NAME=INTEGER"),
        (["--param", "1=1.5"], "NAME=INTEGER"),
        (["--param", "absent=1"], "absent"),
        (["--param", "7=1"], "param7"),
        (["--assume", "param1 >"], "param1 >"),
        (["--assume", "(param1 > 0"], "(param1 > 0"),
        (["--kernel", "("], "regular expression"),
        (["--kernel", "absent"], "no kernel"),
        (["--allow", "everything"], "everything"),
        (["--format", "yaml"], "yaml"),
        (["-j", "0"], "--jobs"),
        (["--fast"], "--fast"),
    ],
    ids=str,
)
def test_a_bad_flag_is_refused_by_name(here, flags, mention):
    assert mention in here.run("check", here.ptx(SAFE), *flags).refusal()


@pytest.mark.parametrize("arguments", [[], ["prove", "a.ptx"], ["check"], ["opt", "a.ptx", "b.ptx"]], ids=str)
def test_bad_usage_points_to_the_help(here, arguments):
    assert "--help" in here.run(*arguments).refusal()


@pytest.mark.parametrize("assumption", ["p1 > 0", "arg1 > 0", "param_1 > 0", "$1 > 0", "is_pow2(n)"])
def test_only_the_documented_names_are_known(here, assumption):
    assert assumption in here.check(here.ptx(SAFE), "--assume", assumption).refusal()
