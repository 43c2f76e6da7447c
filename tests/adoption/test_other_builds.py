"""A source edit holds in builds other than the one that was checked, or refuses them."""

import pytest

from adoption.sources import changed_lines, write

slow = pytest.mark.slow


def kernel(body, head="__global__ void k(int* __restrict__ out, int n)"):
    return f"{head} {{\n  __shared__ int row[128];\n  const int t = threadIdx.x;\n{body}\n}}\n"


def exchange(partner):
    return f"  row[t] = out[t];\n  __syncthreads();\n  out[t] = row[{partner}];"


def edit(here, command, source, *flags):
    write(here, {"a.cu": source})
    return here.run(command, "a.cu", "--block", "128", *flags)


TEMPLATE = "template <class T, int Flip> __global__ void k(T* __restrict__ out)"
SAME_TYPE = "::std::is_same<T, int>::value"
PINNED = {
    "template": (
        kernel(exchange("t ^ Flip"), TEMPLATE) + "template __global__ void k<int, FLIP>(int*);\n",
        ["-DFLIP=0"],
        f"{SAME_TYPE} && Flip == 0",
    ),
    "default": (
        "#ifndef FLIP\n#define FLIP 0\n#endif\nconstexpr int kFlip = FLIP;\n" + kernel(exchange("t ^ kFlip")),
        ["-O3"],
        "FLIP == 0",
    ),
    "flag": (kernel(exchange("t ^ FLIP")), ["-DFLIP=0"], "FLIP == 0"),
}


@pytest.mark.parametrize("kind", ["template", "default", pytest.param("flag", marks=slow)])
def test_edit_pins_what_another_build_could_change(here, kind):
    source, flags, test = PINNED[kind]
    assert edit(here, "opt", source, "--write", "--", *flags).status == 0
    assert f"static_assert({test}," in here.read("a.cu")
    assert "__syncthreads" not in here.read("a.cu")
    assert "not proved for this build" in here.run("check", "a.cu", "--block", "128", "--", "-DFLIP=64").refusal()


@pytest.mark.parametrize(
    "prelude",
    [
        "#ifdef WIDE\nconstexpr int kFlip = 64;\n#else\nconstexpr int kFlip = 0;\n#endif\n",
        pytest.param("#ifdef WIDE\n#define kFlip 64\n#endif\n#ifndef WIDE\n#define kFlip 0\n#endif\n", marks=slow),
        pytest.param("#ifndef kFlip\n#define kFlip (t - t)\n#endif\n", marks=slow),
        pytest.param("#ifndef kFlip\nconstexpr int kFlip = 0;\n#endif\n", marks=slow),
        pytest.param("enum {\n#ifdef WIDE\n  kWide,\n#endif\n  kFlip\n};\n", marks=slow),
        '#ifdef WIDE\n#include "wide.h"\n#else\n#include "narrow.h"\n#endif\n',
    ],
)
def test_kernel_is_left_alone_if_a_name_cannot_be_pinned(here, prelude):
    write(here, {"narrow.h": "constexpr int kFlip = 0;\n"})
    done = edit(here, "opt", prelude + kernel(exchange("t ^ kFlip")), "--diff")
    assert (done.out, "`kFlip`" in done.err) == ("", True)


def test_helper_keeps_its_barrier_for_a_kernel_that_this_build_leaves_out(here):
    helper = (
        "__device__ inline int swap(int* row, int* out, int t, int flip) {\n"
        + exchange("t ^ flip")
        + "\n  return 0;\n}\n"
    )
    wide = kernel("  swap(row, out, t, 64);", "__global__ void wide(int* out)")
    source = helper + kernel("  swap(row, out, t, 1);")
    assert "+__syncwarp();" in changed_lines(edit(here, "opt", source, "--diff"))
    assert edit(here, "opt", f"{source}#ifdef WIDE\n{wide}#endif\n", "--diff").out == ""


ASSERTED = "#include <cassert>\n" + kernel(
    "  assert(n <= 32);\n  if (t < n) row[t] = out[t];\n  __syncthreads();\n  if (t < n) out[t] = row[n - 1 - t];"
)
READ_BY_ASSERT = "#include <cassert>\n" + kernel(exchange("t") + "\n  assert(row[127 - t] >= 0);")


@pytest.mark.parametrize(("source", "flag"), [(ASSERTED, "-O3"), (READ_BY_ASSERT, "-DNDEBUG")], ids=["on", "off"])
def test_edit_holds_with_and_without_asserts(here, source, flag):
    done = edit(here, "opt", source, "--diff", "--", flag)
    assert (done.status, done.out) == (0, "")


@slow
def test_repair_does_not_rest_on_an_assert(here):
    done = edit(here, "fix", ASSERTED.replace("  __syncthreads();\n", ""), "--diff")
    assert "+__syncwarp();" not in changed_lines(done)


@slow
def test_repair_in_a_branch_pins_the_template_argument(here):
    head = "template <bool Full> __global__ void k(int* __restrict__ out, int n)"
    body = "  if (Full || t < n) {\n    row[t] = out[t];\n    out[t] = row[127 - t];\n  }"
    done = edit(here, "fix", kernel(body, head) + "template __global__ void k<true>(int*, int);\n", "--diff")
    assert "+__syncthreads();" in changed_lines(done)
    assert "static_assert(Full == true," in done.out


@pytest.mark.parametrize(
    "option",
    [
        "if (wait) __syncthreads();",
        pytest.param("if (!wait) return;\n  __syncthreads();", marks=slow),
        pytest.param("if (wait == 0) { *slot += 1; } else { __syncthreads(); }", marks=slow),
    ],
)
def test_optional_barrier_of_a_helper_stays(here, option):
    helper = f"__device__ inline void put(int* slot, int value, int wait) {{\n  *slot = value;\n  {option}\n}}\n"
    done = edit(here, "opt", helper + kernel("  put(row + t, out[t], 1);\n  out[t] = row[t] + 1;"), "--diff")
    assert (done.out, "helper's option" in done.err) == ("", True)


def test_comment_silences_only_its_own_accesses(here):
    body = (
        "  row[t] = out[t];\n"
        "  const int stale = row[t ^ 32];  // syncprove: allow(race) an old value will do\n"
        "  out[t] = stale + row[t ^ 64];"
    )
    write(here, {"a.cu": kernel(body)})
    done = here.json("check", "a.cu", "--block", "128")
    (loud,) = [finding for finding in done.kernels()[0]["findings"] if "silenced" not in finding]
    assert (done.status, {at["line"] for at in loud["locations"]} >= {4, 6}) == (1, True)
