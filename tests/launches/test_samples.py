"""Recorded arguments are samples: a proof takes as little from them as it can, and an edit nothing."""

import json

import pytest

from launches.recording import HERE, NO_GPU, build, syncprove

SOURCE = HERE / "programs/samples.cu"


@pytest.fixture
def report(tmp_path):
    program = build(SOURCE, "-arch=sm_80", "-lineinfo", "-cudart=shared")
    done = syncprove(tmp_path, "run", "--format=json", "--record=record.json", "--", program, **NO_GPU)
    return {kernel["name"]: kernel for kernel in json.loads(done.stdout)["kernels"]}


def test_each_proof_says_what_it_took_from_the_samples(report):
    def taken(name):
        assert report[name]["verdict"] == "proved"
        return [text for text in report[name]["assumptions"] if "recorded launch" in text or "recorded values" in text]

    assert taken("for_all") == []
    assert taken("under_a_condition") == ["pitch >= blockDim.x (as in every recorded launch)"]
    assert taken("for_the_values") == ["step == 3 || step == 5 (the recorded values; nothing is proved for others)"]


def test_the_samples_tell_the_order_of_strides(report):
    kernel = report["heads_inside_tokens"]
    assert kernel["properties"]["global"] == "proved"
    assert any(text.startswith("head_stride >= 64") for text in kernel["assumptions"])


def test_one_recorded_tile_reveals_the_race_in_the_second(report):
    assert [report[name]["verdict"] for name in ("second_tile_races", "one_tile_by_chance")] == ["faulty", "faulty"]


def test_no_proof_leaves_out_a_launch_that_was_made(report):
    assert report["launched_out_of_bounds"]["verdict"] == "faulty"
    assert report["one_mode_in_many_races"]["verdict"] != "proved"


def test_no_error_rests_on_a_launch_that_is_not_meant(report):
    assert [report[name]["verdict"] for name in ("sized_by_its_argument", "never_null")] == ["proved", "proved"]


def test_no_edit_rests_on_a_sample(tmp_path, report):
    assert report["keeps_its_barrier"]["verdict"] == "proved"
    done = syncprove(tmp_path, "opt", SOURCE, "--launches=record.json", "--kernel=keeps", "--diff")
    assert (done.returncode, done.stdout) == (0, "")
