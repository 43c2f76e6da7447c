"""`--diff` and `--write`. Each test compiles its source three times, so the rarer layouts are marked slow."""

import json
import signal

import pytest

from adoption.sources import RACY, SPARE, changed_lines, git_apply, run, write

slow = pytest.mark.slow


def edit(here, command, source, *flags, block="128"):
    write(here, {"a.cu": source})
    return here.run(command, "a.cu", "--diff", *(["--block", block] if block else []), *flags)


def test_fix_patch_applies_and_keeps_encoding_and_line_ends(here):
    source = ("// caf\xe9\n" + RACY.rstrip()).replace("\n", "\r\n").encode("latin-1")
    write(here, {"a b.cu": source})
    assert here.run("fix", "a b.cu", "--diff", "--block", "128", "-o", "patch").status == 0
    assert (here.folder / "a b.cu").read_bytes() == source
    git_apply(here)
    lines = (here.folder / "a b.cu").read_bytes().splitlines(keepends=True)
    assert [line for line in lines if b"__sync" in line] == [b"    __syncthreads();\r\n"] * 2
    assert [line for line in lines if b"__sync" not in line] == [
        line for line in source.splitlines(keepends=True) if b"__sync" not in line
    ]


GENERATED = """\
template <int N> __global__ void stages(float* out) {
  __shared__ float a[N], b[N];
  int t0 = threadIdx.x;
  __syncthreads();
  a[t0] = out[t0];
  __syncthreads();
  if (N > 0)
    __syncthreads();
  b[t0] = a[t0 ^ 1]; __syncthreads();
  out[t0] = b[t0 ^ (N == 64 ? 1 : 32)];
  __syncthreads();  // done
}
template __global__ void stages<64>(float*);
template __global__ void stages<128>(float*);
"""


def test_write_keeps_what_any_instantiation_needs_and_pins_each_shape(here):
    write(here, {"a.cu": GENERATED, "syncprove.toml": 'version = 1\n[[kernel]]\nblock = "{template0}"\n'})
    (here.folder / "a.cu").chmod(0o640)
    assert set(here.json("opt", "a.cu", "--write").verdicts().values()) == {"proved"}
    edited = here.read("a.cu")
    assert (edited.count("__syncthreads"), edited.count("__syncwarp")) == (1, 1)
    assert "b[t0] = a[t0 ^ 1]; __syncthreads();" in edited
    assert "if (blockDim.x != N || blockDim.y != 1 || blockDim.z != 1) __trap();" in edited
    assert "\n  // done\n" in edited
    assert (here.folder / "a.cu").stat().st_mode & 0o777 == 0o640
    assert here.files() == ["a.cu", "syncprove.toml"]


EXCHANGE = """\
__device__ inline float exchange(float* tile, float value, int partner) {
  tile[threadIdx.x] = value;
  __syncthreads();
  return tile[threadIdx.x ^ partner];
}
"""


def exchanger(name, partner):
    body = f"__shared__ float tile[128]; out[threadIdx.x] = exchange(tile, out[threadIdx.x], {partner});"
    return f"#include <exchange.cuh>\n__global__ void {name}(float* out) {{ {body} }}\n"


def test_header_is_edited_for_all_files_in_view(here):
    write(here, {"include/exchange.cuh": EXCHANGE, "a.cu": exchanger("a", 0), "b.cu": exchanger("b", 1)})
    done = here.run("opt", ".", "--diff", "--block", "128")
    assert changed_lines(done)[-2:] == ["-__syncthreads();", "+__syncwarp();"]
    assert "+++ b/include/exchange.cuh" in done.out
    assert done.out.count("__trap") == 2


@pytest.mark.parametrize("inputs", [["."], ["-p", "build.json"]])
def test_header_of_an_excluded_file_is_left_alone(here, inputs):
    entries = [{"directory": ".", "file": f"{name}.cu", "command": f"nvcc -Iinclude -c {name}.cu"} for name in "ab"]
    write(here, {"include/exchange.cuh": EXCHANGE, "a.cu": exchanger("a", 0), "b.cu": exchanger("b", 64)})
    write(here, {"build.json": json.dumps(entries), "syncprove.toml": "version = 1\nexclude = ['b.cu']"})
    done = here.run("opt", *inputs, "--diff", "--block", "128")
    assert (done.status, done.out) == (0, "")


@slow
@pytest.mark.parametrize("flags", [["--", "-isystem", "include"], ["--kernel", "^a$", "--", "-Iinclude"]])
def test_system_header_and_unselected_caller_are_left_alone(here, flags):
    source = exchanger("a", 0) + exchanger("b", 0).split("\n")[1] + "\n"
    write(here, {"include/exchange.cuh": EXCHANGE})
    assert edit(here, "opt", source, *flags).out == ""


@slow
def test_other_arm_of_a_conditional_keeps_its_barrier(here):
    source = SPARE.replace("  tile[t] *= 2;", "#if __CUDA_ARCH__ >= 900\n  tile[127 - t] *= 2;\n#endif")
    done = edit(here, "opt", source)
    assert (done.out, "`#if`" in done.err) == ("", True)


@slow
@pytest.mark.parametrize(
    "prelude",
    [
        "__device__ constexpr int own(int t) {\n#if __CUDA_ARCH__ >= 900\nreturn 127 - t;\n#endif\nreturn t;\n}",
        "#if __CUDA_ARCH__ >= 900\nconstexpr int kFlip = 127;\n#else\nconstexpr int kFlip = 0;\n#endif\n"
        "#define own(t) (t ^ kFlip)",
    ],
)
def test_conditional_helper_that_leaves_no_instruction_keeps_the_barrier(here, prelude):
    done = edit(here, "opt", prelude + "\n" + SPARE.replace("tile[t] *= 2", "tile[own(t)] *= 2"))
    assert (done.out, "`#if`" in done.err) == ("", True)


@slow
def test_wrapper_in_another_file_says_nothing_of_its_namesake(here):
    stepping = SPARE.replace("__syncthreads();", "step();", 1).replace("const int t", "int by = 1, t")
    other = "#define step() do { __syncthreads(); ++by; } while (0)\n" + stepping.replace("*= 2", "*= by")
    write(here, {"a.cu": "#define step() __syncthreads()\n", "b.cu": other})
    done = here.run("opt", "a.cu", "b.cu", "--diff", "--block", "128")
    assert (done.status, done.out) == (0, "")


@slow
def test_loop_whose_body_is_a_macro_gets_no_braces(here):
    source = "#define ROUND { tile[t] = sum + k; __syncthreads(); sum += tile[127 - t]; }\n"
    source += RACY[: RACY.index("++k)")] + "++k)\n    ROUND\n  sum *= 2;\n  out[t] = sum;\n}\n"
    done = edit(here, "fix", source)
    assert (done.status, done.out) == (1, "")


@slow
def test_statement_that_does_more_than_synchronize_stays(here):
    source = "#define STEP() __syncthreads(), ++step\n" + SPARE.replace("__syncthreads();", "STEP();", 1)
    assert edit(here, "opt", source.replace("const int t", "int step = 1, t").replace("*= 2", "*= step")).out == ""


@slow
@pytest.mark.parametrize(
    ("prelude", "barrier"),
    [
        ("#include <cooperative_groups.h>", "cooperative_groups::this_thread_block().sync();"),
        ("#define SYNC() __syncthreads()", "SYNC();"),
        ("__device__ void meet() { __syncthreads(); }", "meet();"),
        ("", 'asm volatile("bar.sync 0;" ::: "memory");'),
    ],
)
def test_spellings_of_a_barrier(here, prelude, barrier):
    source = f"{prelude}\n{SPARE.replace('__syncthreads();', barrier)}"
    assert changed_lines(edit(here, "opt", source)) == [f"-{barrier}"]


@slow
def test_without_a_shape_only_idle_barriers_go_and_nothing_is_pinned(here):
    done = edit(here, "opt", SPARE.replace("- t];", "- t];\n  __syncthreads();"), block=None)
    assert (changed_lines(done), "__trap" in done.out) == (["-__syncthreads();"], False)
    assert " __syncthreads();\n   out[t] = tile[127 - t];\n-" in done.out


@slow
def test_assumption_is_checked_on_entry(here):
    source = SPARE.replace("float* out", "float* out, unsigned n").replace("127 - t", "t ^ (n & 127)")
    done = edit(here, "opt", source, "--assume", "n == 0")
    assert changed_lines(done) == ["-__syncthreads();"] * 2
    assert "if (!((long long)(int)n == 0LL)) __trap();" in done.out


PIPELINE = """\
template <int N> __device__ void wait() { asm volatile("cp.async.wait_group %0;" ::"n"(N) : "memory"); }
__device__ void fetch(float* to, const float* from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.commit_group;"
               ::"r"((unsigned)__cvta_generic_to_shared(to)), "l"(from) : "memory");
}
__global__ void ring(const float* in, float* out, int n) {
  constexpr int kStages = 4;
  __shared__ float tile[kStages][128];
  const int t = threadIdx.x;
  float sum = 0;
  for (int k = 0; k < kStages - 1; ++k) fetch(&tile[k][t], in + t);
#pragma unroll 1
  for (int k = 0; k < n; ++k) {
    wait<COUNT>();
    __syncthreads();
    fetch(&tile[(k + 3) % kStages][t], in + t);
    sum += tile[k % kStages][127 - t];
  }
  wait<0>();
  __syncthreads();
  out[t] = sum;
}
"""


@pytest.mark.parametrize(
    ("command", "count", "wanted"),
    [("opt", "kStages - 4", "kStages - 4 + 2"), pytest.param("fix", "3", "2", marks=slow)],
)
def test_wait_count_is_edited_at_the_call(here, command, count, wanted):
    lines = changed_lines(edit(here, command, PIPELINE.replace("COUNT", count)))
    assert lines[:2] == [f"-wait<{count}>();", f"+wait<{wanted}>();"]


@slow
def test_fix_cuts_an_assignment_that_races_with_itself(here):
    source = SPARE.replace("tile[t] *= 2;", "tile[t] += tile[(t + 40) % 128];")
    added = "+{ const auto value_to_store = tile[(t + 40) % 128]; __syncthreads(); tile[t] += value_to_store; }"
    assert changed_lines(edit(here, "fix", source))[1:] == [added]


@slow
def test_fix_puts_no_barrier_in_a_helper_that_another_kernel_calls_divergently(here):
    source = EXCHANGE.replace("  __syncthreads();\n", "") + exchanger("a", 32).split("\n")[1]
    source += "\n" + exchanger("b", 0).split("\n")[1].replace("out[threadIdx.x] =", "if (threadIdx.x & 1) out[0] =")
    done = edit(
        here, "fix", source.replace("out[0] =", "out[threadIdx.x] =").replace("0); }", "0); __syncthreads(); }")
    )
    assert (done.status, done.out) == (1, "")
    assert "ruled out by other kernels" in done.err


@slow
def test_fix_gives_a_loop_braces(here):
    loop = "for (int d = 64; d > 0; d /= 2)\n    if (t < d) tile[t] += tile[t + d];"
    done = edit(here, "fix", SPARE.replace("  __syncthreads();\n  tile[t] *= 2;", "  " + loop))
    assert changed_lines(done)[1:] == ["+for (int d = 64; d > 0; d /= 2) {", "+__syncthreads();", "+}"]


@slow
def test_read_only_source_is_not_replaced(here):
    write(here, {"a.cu": RACY})
    (here.folder / "a.cu").chmod(0o444)
    assert "read-only" in here.run("fix", "a.cu", "--write", "--block", "128").refusal()
    assert here.read("a.cu") == RACY


def test_write_keeps_hard_links_unless_the_run_reads_both_names(here):
    write(here, {"a.cu": RACY})
    (here.folder / "b.cu").hardlink_to(here.folder / "a.cu")
    assert "hard link" in here.run("fix", "a.cu", "b.cu", "--write", "--block", "128").refusal()
    assert here.read("a.cu") == RACY
    assert here.run("fix", "a.cu", "--write", "--block", "128").status == 0
    assert (here.folder / "b.cu").samefile(here.folder / "a.cu")
    assert here.read("b.cu").count("__syncthreads") == 2


def test_patch_needs_cuda_source_and_cannot_overwrite_it(here):
    write(here, {"a.cu": RACY})
    assert "overwrite" in here.run("fix", "a.cu", "--diff", "-o", "a.cu").refusal()
    assert (
        "CUDA source"
        in here.run("fix", here.write(".version 8.0\n.target sm_80\n.entry k() { ret; }"), "--diff").refusal()
    )


@slow
def test_guard_in_a_comment_does_not_count(here):
    guard = "if (blockDim.x != 128 || blockDim.y != 1 || blockDim.z != 1) __trap();"
    done = edit(here, "opt", SPARE.replace("  const int t", f"  // {guard}\n  const int t"))
    assert f"+  {guard}" in done.out


def test_count_of_a_helper_that_also_computes_with_it_stays(here):
    source = """\
template <int N> __device__ void wait_and_scale(float& sum) {
  asm volatile("cp.async.wait_group %0;" ::"n"(N) : "memory");
  sum *= N + 1;
}
__global__ void scaled(const float* in, float* out) {
  __shared__ float tile[128];
  float sum = in[128];
  const unsigned to = __cvta_generic_to_shared(&tile[threadIdx.x]);
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.commit_group;" ::"r"(to), "l"(in) : "memory");
  wait_and_scale<1>(sum);
  out[threadIdx.x] = sum * tile[threadIdx.x];
}
"""
    done = edit(here, "fix", source)
    assert "wait_and_scale<0>" not in done.out
    assert "wait" in done.out


@slow
def test_loop_whose_body_is_under_a_conditional_gets_no_braces(here):
    body = "tile[t] = sum, __syncthreads(), sum += tile[127 - t];\n"
    source = RACY[: RACY.index("++k)")] + f"++k)\n#ifndef OTHER\n{body}#else\n{body}#endif\n  out[t] = sum;\n}}\n"
    done = edit(here, "fix", source)
    assert (done.status, done.out) == (1, "")


INTERRUPTER = """
#include <signal.h>
#include <stdio.h>
#include <fcntl.h>
#include <unistd.h>
extern "C" int rename(const char* from, const char* to) noexcept {
  const int result = renameat(AT_FDCWD, from, AT_FDCWD, to);
  kill(getpid(), SIGTERM);
  return result;
}
"""


def test_interrupt_between_two_files_leaves_both_edited(here, tmp_path):
    helper = """__device__ float swap(float* s, float x) {
      s[threadIdx.x] = x;
      __syncthreads();
      return s[threadIdx.x ^ 31];
    }
    """
    caller = """#include "a.cuh"
    __global__ void k(float* d) {
      __shared__ float s[32];
      d[threadIdx.x] = swap(s, d[threadIdx.x]);
    }
    """
    write(here, {"a.cuh": helper, "k.cu": caller, "../interrupter.cpp": INTERRUPTER})
    run(here, "c++", "-shared", "-fPIC", "../interrupter.cpp", "-o", "../interrupter.so")
    done = here.run("opt", "k.cu", "--block", "32", "--write", env={"LD_PRELOAD": str(tmp_path / "interrupter.so")})
    assert (done.status, here.files()) == (-signal.SIGTERM, ["a.cuh", "k.cu"])
    assert ("__syncwarp" in here.read("a.cuh"), "__trap" in here.read("k.cu")) == (True, True)
