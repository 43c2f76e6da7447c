"""What `opt` and `fix` do with tensor memory, clusters and bulk loads."""

import pytest

from harness import toolkit
from harness.paths import ROOT

CASES = ROOT / "tests/cases"


def edit(here, command, file, name, *flags):
    """The lines of the kernel after an edit, which must be proved and assemble."""
    ptx = toolkit.compile_to_ptx(CASES / "blackwell" / file, [], "sm_100a")
    flags = ("--kernel", f"^{name}$", *flags)
    done = here.run(command, str(ptx), *flags, "-o", "out.ptx")
    assert done.status == 0, done.err
    assert here.json("check", "out.ptx", *flags).verdicts() == {name: "proved"}
    toolkit.run(toolkit.ptxas_command(here.folder / "out.ptx"))
    body = here.read("out.ptx").split(f".entry {name}(")[1].split("\n}")[0]
    return [line.strip() for line in body.splitlines()]


def added(lines):
    return [line.replace(" /* added by syncprove */", "").split() for line in lines if "added by" in line]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("hands_columns_to_another_warp", "alloc bar st wait::st bar ld wait::ld bar dealloc"),
        ("keeps_columns_to_itself", "alloc bar st wait::st ld wait::ld bar dealloc"),
        ("barrier_after_the_commit", "alloc bar mma commit ld wait::ld bar dealloc"),
    ],
)
def test_opt_keeps_just_the_barriers_that_order_tensor_memory(here, name, expected):
    lines = edit(here, "opt", "barriers.cu", name, "--block", "256")
    steps = [
        "bar" if line.startswith("bar.sync") else line.split(".")[1]
        for line in lines
        if line.startswith(("bar.sync", "tcgen05."))
    ]
    assert steps == expected.split()


def test_fix_adds_the_closing_cluster_barrier(here):
    lines = edit(here, "fix", "pairs.cu", "leader_named_by_the_peer_bit", "--block", "128", "--cluster", "2")
    assert added(lines) == [["barrier.cluster.arrive;", "barrier.cluster.wait;", "ret;"]]


def test_fix_fences_reads_before_the_barrier_that_lets_a_bulk_load_go(here):
    lines = edit(here, "fix", "products.cu", "refilled_without_a_proxy_fence", "--block", "128")
    assert added(lines) == [["fence.proxy.async.shared::cta;", "bar.sync", "0;"]]


def test_fix_adds_the_barrier_before_a_release(here):
    lines = edit(here, "fix", "allocations.cu", "freed_while_another_warp_stores", "--block", "128")
    assert [words[:2] for words in added(lines)] == [["bar.sync", "0;"]]


def test_fix_adds_the_wait_for_a_load(here):
    lines = edit(here, "fix", "products.cu", "freed_under_a_load", "--block", "128")
    assert [words[0] for words in added(lines)] == ["tcgen05.wait::ld.sync.aligned;"]


def test_a_race_is_not_proved_away_by_a_guess_with_too_few_threads(here):
    source = here.write(
        """extern "C" __global__ void mirror(float* row) {
          __shared__ float copy[256];
          copy[threadIdx.x] = row[threadIdx.x];
          asm volatile("tcgen05.fence::after_thread_sync;" ::: "memory");
          row[threadIdx.x] = copy[255 - threadIdx.x] + copy[127 - threadIdx.x % 128];
        }""",
        "mirror.cu",
    )
    assert here.json("check", source, "--arch", "sm_100a").verdicts()["mirror"] != "proved"
