"""Compiles one kernel five times into one cache, with the hook off, in each mode, and off again. Needs no GPU."""

import json
import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import syncprove


@triton.jit
def total(x_ptr):
    tl.debug_barrier()
    tl.store(x_ptr + 512, tl.sum(tl.load(x_ptr + tl.arange(0, 512))))


def compile_under(mode):
    syncprove.triton.enable(mode, fail=True) if mode else syncprove.triton.disable()
    known = len(syncprove.triton.reports())
    compiled = triton.compile(ASTSource(total, {"x_ptr": "*fp32"}), target=GPUTarget("cuda", 80, 32))
    assert syncprove.check(compiled).verdict == "proved"
    reports = [[report.verdict, len(report.kernels[0].edits)] for report in syncprove.triton.reports()[known:]]
    return {"barriers": compiled.asm["ptx"].count("bar.sync"), "reports": reports}


print(json.dumps([compile_under(mode) for mode in sys.argv[1:] or (None, "check", "opt", "opt", None)]))
