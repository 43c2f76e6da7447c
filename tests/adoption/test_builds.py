"""The nvcc launcher, and the inputs that a build leaves behind."""

import json
import os
import re
import shutil

import pytest

from adoption.sources import RACY, SPARE, cuobjdump, run, write
from harness import toolkit
from harness.paths import SYNCPROVE

LAUNCH = "void launch(float* out) { mirror<<<1, 128>>>(out, 2); }\n"
SHAPES = 'version = 1\n[[kernel]]\nname = "spare"\nblock = 128\n'
TWO_TARGETS = ["-gencode", "arch=compute_80,code=sm_80", "-gencode", "arch=compute_90,code=[sm_90,compute_90]"]


def test_launcher_reports_once_and_changes_no_byte(here):
    write(here, {"a.cu": RACY + LAUNCH})
    run(here, "nvcc", "-fatbin", *TWO_TARGETS, "a.cu", "-o", "plain", "-MD", "-MF", "plain.d", "-MT", "x")
    done = here.run(
        "nvcc", toolkit.find("nvcc"), "-fatbin", *TWO_TARGETS, "a.cu", "-o", "ours", "-MD", "-MF", "ours.d", "-MT", "x"
    )
    assert (done.status, done.out) == (0, "")
    assert done.err.count("error[race]") == 1
    assert "sum += tile[127 - t];" in done.err
    assert "a.cu (sm_80): 1 kernel: 0 proved, 1 faulty" in done.err
    assert "a.cu (sm_90)" in done.err
    assert (here.folder / "ours").read_bytes() == (here.folder / "plain").read_bytes()
    assert here.read("ours.d") == here.read("plain.d")


@pytest.mark.parametrize("form", ["-cubin", "-ptx"])
def test_launcher_fails_the_build_only_if_asked(here, form):
    write(here, {"a.cu": RACY + LAUNCH})
    done = here.run("nvcc", form, "a.cu", "-o", "built", env={"SYNCPROVE_FAIL": "1"})
    assert (done.status, here.files()) == (1, ["a.cu"])


def test_launcher_checks_ptx_that_it_is_given(here):
    write(here, {"a.cu": RACY})
    run(here, "nvcc", "-ptx", "a.cu")
    done = here.run("nvcc", "-cubin", "a.ptx", "-o", "built", env={"SYNCPROVE_FAIL": "1"})
    assert (done.status, "error[race]" in done.err, here.files()) == (1, True, ["a.cu", "a.ptx"])


def test_baseline_does_not_hide_a_race_among_more_than_a_report_shows(here):
    def with_reads(count):
        reads = "".join(f"o[{128 * i} + t] = s[(t + {32 + i}) % 128];\n" for i in range(count))
        write(
            here,
            {"a.cu": f"__global__ void k(int* o) {{ __shared__ int s[128]; int t = threadIdx.x;\ns[t] = t;\n{reads}}}"},
        )
        return ["check", "a.cu", "--block", "128"]

    for count in (5, 7):
        assert here.run(*with_reads(count), "--write-baseline", "known").status == 0
        assert here.run(*with_reads(count), "--baseline", "known").status == 0
        assert here.run(*with_reads(count + 1), "--baseline", "known").status == 1


def test_launcher_keeps_the_compilers_output_and_status(here):
    write(here, {"a.cu": "#error broken\n"})
    assert here.run("nvcc", "--version").out == run(here, "nvcc", "--version")
    done = here.run("nvcc", "-c", "a.cu")
    assert (done.status, "#error broken" in done.err) == (1, True)


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"SYNCPROVE_MODE": "fast"}, "SYNCPROVE_MODE"),
        ({"SYNCPROVE_FLAGS": "--block 0"}, "SYNCPROVE_FLAGS"),
        ({"SYNCPROVE_FLAGS": "-o report"}, "SYNCPROVE_FLAGS"),
        ({"SYNCPROVE_FAIL": "yes"}, "SYNCPROVE_FAIL"),
        ({"SYNCPROVE_MODE": "opt"}, "-dlto"),
    ],
)
def test_launcher_refuses_bad_settings(here, env, cause):
    assert cause in here.run("nvcc", "-dlto", "-c", "a.cu", env=env).refusal()


def test_opt_mode_edits_machine_code_and_embedded_ptx(here):
    write(here, {"a.cu": SPARE, "syncprove.toml": SHAPES})
    done = here.run("nvcc", "-fatbin", "-arch=sm_80", "a.cu", "-o", "a.fatbin", env={"SYNCPROVE_MODE": "opt"})
    assert (done.status, "1 edited" in done.err) == (0, True), done.err
    tools = {**os.environ, "NVDISASM_PATH": cuobjdump().removesuffix("cuobjdump")}
    assert run(here, cuobjdump(), "-sass", "a.fatbin", env=tools).count("BAR.SYNC") == 1
    ptx = run(here, cuobjdump(), "-ptx", "a.fatbin")
    assert (ptx.count("bar.sync"), ".reqntid 128" in ptx, ".loc" in ptx) == (1, True, False)
    (kernel,) = here.json("check", "a.fatbin", "--no-config", env={"CUOBJDUMP": cuobjdump()}).kernels()
    assert (kernel["verdict"], kernel["target"], kernel["block_guessed"]) == ("proved", "sm_80", False)


def test_launcher_says_what_went_unchecked(here):
    write(here, {"a.cu": SPARE, "syncprove.toml": "version = 7\n"})
    done = here.run("nvcc", "-ptx", "a.cu", env={"SYNCPROVE_MODE": "opt"})
    assert (done.status, here.read("a.ptx").count("bar.sync")) == (0, 2)
    assert "a.cu was not checked: syncprove.toml is of version 7" in done.err


def test_opt_mode_sees_through_a_script_that_only_forwards(here):
    real = re.search(r"_HERE_=(.*)", run(here, toolkit.find("nvcc"), "--dryrun", "-ptx", "a.cu"))[1]
    write(here, {"a.cu": SPARE, "syncprove.toml": SHAPES, "bin/nvcc": f'#!/bin/sh\n\nexec {real}/nvcc "$@"\n'})
    (here.folder / "bin/nvcc").chmod(0o755)
    done = here.run("nvcc", "bin/nvcc", "-ptx", "a.cu", env={"SYNCPROVE_MODE": "opt"})
    assert (done.status, here.read("a.ptx").count("bar.sync")) == (0, 1), done.err


@pytest.mark.slow
def test_compiler_behind_a_script_is_still_checked(here):
    write(here, {"a.cu": RACY + LAUNCH, "bin/nvcc": f'#!/bin/sh\nexec {toolkit.find("nvcc")} -DWRAPPED "$@"\n'})
    (here.folder / "bin/nvcc").chmod(0o755)
    done = here.run("nvcc", "bin/nvcc", "-cubin", "a.cu", "-o", "a.cubin", env={"SYNCPROVE_FAIL": "1"})
    assert (done.status, "error[race]" in done.err, here.files()) == (1, True, ["a.cu", "bin"])


def test_database_is_followed_and_results_are_cached_by_content(here, cache):
    command = f"ccache {toolkit.find('nvcc')} --options-file flags.rsp -x cu -c '../src/a b.cpp' -o a.o -MD -MF a.d"
    entries = [
        {"directory": str(here.folder / "build"), "file": "../src/a b.cpp", "command": command},
        {"directory": str(here.folder), "file": "host.cpp", "arguments": ["c++", "-c", "host.cpp"]},
        {"directory": str(here.folder), "file": "other.cu", "arguments": ["c++", "-c", "other.cu"]},
    ]
    files = {"src/a b.cpp": '#include "k.cuh"\n' + LAUNCH, "include/k.cuh": RACY}
    flags = '-I../include "--generate-code=arch=compute_86,code=[compute_86,sm_86]"'
    write(here, {**files, "build/flags.rsp": flags, "build/compile_commands.json": json.dumps(entries)})
    first = here.json("check", "-p", "build", "src")
    (kernel,) = first.kernels()
    assert (kernel["file"], kernel["target"], kernel["verdict"]) == ("src/a b.cpp", "sm_86", "faulty")
    stored = {path: path.stat().st_ctime_ns for path in cache.glob("*/*")}
    assert len(stored) == 2

    again = here.json("check", "-p", "build")
    assert (again.status, again.ledger()[0], set(cache.glob("*/*"))) == (2, [kernel], set(stored))
    assert "not checked: other.cu" in again.err

    write(here, {"include/k.cuh": RACY.replace("- t];", "- t]; __syncthreads();")})
    assert list(here.json("check", "-p", "build", "src").verdicts().values()) == ["proved"]
    assert sorted(path.name for path in (here.folder / "build").iterdir()) == ["compile_commands.json", "flags.rsp"]


@pytest.mark.slow
@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_project(here, generator):
    if shutil.which("cmake") is None:
        raise toolkit.Unavailable("needs cmake")
    project = "cmake_minimum_required(VERSION 3.22)\nproject(p CUDA)\nadd_library(p a.cu b.cu)\n"
    write(here, {"CMakeLists.txt": project, "a.cu": RACY + LAUNCH, "b.cu": SPARE})
    settings = [f"-DCMAKE_CUDA_COMPILER_LAUNCHER={SYNCPROVE};nvcc", "-DCMAKE_CUDA_ARCHITECTURES=80;90"]
    run(here, "cmake", "-G", generator, "-B", "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *settings)
    assert run(here, "cmake", "--build", "build").count("error[race]") == 1
    assert "syncprove" not in run(here, "cmake", "--build", "build")
    found = [(kernel["file"], kernel["target"]) for kernel in here.json("check", "-p", "build").kernels()]
    assert found == [("a.cu", "sm_80"), ("a.cu", "sm_90"), ("b.cu", "sm_80"), ("b.cu", "sm_90")]
