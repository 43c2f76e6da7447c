"""The corpus's sm_90 kernels are proved with the flags of docs/hopper.md, and their wrong variants are not."""

import re
import shlex
from dataclasses import dataclass

import pytest

from corpus.catalog import cutlass_sm90, triton_sm90
from corpus.hopper_flags import CUTLASS_VARIANTS, TENSOR_MAP_FLAGS, TRITON_FLAGS, cutlass_flags
from harness import command, ptx_text


def check(module, ptx, flags):
    (kernel,) = command.check(ptx, "--block", module.block, *flags)
    return kernel


def rings_of(kernel):
    return [
        ("".join(ring["arriving"]), len(ring["slots"]), ring["count"], ring["bytes"], "".join(ring["waiting"]))
        for ring in kernel["rings"]
    ]


@pytest.mark.parametrize("name", TRITON_FLAGS)
def test_triton_is_proved(name):
    module = triton_sm90(name)
    kernel = check(module, module.build_ptx(), TRITON_FLAGS[name])
    assert kernel["verdict"] == "proved", command.describe(kernel)


@pytest.mark.parametrize("name", TRITON_FLAGS)
def test_triton_is_not_faulty_without_flags(name):
    (kernel,) = command.check(triton_sm90(name).build_ptx())
    assert kernel["verdict"] != "faulty", command.describe(kernel)


def test_triton_has_one_role_around_one_ring():
    (kernel,) = command.explain(triton_sm90("tensor_map_matmul").build_ptx(), *TENSOR_MAP_FLAGS)
    assert [role["threads"] for role in kernel["roles"]] == [[{"rank": 0, "first": 0, "last": 127}]]
    assert rings_of(kernel) == [("A", 3, 1, 16384, "A")]


def test_triton_keeps_four_barriers_and_its_waits(tmp_path):
    module, out = triton_sm90("tensor_map_matmul"), tmp_path / "out.ptx"
    command.run("opt", module.build_ptx(), *TENSOR_MAP_FLAGS, "-o", out)
    before, after = module.build_ptx().read_text(), out.read_text()
    assert [len(ptx_text.block_barrier_lines(text)) for text in (before, after)] == [17, 4]
    assert ptx_text.wait_counts(after) == ptx_text.wait_counts(before)
    assert check(module, out, TENSOR_MAP_FLAGS)["verdict"] == "proved"


@pytest.mark.parametrize(
    ("pingpong", "cluster"),
    [pytest.param(*variant, marks=[pytest.mark.slow] if variant != (False, 1) else []) for variant in CUTLASS_VARIANTS],
)
def test_cutlass_is_proved(pingpong, cluster):
    module = cutlass_sm90(pingpong, cluster)
    kernel = check(module, module.build_ptx(), cutlass_flags(pingpong, cluster))
    assert kernel["verdict"] == "proved", command.describe(kernel)


@pytest.mark.slow
@pytest.mark.parametrize("cluster", [1, 2])
@pytest.mark.parametrize("pingpong", [False, True])
def test_cutlass_is_not_faulty_without_flags(pingpong, cluster):
    ptx = cutlass_sm90(pingpong, cluster).build_ptx()
    for flags in ([], ["--block", "384"], ["--block", "384", "--cluster", str(cluster)]):
        (kernel,) = command.check(ptx, *flags)
        assert kernel["verdict"] != "faulty", command.describe(kernel)


@pytest.mark.slow
def test_cutlass_is_too_large_to_try_every_election():
    module = cutlass_sm90(True, 2)
    flags = " ".join(map(shlex.quote, cutlass_flags(True, 2))).replace("--allow elected-lane", "")
    (finding,) = check(module, module.build_ptx(), shlex.split(flags))["findings"]
    assert (finding["rule"], "limit on work" in str(finding)) == ("elected-lane", True)


@pytest.mark.slow
def test_cutlass_has_two_producers_and_its_consumers():
    (kernel,) = command.explain(cutlass_sm90(False, 1).build_ptx(), "--block", "384", *cutlass_flags(False, 1))
    doing = {
        kind: [role["name"] for role in kernel["roles"] if any(action["kind"] == kind for action in role["actions"])]
        for kind in ("bulk-load", "product")
    }
    assert doing == {"bulk-load": ["A", "C"], "product": ["D"]}
    assert rings_of(kernel)[:2] == [("A", 4, 1, 32768, "D"), ("D", 4, 256, 0, "A")]
    assert {entry["status"] for entry in kernel["synchronization"]} == {"needed"}


@dataclass(frozen=True)
class Mutation:
    """Rewrites some matches of a pattern. They are counted from the first after the anchor; -1 is the last before."""

    pattern: str
    replacement: str
    anchor: str = ""
    which: tuple[int, ...] = (0,)

    def apply(self, text):
        matches = list(re.finditer(self.pattern, text, re.DOTALL))
        origin = sum(match.start() < text.index(self.anchor) for match in matches)
        for match in [matches[origin + offset] for offset in reversed(self.which)]:
            text = text[: match.start()] + match.expand(self.replacement) + text[match.end() :]
        return text


def operand(opcode, change):
    """The operand after an mbarrier instruction's address goes through `change`, as in `add.s32 {}, 1`."""
    pattern = rf"((?:@%\w+ )?mbarrier\.{opcode}[^;]*?\], *)([^,;]+)([^;]*;)"
    return pattern, r"{ .reg .b32 %wrong; " + change.format(r"%wrong, \2") + r"; \1%wrong\3 }"


WRONG_PARITY = operand("try_wait", "xor.b32 {}, 1")
HIGH_COUNT, LOW_COUNT = operand("init", "add.s32 {}, 1"), operand("init", "shr.u32 {}, 1")
MORE_BYTES, FEWER_BYTES = (operand(r"arrive\.expect_tx", change) for change in ("add.s32 {}, 16", "shr.u32 {}, 1"))
NO_PHASE_WAIT = (r"mbarrier\.try_wait\S*\s+([%\w]+),[^;]*;", r"setp.eq.u32 \1, 0, 0;")
NO_BARRIER = (r"bar\.sync[^;]*;", "")
PRODUCT_WAIT, COPY_WAIT, STORE_WAIT = r"wgmma\.wait_group", r"cp\.async\.wait_group", r"cp\.async\.bulk\.wait_group"


def dropped(wait, which=(0,)):
    return Mutation(rf"{wait}[^;]*;", "", which=which)


def loosened(wait, count):
    return Mutation(rf"({wait}\S*\s+){count};", rf"\g<1>{count + 1};")


ANY_PIPELINE = {
    "loose product wait": loosened(PRODUCT_WAIT, 1),
    "loose last product wait": loosened(PRODUCT_WAIT, 0),
    "dropped product wait": dropped(PRODUCT_WAIT),
}
ANY_RING = ANY_PIPELINE | {
    "high count": Mutation(*HIGH_COUNT),
    "more bytes": Mutation(*MORE_BYTES),
    "fewer bytes": Mutation(*FEWER_BYTES),
}
TRITON_MUTATIONS = {
    "matmul": ANY_PIPELINE
    | {
        "loose copy wait": loosened(COPY_WAIT, 2),
        "dropped copy wait": dropped(COPY_WAIT),
        "dropped barrier": Mutation(*NO_BARRIER, "cp.async.wait_group"),
        "early release": Mutation(*NO_BARRIER, "wgmma.wait_group"),
    },
    "tensor_map_matmul": ANY_RING
    | {
        "wrong parity": Mutation(*WRONG_PARITY),
        "dropped store wait": dropped(STORE_WAIT),
        "dropped phase wait": Mutation(*NO_PHASE_WAIT),
        "early release": Mutation(*NO_BARRIER, "wgmma.wait_group", (0, 1)),
    },
}
# A consumer tests a phase once and then spins on it. The second mbarrier is the first that consumers release.
CUTLASS_MUTATIONS = ANY_RING | {
    # In the ping-pong kernel the first such wait has nothing to wait for.
    "dropped store wait": dropped(STORE_WAIT, (1,)),
    "low count": Mutation(*LOW_COUNT, which=(1,)),
    "consumer's wrong parity": Mutation(*WRONG_PARITY, "wgmma.commit_group", (0, 1)),
    "producer's wrong parity": Mutation(*WRONG_PARITY, "mbarrier.arrive.expect_tx", (-1,)),
    "consumer's dropped wait": Mutation(*NO_PHASE_WAIT, "wgmma.commit_group", (0, 1)),
    "producer's dropped wait": Mutation(*NO_PHASE_WAIT, "mbarrier.arrive.expect_tx", (-1,)),
    "early release": Mutation(rf"({PRODUCT_WAIT}\S* 1;)(.*?mbarrier\.arrive.*?)(?=add\.s32)", r"\2\1 "),
}


def assert_noticed(module, flags, mutation, folder):
    """Giving up on the mutant does not count: it must get a finding."""
    mutant = folder / "mutant.ptx"
    mutant.write_text(mutation.apply(module.build_ptx().read_text()))
    kernel = check(module, mutant, flags)
    rules = {finding["rule"] for finding in kernel["findings"]}
    assert kernel["verdict"] != "proved"
    assert rules & {"race", "async-hazard", "deadlock", "warpgroup-wait", "copy-in-flight-at-exit"}, command.describe(
        kernel
    )


@pytest.mark.parametrize(
    ("name", "fault"), [(name, fault) for name, all_ in TRITON_MUTATIONS.items() for fault in all_]
)
def test_triton_mutant_is_noticed(name, fault, tmp_path):
    assert_noticed(triton_sm90(name), TRITON_FLAGS[name], TRITON_MUTATIONS[name][fault], tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("fault", CUTLASS_MUTATIONS)
@pytest.mark.parametrize(("pingpong", "cluster"), CUTLASS_VARIANTS)
def test_cutlass_mutant_is_noticed(pingpong, cluster, fault, tmp_path):
    module = cutlass_sm90(pingpong, cluster)
    assert_noticed(module, cutlass_flags(pingpong, cluster), CUTLASS_MUTATIONS[fault], tmp_path)
