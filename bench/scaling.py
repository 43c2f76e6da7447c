"""Grows one kernel tenfold in each of many dimensions, and compares the time and memory of `syncprove check`."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from check_speed import children_cpu_seconds
from cli.kernels import BARRIER, WRITE_OWN, kernel, module, read_partner
from harness.paths import SYNCPROVE

GROWTH = 10
TARGET_RATIO = 20
TARGET_MEBIBYTES = 1024

READ = read_partner(32)
ROUND = f"{WRITE_OWN} {BARRIER} {READ} {BARRIER}"


def one_kernel(*statements: str) -> str:
    return module(kernel("k", *statements))


def each(statement: Callable[[int], str], *after: str) -> Callable[[int], str]:
    return lambda count: one_kernel(*map(statement, range(count)), *after)


def loop(index: int, body: str) -> str:
    counter = f"%c{index}"
    test = f"add.u32 {counter}, {counter}, 1; setp.lt.s32 %p, {counter}, %n; @%p bra L{index};"
    return f".reg .b32 {counter}; mov.u32 {counter}, 0;\nL{index}: {body}\n{test}"


def nest(depth: int) -> str:
    body = ROUND
    for index in range(depth):
        body = loop(index, body)
    return one_kernel(body)


def skipped(index: int, source: str, body: str) -> str:
    return f"ld.global.u32 %k, [{source}+{4 * index}]; setp.lt.u32 %p, %k, 7; @%p bra B{index}; {body}\nB{index}:"


def calls(count: int) -> str:
    """A chain of functions, of which each calls the one before."""
    bodies = [BARRIER, *(f"call f{index};" for index in range(count - 1))]
    functions = (f".func f{index}()\n{{\n{body}\nret;\n}}\n" for index, body in enumerate(bodies))
    return module(*functions, kernel("k", WRITE_OWN, f"call f{count - 1};", READ))


def copy(index: int) -> str:
    stage = 512 * (index % 4)
    wait = "cp.async.commit_group; cp.async.wait_group 0;"
    return f"cp.async.ca.shared.global [%own+{stage}], [%out], 4; {wait} {BARRIER} {READ}"


def scatter(index: int) -> str:
    place = f"ld.global.u32 %k, [%out+{4096 * index}]; and.b32 %k, %k, 1023; mad.lo.u32 %k, %k, 4, %tile;"
    return f"{place} st.shared.u32 [%k], %t; {BARRIER} {READ} {BARRIER}"


def at_run_time_offset(index: int) -> str:
    return f"mad.lo.u32 %k, %n, {512 * (index + 1)}, %own; st.shared.u32 [%k], %t;"


def own_slots(index: int) -> str:
    return f"st.shared.u32 [%own+{512 * (index % 12)}], %t; ld.shared.u32 %v, [%own+{512 * ((index + 5) % 12)}];"


UNIFORM_POINTER = ".reg .b64 %flags; ld.param.u64 %flags, [out];"

# The smaller size, and the module of a given size.
DIMENSIONS: dict[str, tuple[int, Callable[[int], str]]] = {
    "kernels": (100, lambda count: module(*(kernel(f"k{i}", ROUND, ROUND) for i in range(count)))),
    "faulty kernels": (100, lambda count: module(*(kernel(f"k{i}", WRITE_OWN, READ) for i in range(count)))),
    "instructions": (10_000, each(lambda i: f"mad.lo.u32 %t, %t, {3 + 2 * (i % 7)}, %n;", ROUND)),
    "barriers": (500, each(lambda _: ROUND)),
    "barriers in a loop": (500, lambda count: one_kernel(loop(0, "\n".join([ROUND] * count)))),
    "accesses with no barrier": (500, each(own_slots, BARRIER, READ)),
    "run-time offsets": (100, each(at_run_time_offset, BARRIER, READ)),
    "depth of loops": (5, nest),
    "loops in a row": (100, each(lambda i: loop(i, ROUND))),
    "branches": (100, each(lambda i: skipped(i, "%out", WRITE_OWN), BARRIER, READ)),
    "branches round barriers": (
        30,
        lambda count: one_kernel(UNIFORM_POINTER, *(skipped(i, "%flags", ROUND) for i in range(count))),
    ),
    "findings": (100, each(lambda _: f"{WRITE_OWN} {READ} {BARRIER}")),
    "races with no barrier": (100, each(lambda _: f"{WRITE_OWN} {READ}")),
    "scatters": (100, each(scatter)),
    "global stores": (300, each(lambda i: f"st.global.u32 [%out+{4096 * i}], %t;", ROUND)),
    "asynchronous copies": (300, each(copy)),
    "depth of scopes": (20, lambda count: one_kernel("{" * count + ROUND + "}" * count)),
    "depth of calls": (15, calls),
}


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def measure(text: str) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        path, usage = Path(folder) / "a.ptx", Path(folder) / "usage"
        path.write_text(text)
        # A child of this process would count Python's own memory in its peak; a child of GNU time does not.
        timer = ["time", "--quiet", "--format=%M", f"--output={usage}"]
        check = [str(SYNCPROVE), "check", str(path), "--block", "128", "-j", "1", "--no-cache"]
        before = children_cpu_seconds()
        done = subprocess.run([*timer, *check], capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            sys.exit(done.stderr)
        return Cost(children_cpu_seconds() - before, int(usage.read_text()) / 1024)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(f"{'dimension':<28}{'size':>7}{'CPU s':>8}{f'at {GROWTH}x':>8}{'ratio':>7}{'MiB':>6}")
    for name, (size, make) in DIMENSIONS.items():
        small, large = measure(make(size)), measure(make(GROWTH * size))
        ratio = large.seconds / small.seconds
        remark = "" if ratio <= TARGET_RATIO and large.mebibytes <= TARGET_MEBIBYTES else "  MISSED"
        times = f"{small.seconds:>8.3f}{large.seconds:>8.3f}{ratio:>7.1f}"
        print(f"{name:<28}{size:>7}{times}{large.mebibytes:>6.0f}{remark}", flush=True)


if __name__ == "__main__":
    main()
