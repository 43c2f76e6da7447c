"""Triton kernels, and a command that compiles one to PTX without a GPU: triton_kernels.py KERNEL OUT.ptx."""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def multiply_tile(
    a_ptr, b_ptr, c_ptr, m, n, k, lda, ldb, ldc, tile_m, tile_n, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    rows = tile_m * BM + tl.arange(0, BM)
    cols = tile_n * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    a = a_ptr + rows[:, None] * lda + depth[None, :]
    b = b_ptr + depth[:, None] * ldb + cols[None, :]
    acc = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(k, BK)):
        a_tile = tl.load(a, mask=depth[None, :] < k - step * BK, other=0.0)
        b_tile = tl.load(b, mask=depth[:, None] < k - step * BK, other=0.0)
        acc = tl.dot(a_tile, b_tile, acc)
        a += BK
        b += BK * ldb
    inside = (rows[:, None] < m) & (cols[None, :] < n)
    tl.store(c_ptr + rows[:, None] * ldc + cols[None, :], acc.to(tl.float16), mask=inside)


@triton.jit
def matmul(a_ptr, b_ptr, c_ptr, m, n, k, lda, ldb, ldc, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    multiply_tile(a_ptr, b_ptr, c_ptr, m, n, k, lda, ldb, ldc, tl.program_id(0), tl.program_id(1), BM, BN, BK)


@triton.jit
def persistent_matmul(
    a_ptr, b_ptr, c_ptr, m, n, k, lda, ldb, ldc, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    tiles_n = tl.cdiv(n, BN)
    for tile in range(tl.program_id(0), tl.cdiv(m, BM) * tiles_n, tl.num_programs(0)):
        multiply_tile(a_ptr, b_ptr, c_ptr, m, n, k, lda, ldb, ldc, tile // tiles_n, tile % tiles_n, BM, BN, BK)


@triton.jit
def tensor_map_matmul(a_desc, b_desc, c_desc, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    row, col = tl.program_id(0) * BM, tl.program_id(1) * BN
    acc = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(k, BK)):
        acc = tl.dot(a_desc.load([row, step * BK]), b_desc.load([col, step * BK]).T, acc)
    c_desc.store([row, col], acc.to(tl.float16))


@triton.jit
def softmax_row(x_ptr, y_ptr, width, BLOCK: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + cols, mask=cols < width, other=-float("inf"))
    weights = tl.exp(x - tl.max(x, 0))
    tl.store(y_ptr + cols, weights / tl.sum(weights, 0), mask=cols < width)


@triton.jit
def softmax(x_ptr, y_ptr, stride, width, BLOCK: tl.constexpr):
    start = tl.program_id(0) * stride
    softmax_row(x_ptr + start, y_ptr + start, width, BLOCK)


@triton.jit
def persistent_softmax(x_ptr, y_ptr, stride, rows, width, BLOCK: tl.constexpr):
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0), num_stages=3):
        softmax_row(x_ptr + row * stride, y_ptr + row * stride, width, BLOCK)


@triton.jit
def layernorm_row(x_ptr, y_ptr, scale_ptr, bias_ptr, width, BLOCK: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    inside = cols < width
    x = tl.load(x_ptr + cols, mask=inside, other=0.0)
    centred = tl.where(inside, x - tl.sum(x, 0) / width, 0.0)
    normal = centred * tl.rsqrt(tl.sum(centred * centred, 0) / width + 1e-5)
    y = normal * tl.load(scale_ptr + cols, mask=inside) + tl.load(bias_ptr + cols, mask=inside)
    tl.store(y_ptr + cols, y, mask=inside)


@triton.jit
def layernorm(x_ptr, y_ptr, scale_ptr, bias_ptr, stride, width, BLOCK: tl.constexpr):
    start = tl.program_id(0) * stride
    layernorm_row(x_ptr + start, y_ptr + start, scale_ptr, bias_ptr, width, BLOCK)


@triton.jit
def persistent_layernorm(x_ptr, y_ptr, scale_ptr, bias_ptr, stride, rows, width, BLOCK: tl.constexpr):
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0), num_stages=3):
        layernorm_row(x_ptr + row * stride, y_ptr + row * stride, scale_ptr, bias_ptr, width, BLOCK)


@triton.jit
def attention(q_ptr, k_ptr, v_ptr, out_ptr, lse_ptr, length, BM: tl.constexpr, BN: tl.constexpr, D: tl.constexpr):
    head = tl.program_id(1) * length * D
    queries = tl.program_id(0) * BM + tl.arange(0, BM)
    keys = tl.arange(0, BN)
    dims = tl.arange(0, D)
    q = tl.load(q_ptr + head + queries[:, None] * D + dims[None, :])
    top = tl.full([BM], -float("inf"), tl.float32)
    total = tl.zeros([BM], tl.float32)
    acc = tl.zeros([BM, D], tl.float32)
    for start in range(0, length, BN):
        scores = tl.dot(q, tl.load(k_ptr + head + (start + keys)[None, :] * D + dims[:, None])) * 0.18
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights = tl.math.exp2(scores - new_top[:, None])
        rescale = tl.math.exp2(top - new_top)
        total = total * rescale + tl.sum(weights, 1)
        v = tl.load(v_ptr + head + (start + keys)[:, None] * D + dims[None, :])
        acc = tl.dot(weights.to(tl.float16), v, acc * rescale[:, None])
        top = new_top
    tl.store(lse_ptr + tl.program_id(1) * length + queries, top + tl.math.log2(total))
    tl.store(out_ptr + head + queries[:, None] * D + dims[None, :], (acc / total[:, None]).to(tl.float16))


HALF, FLOAT = "*fp16", "*fp32"
GEMM_TILE, ROW = {"BM": 128, "BN": 128, "BK": 32}, {"BLOCK": 1024}

# Each kernel with the types of its leading pointers and its constants. The other parameters are 32-bit integers.
SPECIALIZATIONS = {
    "matmul": (matmul, [HALF] * 3, GEMM_TILE),
    "persistent_matmul": (persistent_matmul, [HALF] * 3, GEMM_TILE),
    "softmax": (softmax, [FLOAT] * 2, ROW),
    "persistent_softmax": (persistent_softmax, [FLOAT] * 2, ROW),
    "layernorm": (layernorm, [FLOAT] * 4, ROW),
    "persistent_layernorm": (persistent_layernorm, [FLOAT] * 4, ROW),
    "attention": (attention, [HALF] * 4 + [FLOAT], {"BM": 128, "BN": 64, "D": 64}),
    "tensor_map_matmul": (
        tensor_map_matmul,
        ["tensordesc<fp16[128,32]>"] * 2 + ["tensordesc<fp16[128,128]>"],
        GEMM_TILE,
    ),
}


def compile_to_ptx(name):
    """The target is sm_80, or sm_90 for a name that ends in `_sm90`."""
    kernel, pointers, constants = SPECIALIZATIONS[name.removesuffix("_sm90")]
    target = GPUTarget("cuda", 90 if name.endswith("_sm90") else 80, 32)
    signature = {parameter: "constexpr" if parameter in constants else "i32" for parameter in kernel.arg_names}
    signature.update(zip(kernel.arg_names, pointers, strict=False))
    # Triton pipelines with cp.async only where it knows the alignment, as its launcher would tell it.
    hints = {(index,): [["tt.divisibility", 16]] for index in range(len(signature) - len(constants))}
    source = ASTSource(kernel, signature, constants, hints)
    compiled = triton.compile(source, target=target, options={"num_warps": 4, "num_stages": 3})
    return compiled.asm["ptx"]


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(compile_to_ptx(sys.argv[1]))
