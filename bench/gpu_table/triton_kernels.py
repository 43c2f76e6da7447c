"""Compiles one of the two large Triton kernels for sm_90: triton_kernels.py NAME OUT.ptx."""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def matmul(
    a_ptr,
    b_ptr,
    c_ptr,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
):
    tile, batch = tl.program_id(0), tl.program_id(1)
    a_ptr += batch * M * K
    b_ptr += batch * N * K
    c_ptr += batch * M * N
    # Tiles go in groups of eight rows, so that neighbouring blocks share operands in L2.
    group = 8 * tl.cdiv(N, BN)
    first_row = tile // group * 8
    height = min(tl.cdiv(M, BM) - first_row, 8)
    rows = (first_row + (tile % group) % height) * BM + tl.arange(0, BM)
    cols = (tile % group) // height * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    a = a_ptr + (rows % M)[:, None] * K + depth[None, :]
    b = b_ptr + (cols % N)[None, :] * K + depth[:, None]
    acc = tl.zeros((BM, BN), tl.float32)
    for _ in range(K // BK):
        acc = tl.dot(tl.load(a), tl.load(b), acc)
        a += BK
        b += BK
    inside = (rows[:, None] < M) & (cols[None, :] < N)
    tl.store(c_ptr + rows[:, None] * N + cols[None, :], acc.to(tl.float16), mask=inside)


@triton.jit
def attention(q_ptr, k_ptr, v_ptr, out_ptr, length, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    scale: tl.constexpr = 1.44269504 / D**0.5
    head = tl.program_id(1) * length * D
    queries, keys, dims = tl.program_id(0) * BM + tl.arange(0, BM), tl.arange(0, BN), tl.arange(0, D)
    q = tl.load(q_ptr + head + queries[:, None] * D + dims[None, :])
    peak, norm = tl.full((BM,), -float("inf"), tl.float32), tl.zeros((BM,), tl.float32)
    acc = tl.zeros((BM, D), tl.float32)
    for start in range(0, length, BN):
        scores = tl.dot(q, tl.load(k_ptr + head + (start + keys)[None, :] * D + dims[:, None]))
        new_peak = tl.maximum(peak, tl.max(scores, 1) * scale)
        weights = tl.math.exp2(scores * scale - new_peak[:, None])
        decay = tl.math.exp2(peak - new_peak)
        norm = norm * decay + tl.sum(weights, 1)
        peak = new_peak
        values = v_ptr + head + (start + keys)[:, None] * D + dims[None, :]
        acc = tl.dot(weights.to(tl.float16), tl.load(values), acc * decay[:, None])
    tl.store(out_ptr + head + queries[:, None] * D + dims[None, :], (acc / norm[:, None]).to(tl.float16))


KERNELS = {
    # The fastest of 24 settings on an H100. With sizes that are not constants, ptxas serializes the products.
    "matmul": (matmul, {"M": 4096, "N": 4096, "K": 4096, "BM": 128, "BN": 256, "BK": 64}),
    "attention": (attention, {"D": 128, "BM": 128, "BN": 64}),
}

if __name__ == "__main__":
    kernel, constants = KERNELS[sys.argv[1]]
    types = {name: "*fp16" if name.endswith("_ptr") else "i32" for name in kernel.arg_names}
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(types) - len(constants))}
    source = ASTSource(kernel, types | dict.fromkeys(constants, "constexpr"), constants, aligned)
    compiled = triton.compile(source, target=GPUTarget("cuda", 90, 32), options={"num_warps": 8, "num_stages": 3})
    Path(sys.argv[2]).write_text(compiled.asm["ptx"])
