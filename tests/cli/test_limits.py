"""Past a limit comes a refusal or `unproved`. The caps are far above what that takes, and only stop a runaway."""

import os
import resource

import pytest

from cli.kernels import BARRIER, HEADER, SAFE, WRITE_OWN, kernel, read_partner

GIB = 1 << 30


def capped(memory=2 * GIB):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (120, 120))

    return cap


def check(here, *arguments, **cap):
    return here.check(*arguments, "-j", "1", preexec_fn=capped(**cap))


def test_a_file_past_the_size_limit_is_refused_unread(here):
    os.truncate(here.folder / here.write(HEADER), GIB + 1)
    assert "limit of 1 GiB" in check(here, "a.ptx", memory=GIB // 4).refusal()


def test_running_out_of_memory_is_a_refusal(here):
    os.truncate(here.folder / here.write(HEADER), GIB // 2)
    assert "out of memory" in check(here, "a.ptx", memory=GIB // 4).refusal()


def test_kernel_past_the_cap_on_memory_is_unproved_and_spares_the_others(here):
    path = here.ptx(kernel("k", *["mad.lo.u32 %v, %v, %t, %n; st.shared.u32 [%own], %v;", BARRIER] * 20_000), SAFE)
    large, small = check(here, path, "--max-memory", "16").kernels()
    assert (large["verdict"], "`--max-memory`" in large["unproved"][0], small["verdict"]) == (
        "unproved",
        True,
        "proved",
    )
    assert "--max-memory" not in check(here, path).out


DEEP = 100_000
NESTED = {
    "scopes": "{" * DEEP + "}" * DEEP,
    "parentheses": f"mov.u32 %v, {'(' * DEEP}1{')' * DEEP};",
    "signs": f"mov.u32 %v, {'-~' * DEEP}1;",
    "vectors": f"mov.u32 %v, {'{' * DEEP}%t{'}' * DEEP};",
}


@pytest.mark.parametrize("statement", NESTED.values(), ids=NESTED)
def test_deep_nesting_is_refused(here, statement):
    assert "nest" in check(here, here.ptx(kernel("k", statement))).refusal()


def test_a_deeply_nested_assumption_is_refused(here):
    assert "nest" in check(here, here.ptx(SAFE), "--assume", f"{'(' * 20_000}1{')' * 20_000}").refusal()


def calls(depth, fan_out):
    """Each function calls the one before it `fan_out` times."""
    functions = [f".func f{level + 1}() {{ {f'call f{level};' * fan_out} ret; }}\n" for level in range(depth)]
    return f".func f0() {{ {BARRIER} ret; }}\n" + "".join(functions) + kernel("k", f"call f{depth};")


def loops(depth, bound):
    """A nest of loops around an exchange that is safe."""
    heads = [f".reg .b32 %i{level}; mov.u32 %i{level}, 0; loop{level}:" for level in range(depth)]
    tails = [
        f"add.u32 %i{level}, %i{level}, 1; setp.lt.s32 %p, %i{level}, {bound}; @%p bra loop{level};"
        for level in reversed(range(depth))
    ]
    return kernel("k", *heads, WRITE_OWN, BARRIER, read_partner(32), BARRIER, *tails)


def branches(depth):
    heads = [f"setp.eq.u32 %p, %n, {level}; @%p bra end{level};" for level in range(depth)]
    return kernel("k", *heads, WRITE_OWN, *(f"end{level}: {WRITE_OWN}" for level in reversed(range(depth))))


PAST_A_LIMIT = {
    "recursion": lambda: ".func f() { bar.sync 0; call f; ret; }\n" + kernel("k", "call f;"),
    "very-deep-loops": lambda: loops(20_000, "%n"),
    "deep-calls": lambda: calls(5000, 1),
    "exponential-calls": lambda: calls(60, 2),
}
# These are correct, so an engine that keeps up may prove them.
HEAVY = {
    "deep-loops": lambda: loops(100, "%n"),
    "deep-branches": lambda: branches(3000),
    "long-chain": lambda: kernel(
        "k", *["mad.lo.u32 %n, %n, %n, 7; xor.b32 %n, %n, 9;"] * 20_000, "mad.lo.u32 %own, %n, 4, %own;", WRITE_OWN
    ),
    "many-accesses": lambda: kernel("k", *[WRITE_OWN] * 4000),
}


@pytest.mark.parametrize("source", PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
def test_a_kernel_past_a_limit_is_unproved_and_spares_the_others(here, source):
    outcome = check(here, here.ptx(source(), SAFE))
    assert outcome.verdicts() == {"k": "unproved", "safe": "proved"}
    assert outcome.kernels()[0]["unproved"]


@pytest.mark.parametrize("source", HEAVY.values(), ids=HEAVY)
def test_a_heavy_kernel_ends_within_the_caps(here, source):
    verdicts = check(here, here.ptx(source(), SAFE)).verdicts()
    assert verdicts["k"] != "faulty"
    assert verdicts["safe"] == "proved"


@pytest.mark.parametrize(
    "source",
    [loops(4, 1000), kernel("k", ".reg .b32 %many<4000000000>; .local .b8 huge[1099511627776];", WRITE_OWN)],
    ids=["a-trillion-iterations", "huge-declarations"],
)
def test_a_large_number_in_the_text_costs_nothing(here, source):
    assert check(here, here.ptx(source), memory=GIB // 4).verdicts() == {"k": "proved"}


def test_one_budget_covers_the_further_attempts_and_says_how_to_raise_it(here):
    path = here.ptx(
        kernel("k", "mov.u32 %k, %ntid.x;", WRITE_OWN, BARRIER, read_partner(0), "st.global.u32 [%out], %k;")
    )
    (spent,) = here.json("check", path, "--effort", "0").kernels()
    assert (spent["verdict"], any("`--effort`" in reason for reason in spent["unproved"])) == ("unproved", True)
    assert here.json("check", path).verdicts() == {"k": "proved"}
