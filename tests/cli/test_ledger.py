"""Whatever is not checked is listed, in every format, and costs nothing else."""

import json
import os

import pytest

from cli.kernels import RACY, SAFE, UNKNOWN, WRITE_OWN, kernel, module

FIXED = kernel("fixed", WRITE_OWN, directives=".reqntid 32")


@pytest.fixture
def tree(here):
    here.write(module(RACY, FIXED, SAFE), "a.ptx")
    here.write("garbage", "b <i>.ptx")
    here.write(module(UNKNOWN), "c.ptx")
    (here.folder / "gone.ptx").symlink_to("nowhere")
    return here


def test_the_rest_is_reported(tree):
    done = tree.check(".")
    kernels, unchecked = done.ledger()
    assert (done.status, [kernel["name"] for kernel in kernels]) == (2, ["racy", "safe", "unknown"])
    assert [(one["file"], one.get("target"), one.get("kernel")) for one in unchecked] == [
        ("a.ptx", "sm_80", "fixed"),
        ("b <i>.ptx", None, None),
        ("gone.ptx", None, None),
    ]
    assert all(one["reason"] in done.err for one in unchecked)


@pytest.mark.parametrize("form", ["text", "sarif", "html"])
def test_every_format_has_the_list(tree, form):
    assert tree.run("check", ".", "--block", "64", "--format", form, "-o", "report").status == 2
    report = tree.read("report")
    assert all(part in report for part in ("fixed", ".reqntid 32", "this is not PTX", "gone.ptx", "racy"))
    assert form != "html" or "<i>" not in report


def test_unreadable_folder(here):
    here.ptx(SAFE)
    # Not even root can open a path that is this long.
    folder = os.open(here.folder, os.O_RDONLY)
    for _ in range(20):
        os.mkdir("d" * 250, dir_fd=folder)
        deeper = os.open("d" * 250, os.O_RDONLY, dir_fd=folder)
        os.close(folder)
        folder = deeper
    os.close(folder)
    kernels, (unchecked,) = here.check(".").ledger()
    assert (len(kernels), "too long" in unchecked["reason"]) == (1, True)


def test_baseline_accepts_only_what_it_lists(tree):
    assert tree.check(".", "--write-baseline", "known").status == 0
    assert "a.ptx\tfixed\tunchecked\tsm_80\n" in tree.read("known")
    done = tree.check(".", "--baseline", "known")
    assert (done.status, done.err, [one["accepted"] for one in done.ledger()[1]]) == (0, "", [True] * 3)
    tree.write(module(FIXED.replace("fixed", "new")), "b <i>.ptx")
    assert tree.check(".", "--baseline", "known").status == 2


@pytest.mark.parametrize("count", [1, 2, 5])
def test_shards_share_all_out_and_merge_into_the_whole(tree, count):
    reports = [f"{index}.json" for index in range(1, count + 1)]
    for index, report in enumerate(reports, 1):
        tree.check(".", "--shard", f"{index}/{count}", "-o", report)
    sizes = [len(json.loads(tree.read(report))["kernels"]) for report in reports]
    assert sizes == {1: [3], 2: [3, 0], 5: [1, 0, 2, 0, 0]}[count]
    for form in ("json", "sarif"):
        merged, whole = (
            tree.run("merge", *reports, "--format", form),
            tree.run("check", ".", "--block", "64", "--format", form),
        )
        assert (merged.status, merged.out) == (whole.status, whole.out)
    assert "st.shared.u32" in tree.run("merge", *reports).out


def test_merge_does_not_pass_without_every_shard(here):
    path = here.ptx(SAFE, UNKNOWN)
    for index in "12":
        assert here.check(path, "--shard", f"{index}/2", "-o", index).status == 0
    assert [here.run("merge", "1", "2", *flags).status for flags in ([], ["--strict"])] == [0, 1]
    lacking = here.run("merge", "1")
    assert (lacking.status, "not checked: shard 2/2" in lacking.out) == (2, True)
    here.check(path, "--shard", "2/2", "--kernel", "safe", "-o", "other")
    assert "shards of different inputs" in here.run("merge", "1", "other").refusal()
    assert "both shard 1/2" in here.run("merge", "1", "1").refusal()
    assert "not a whole report" in here.run("merge", "1", here.write(here.read("2")[:-40], "cut")).refusal()


@pytest.mark.parametrize("shard", ["0/2", "3/2", "1", "1/", "1/2x", "-1/2"])
def test_bad_shard(here, shard):
    assert "expected I/N" in here.check(here.ptx(SAFE), f"--shard={shard}").refusal()
