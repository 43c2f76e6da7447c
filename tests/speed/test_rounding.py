"""`opt -O2` gives ptxas no new chance to fuse or to fold floats, and no larger stack."""

import re

import pytest

from harness import toolkit

SOURCE = """
__device__ __noinline__ float times(float a, float b) {{ return a * b; }}
__device__ __noinline__ float plus(float a, float b) {{ return a + b; }}
__device__ __noinline__ float logarithm(float a) {{ return __log2f(a); }}

extern "C" __global__ void k(float* __restrict__ out, const float* __restrict__ in, float c) {{
  __shared__ float s[256];
  const unsigned t = threadIdx.x;
  s[t] = in[t];
  __syncthreads();
  float v = s[t ^ 1];
  __syncthreads();
  {body}
  out[t] = v;
}}
"""
LOOP = (
    '_Pragma("unroll 1") for (int i = 0; i < 4; ++i) {{ s[t] = in[t + i * 256]; __syncthreads(); {} __syncthreads(); }}'
)
VERSIONS = ["--block", "128", "--block", "256"]


def assemble(here, body, kind, shapes):
    """Returns ptxas's report and the machine code of the kernel, once `kind` has restructured it."""
    ptx = toolkit.compile_to_ptx(here.folder / here.write(SOURCE.format(body=body), "k.cu"))
    (kernel,) = here.json("opt", here.write(ptx.read_text()), "-O2", *shapes, "-o", "out.ptx").kernels()
    assert kind in {one["kind"] for one in kernel["restructurings"] if one["made"]}
    cubin = here.folder / "out.cubin"
    report = toolkit.run([toolkit.find("ptxas"), "-v", "-arch=sm_80", here.folder / "out.ptx", "-o", cubin])
    return report.stdout + report.stderr, toolkit.run([toolkit.find("nvdisasm"), cubin]).stdout


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (LOOP.format("v = (v + s[t ^ 1]) * c;"), "unroll"),
        (LOOP.format("v = __fdividef(v + s[t ^ 1], c);"), "unroll"),
        ("const float q = in[t + 256]; if (blockDim.x == 128) v = __fdividef(v, q); v += in[t + 512];", "specialise"),
    ],
)
def test_nothing_is_newly_fused(here, body, kind):
    _, code = assemble(here, body, kind, VERSIONS)
    assert "FADD" in code
    assert "FFMA" not in code


@pytest.mark.parametrize(
    ("body", "kind", "shapes", "count"),
    [
        ("out[t + 256] = logarithm(1.7f); v = logarithm(v);", "inline", VERSIONS[:2], 2),
        (
            "float f = 1.3f;" + LOOP.format("out[t + i * 256] = s[t ^ 1] + __log2f(f); f *= 3;"),
            "unroll",
            VERSIONS[:2],
            4,
        ),
        ("out[t + 256] = __log2f(blockDim.x == 128 ? 3.f : 7.f);", "specialise", VERSIONS, 3),
    ],
)
def test_the_device_still_approximates(here, body, kind, shapes, count):
    _, code = assemble(here, body, kind, shapes)
    assert code.count("MUFU.LG2") == count


@pytest.mark.parametrize("value", ["times(v, c) + in[t + 256]", "plus(v * c, c)", "plus(__fdividef(v, c), c)"])
def test_call_between_a_product_and_its_sum_stays(here, value):
    ptx = toolkit.compile_to_ptx(here.folder / here.write(SOURCE.format(body=f"v = {value};"), "k.cu"))
    (kernel,) = here.json("opt", here.write(ptx.read_text()), "-O2", *VERSIONS, "-o", "out.ptx").kernels()
    assert not any(one["made"] for one in kernel["restructurings"])
    assert "call" in here.read("out.ptx")


def test_versions_share_one_stack_frame(here):
    body = "float a[1000]; for (int i = 0; i < 1000; ++i) a[int(in[i])] = i; v += a[int(c)];"
    report, _ = assemble(here, body, "specialise", VERSIONS)
    assert max(map(int, re.findall(r"(\d+) bytes stack frame", report))) == 4000
