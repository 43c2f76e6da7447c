"""Compiles one function of Triton's own library, applied to each row, for sm_90: NAME COLUMNS WARPS OUT.ptx."""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def sort(x_ptr, y_ptr, N: tl.constexpr):
    row = tl.program_id(0) * N + tl.arange(0, N)
    tl.store(y_ptr + row, tl.sort(tl.load(x_ptr + row), descending=True))


@triton.jit
def topk(x_ptr, y_ptr, N: tl.constexpr):
    row = tl.program_id(0) * N + tl.arange(0, N)
    tl.store(y_ptr + tl.program_id(0) * 32 + tl.arange(0, 32), tl.topk(tl.load(x_ptr + row), 32))


@triton.jit
def cumsum(x_ptr, y_ptr, N: tl.constexpr):
    row = tl.program_id(0) * N + tl.arange(0, N)
    tl.store(y_ptr + row, tl.cumsum(tl.load(x_ptr + row), 0))


@triton.jit
def softmax(x_ptr, y_ptr, N: tl.constexpr):
    row = tl.program_id(0) * N + tl.arange(0, N)
    tl.store(y_ptr + row, tl.softmax(tl.load(x_ptr + row), 0))


if __name__ == "__main__":
    name, columns, warps, out = sys.argv[1:]
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(2)}
    types = {"x_ptr": "*fp32", "y_ptr": "*fp32", "N": "constexpr"}
    source = ASTSource(globals()[name], types, {"N": int(columns)}, aligned)
    compiled = triton.compile(source, target=GPUTarget("cuda", 90, 32), options={"num_warps": int(warps)})
    Path(out).write_text(f"{compiled.asm['ptx']}\n// Dynamic shared memory: {compiled.metadata.shared} bytes\n")
