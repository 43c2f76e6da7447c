"""Compiles the gradient of attention's queries for sm_90: triton_kernels.py NAME OUT.ptx."""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def query_gradient(q_ptr, k_ptr, v_ptr, do_ptr, dq_ptr, length):
    queries, keys, dims = tl.program_id(0) * 128 + tl.arange(0, 128), tl.arange(0, 64), tl.arange(0, 64)
    rows = queries[:, None] * 64 + dims[None, :]
    q, do = tl.load(q_ptr + rows), tl.load(do_ptr + rows)
    dq = tl.zeros((128, 64), tl.float32)
    for start in range(0, length, 64):
        tile = (start + keys)[None, :] * 64 + dims[:, None]
        k, v = tl.load(k_ptr + tile), tl.load(v_ptr + tile)
        weights = tl.math.exp2(tl.dot(q, k))
        dq = tl.dot((weights * tl.dot(do, v)).to(tl.float16), tl.trans(k), dq)
    tl.store(dq_ptr + rows, dq.to(tl.float16))


if __name__ == "__main__":
    kernel = globals()[sys.argv[1]]
    types = {name: "*fp16" if name.endswith("_ptr") else "i32" for name in kernel.arg_names}
    source = ASTSource(kernel, types, {}, {(index,): [["tt.divisibility", 16]] for index in range(len(types))})
    compiled = triton.compile(source, target=GPUTarget("cuda", 90, 32), options={"num_warps": 8, "num_stages": 3})
    Path(sys.argv[2]).write_text(compiled.asm["ptx"])
