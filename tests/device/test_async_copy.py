"""The header library from outside: what must not compile, what `check` proves, and use as a CMake package."""

import importlib.metadata
import re

import pytest

from harness import command, toolkit
from harness.paths import BUILD, ROOT

HERE = ROOT / "tests" / "device"
EXAMPLES = ROOT / "examples"


def cutlass_flags():
    try:
        package = importlib.metadata.distribution("nvidia-cutlass")
    except importlib.metadata.PackageNotFoundError:
        raise toolkit.Unavailable("needs the Python package nvidia-cutlass") from None
    return ["--expt-relaxed-constexpr", f"-I{package.locate_file('cutlass_library/source/include')}"]


def errors_by_line(source, *flags):
    """Each error of a failed compilation, under the outermost line of `source` that it names."""
    arguments = ["-std=c++17", "-arch=sm_90", "-ptx", "--diag-error=2810,3004", f"-I{ROOT / 'include'}", *flags]
    done = toolkit.run([toolkit.find("nvcc"), *arguments, source, "-o", "/dev/null"], accept=(1, 2))
    name = re.escape(source.name)
    errors = {}
    for message in re.split(r"\n(?=\S+\(\d+\): (?:error|warning))", done.stderr):
        if re.match(r"\S+\(\d+\): error", message):
            lines = re.findall(rf"{name}\((\d+)\): error|at line (\d+) of \S*{name}", message)
            line = int("".join(lines[-1]))
            errors[line] = errors.get(line, "") + message
    return errors


def assert_marked_lines_fail(source, *flags):
    lines = enumerate(source.read_text().splitlines(), start=1)
    marks = {number: line.split("// error: ")[1] for number, line in lines if "// error: " in line}
    errors = errors_by_line(source, *flags)
    assert sorted(errors) == sorted(marks)
    for number, text in marks.items():
        # The compiler echoes source lines without their comments, so a mark cannot match itself.
        assert text in errors[number]


def test_misuse_does_not_compile():
    assert_marked_lines_fail(HERE / "misuse.cu")


def test_misuse_with_cutlass_does_not_compile():
    assert_marked_lines_fail(HERE / "misuse_cutlass.cu", *cutlass_flags())


def verdicts(source, arch, *flags):
    ptx = toolkit.compile_to_ptx(source, ["-std=c++17", *flags], arch=arch)
    return {kernel["name"]: kernel for kernel in command.check(ptx, "--strict")}


@pytest.mark.parametrize(
    ("name", "arch"),
    [
        ("transpose", "sm_75"),
        ("transpose", "sm_90"),
        ("cute_copy", "sm_80"),
        ("cutlass_pipeline", "sm_90a"),
        ("unaligned_gemm", "sm_80"),
    ],
)
def test_example_is_proved(name, arch):
    kernels = verdicts(
        EXAMPLES / f"{name}.cu", arch, *(cutlass_flags() if name in {"cute_copy", "cutlass_pipeline"} else [])
    )
    assert kernels
    for kernel in kernels.values():
        assert kernel["verdict"] == "proved", command.describe(kernel)


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_producer_example_is_proved(arch):
    ptx = toolkit.compile_to_ptx(EXAMPLES / "row_sums.cu", ["-std=c++17"], arch=arch)
    (kernel,) = command.check(ptx, "--strict", "--box", "384")
    assert kernel["verdict"] == "proved", command.describe(kernel)


@pytest.mark.slow
def test_wgmma_example_is_proved_unless_a_product_may_outlast_its_slot(tmp_path):
    ptx = toolkit.compile_to_ptx(EXAMPLES / "unaligned_gemm.cu", ["-std=c++17"], arch="sm_90a")
    # The sixteen maps of B follow those of A, and each brings a stripe.
    boxes = [flag for stripe in range(16) for flag in ("--box", f"param0[{2176 + 128 * stripe}]=1280")]
    flags = ["--block", "384", "--box", "16384", *boxes]
    (kernel,) = command.check(ptx, "--kernel", "_ZN4gemm6hopper6kernelI6__halfEEvNS0_9ArgumentsIT_EE", *flags)
    assert kernel["verdict"] == "proved", command.describe(kernel)
    hasty = tmp_path / "hasty.ptx"
    hasty.write_text(ptx.read_text().replace("wgmma.wait_group.sync.aligned 1", "wgmma.wait_group.sync.aligned 2"))
    (kernel,) = command.check(hasty, "--kernel", kernel["name"], *flags)
    assert "async-hazard" in {finding["rule"] for finding in kernel["findings"]}, command.describe(kernel)


@pytest.mark.parametrize(("flags", "verdict"), [([], "proved"), (["-DRELEASES_EARLY"], "faulty")])
def test_ring_of_two_blocks_is_proved_unless_a_slot_is_released_early(flags, verdict):
    ptx = toolkit.compile_to_ptx(HERE / "shared_ring.cu", ["-std=c++17", *flags], arch="sm_90a")
    (kernel,) = command.check(ptx, "--block", "128", "--box", "128")
    assert kernel["verdict"] == verdict, command.describe(kernel)


def test_check_catches_the_misuse_that_compiles():
    errors = {
        name: {finding["rule"] for finding in kernel["findings"] if finding["severity"] == "error"}
        for name, kernel in verdicts(HERE / "unawaited.cu", "sm_80").items()
    }
    assert not errors["waits"]
    assert "async-hazard" in errors["never_waits"]
    assert "async-hazard" in errors["waits_too_late"]
    assert "divergent-barrier" in errors["waits_in_one_warp"]


def test_installed_package_builds_a_kernel_and_rejects_a_dropped_continuation(tmp_path):
    toolkit.find("nvcc")
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    toolkit.run(["cmake", "--install", BUILD, "--prefix", prefix, "--component", "async_copy"])
    toolkit.run(["cmake", "-S", HERE / "package_user", "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}"])
    toolkit.run(["cmake", "--build", build, "--target", "waits"])
    done = toolkit.run(["cmake", "--build", build, "--target", "forgets"], accept=(1, 2))
    assert re.search(r"error.*nodiscard", done.stdout + done.stderr)
