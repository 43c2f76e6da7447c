"""Whatever a build's command says, its compiler decides what it means, and nothing of the build is touched."""

import json
import shutil

import pytest

from adoption.sources import RACY, SWITCHED, clang, write, write_script
from harness import toolkit
from harness.paths import SYNCPROVE

FINE = "__global__ void fine(float* data) { data[threadIdx.x] = 0; }\n"
FILES = {
    "a.cu": SWITCHED,
    "a.cpp": SWITCHED,
    "ok.cu": FINE,
    "r.rsp": "-DRACY",
    "o.rsp": "-O3",
    "sub/racy.h": "#define RACY",
}
TWO_TARGETS = ["-gencode", "arch=compute_80,code=sm_80", "-gencode", "arch=compute_90,code=sm_90"]
# Like Kokkos's: every source is CUDA, and an option that it does not know goes to the host compiler.
WRAPPER = """
for word; do case $word in
  -c|-o|-w|-D*|-arch*|-gencode*|--dryrun|[!-]*) words+=("$word");;
  *) words+=(-Xcompiler "$word");;
esac; done
nvcc -x cu -DRACY "${words[@]}"
"""


def check_build(here, command, file="a.cu", *arguments):
    entries = [
        {"directory": ".", "file": file, "command" if isinstance(command, str) else "arguments": command},
        {"directory": ".", "file": "host.cpp", "command": "no-such-c++ -c host.cpp"},
    ]
    write(here, {**FILES, "a.o": "built", "a.d": "listed", "build.json": json.dumps(entries)})
    before = sorted(here.folder.rglob("*"))
    done = here.json("check", "-p", "build.json", "--block", "128", *arguments)
    assert (sorted(here.folder.rglob("*")), here.read("a.o"), here.read("a.d")) == (before, "built", "listed")
    return done


def by_target(outcome):
    return {kernel["target"]: kernel["verdict"] for kernel in outcome.kernels()}


@pytest.mark.parametrize(
    "command",
    [
        "nvcc --compress-mode size -DRACY -arch=sm_80 -c a.cu -o a.o",
        "nvcc -DRACY --prec-div false -arch=sm_80 -c a.cu -o a.o -MD -MF a.d --keep",
        "nvcc --options-file r.rsp,o.rsp -arch=sm_80 -c a.cu -o a.o",
        "nvcc -DRACY --optix-ir -arch=sm_80 a.cu -o a.optixir",
        "nvcc -DRACY -gencode arch=compute_80,code=lto_80 -dc a.cu",
        "nvcc -Xcompiler -DRACY -arch=sm_80 ok.cu a.cu -o program",
        "NVCC_APPEND_FLAGS=-DRACY nvcc -arch=sm_80 -c a.cu -o a.o",
        "cmake -E env CPATH=sub nvcc -include racy.h -arch=sm_80 -c a.cu -o a.o",
        "cmake -E chdir sub nvcc -include racy.h -arch=sm_80 -c ../a.cu -o ../a.o",
        "env -C sub nvcc -include racy.h -arch=sm_80 -c ../a.cu -o ../a.o",
        "nvcc -DRACY -arch=sm_80 --time times.csv -Xcompiler '\"-Wp\\,-MD\\,a.d\"' -c a.cu -o a.o",
        "cd . && nvcc -DRACY -arch=sm_80 -c a.cu -o a.o 2>&1 >log && cp -f a.o b.o",
        "(cd /); export NVCC_PREPEND_FLAGS='-include racy.h'; cd sub && sccache nvcc -arch=sm_80 -c ../a.cu | tee log",
        ["sh", "-c", "syncprove nvcc nvcc -DRACY -arch=sm_80 -c a.cu -o a.o"],
    ],
    ids=str,
)
def test_race_is_found(here, command):
    assert by_target(check_build(here, command)) == {"sm_80": "faulty"}


def test_every_target_that_nvcc_builds_is_checked(here):
    verdicts = by_target(check_build(here, "nvcc -DRACY_ARCH=900 -arch=all-major -c a.cu -o a.o"))
    assert (verdicts.pop("sm_90"), set(verdicts.values()), len(verdicts) >= 3) == ("faulty", {"proved"}, True)


def test_target_is_the_compilers_default_and_not_ours(here):
    assert by_target(check_build(here, "nvcc -DRACY_ARCH=750 -c a.cu -o a.o")) == {"sm_75": "faulty"}


@pytest.mark.parametrize(
    ("file", "options"),
    [("a.cu", "-DRACY_ARCH=900"), ("a.cpp", "-x cuda -O2 -DRACY_ARCH=900"), ("a.cu", "-O2 -fgpu-rdc -DRACY_ARCH=900")],
)
def test_clang_in_a_database(here, file, options):
    command = f"{clang()} {options} --cuda-gpu-arch=sm_80 --offload-arch=sm_90 -c {file} -o a.o -MD -MF a.d"
    assert by_target(check_build(here, command, file)) == {"sm_80": "proved", "sm_90": "faulty"}


@pytest.mark.parametrize("name", ["nvcc_wrapper", "our-compiler"])
def test_wrapper_in_a_database(here, name):
    wrapper = write_script(here, name, WRAPPER)
    assert by_target(check_build(here, f"{wrapper} -arch=sm_80 -fPIC -c a.cpp -o a.o", "a.cpp")) == {"sm_80": "faulty"}


@pytest.mark.parametrize(
    ("command", "file", "cause"),
    [
        ("/opt/absent/nvcc_wrapper -DRACY -arch=sm_80 -c a.cpp -o a.o", "a.cpp", "cannot run"),
        ("nvcc --options-file gone.rsp -DRACY -arch=sm_80 -x cu -c a.cpp -o a.o", "a.cpp", "gone.rsp"),
        ("absent-clang++ -x cuda -c a.cpp -o a.o", "a.cpp", "cannot run"),
        ("c++ -DKOKKOS_DEPENDENCE -arch=sm_80 -c a.cpp -o a.o", "a.cpp", "c++ failed"),
        ("c++ -x c++ -c a.cu -o a.o", "a.cu", "neither nvcc nor clang"),
        ("nvcc -arch=sm_80 -c ok.cu", "a.cu", "ok.cu instead"),
        ("nvcc -E a.cu", "a.cu", "no device code"),
        ("nvcc $FLAGS -c a.cu", "a.cu", "$FLAGS"),
        (". ./setup && nvcc -c a.cu", "a.cu", "only a shell"),
        ("nvcc '-DRACY -c a.cu", "a.cu", "quote"),
    ],
)
def test_command_that_cannot_be_followed_is_listed(here, command, file, cause):
    done = check_build(here, command, file)
    kernels, (unchecked,) = done.ledger()
    assert (done.status, kernels, unchecked["file"]) == (2, [], file)
    assert cause in unchecked["reason"]


def test_target_that_does_not_compile_costs_only_itself(here):
    write(here, {"a.cu": "#if __CUDA_ARCH__ == 900\n#error too new\n#endif\n" + RACY})
    done = here.json("check", "a.cu", "--block", "128", "--", *TWO_TARGETS)
    (kernel,), (unchecked,) = done.ledger()
    assert (done.status, kernel["target"], unchecked["target"], "too new" in unchecked["reason"]) == (
        2,
        "sm_80",
        "sm_90",
        True,
    )


@pytest.mark.parametrize(
    ("arguments", "verdicts"),
    [
        ([], {"sm_80": "proved"}),
        (["--arch", "sm_90a"], {"sm_90a": "faulty"}),
        (["--", "-arch=sm_90a"], {"sm_90a": "faulty"}),
        (["--", "-optf", "target.rsp"], {"sm_90": "faulty"}),
        (["--", *TWO_TARGETS], {"sm_80": "proved", "sm_90": "faulty"}),
    ],
    ids=str,
)
def test_targets_of_a_single_file(here, arguments, verdicts):
    write(here, {"a.cu": "#define RACY_ARCH 900\n" + SWITCHED, "target.rsp": "-arch=sm_90"})
    assert by_target(here.json("check", "a.cu", "--block", "128", *arguments)) == verdicts


@pytest.mark.parametrize("kind", ["clang", "wrapper"])
def test_other_compilers_for_a_single_file_and_in_the_launcher(here, kind):
    write(here, {"a.cu": "#define RACY\n" + SWITCHED})
    compiler = clang() if kind == "clang" else write_script(here, "nvcc_wrapper", WRAPPER)
    done = here.json("check", "a.cu", "--block", "128", env={"CUDACXX": compiler})
    assert (by_target(done), done.kernels()[0]["findings"][0]["locations"][0]["line"]) == ({"sm_80": "faulty"}, 4)
    target = "--cuda-gpu-arch=sm_80" if kind == "clang" else "-arch=sm_80"
    built = here.run("nvcc", compiler, target, "-c", "a.cu", "-o", "a.o", env={"SYNCPROVE_FLAGS": "--block 128"})
    assert (built.status, "error[race]" in built.err, "a.o" in here.files()) == (0, True, True), built.err


def test_source_edits_with_clang(here):
    write(here, {"a.cu": RACY})
    assert here.run("fix", "a.cu", "--block", "128", "--write", env={"CUDACXX": clang()}).status == 0
    assert here.read("a.cu").count("__syncthreads();") == 2


def test_cache_follows_an_options_file(here):
    write(here, {"a.cu": "__global__ void k(float* data) { data[0] /= data[1]; }\n"})
    for precise in ("true", "false"):
        here.write(f"--prec-div={precise}", "flags.rsp")
        assert ("div.rn" in here.run("opt", "a.cu", "--", "-optf", "flags.rsp").out) == (precise == "true")


def test_header_that_is_saved_during_a_run_leaves_no_stale_proof(here):
    write(here, {"a.cu": '#include "mode.h"\n' + SWITCHED, "mode.h": "#define RACY", "mended.h": ""})
    # The save comes just after the source has been preprocessed.
    host = write_script(here, "bin/g++", 'g++ "$@" || exit\n[[ $* != *a.cu* || ! -e mended.h ]] || mv mended.h mode.h')
    arguments = ("check", "a.cu", "--block", "128", "--", "-ccbin", host)
    assert (by_target(here.json(*arguments)), here.read("mode.h")) == ({"sm_80": "faulty"}, "")
    assert by_target(here.json(*arguments)) == {"sm_80": "proved"}
    here.write("#define RACY", "mode.h")
    assert by_target(here.json(*arguments)) == {"sm_80": "faulty"}


def test_cache_serves_another_checkout_and_another_install(here, cache, tmp_path):
    def check_in(name):
        project = tmp_path / name
        shutil.copytree(here.folder, project)
        entry = {
            "directory": f"{project}/build",
            "file": f"{project}/a.cu",
            "arguments": ["nvcc", "-c", f"{project}/a.cu"],
        }
        (project / "build/compile_commands.json").write_text(json.dumps([entry]))
        command = shutil.copy(SYNCPROVE, project / "installed")
        done = toolkit.run(
            [command, "check", "-p", project / "build", "--block", "128", "--format", "json"], accept=[1]
        )
        return done.stdout, sorted(cache.glob("*/*"))

    write(here, {"a.cu": "const char* place = __FILE__;\n" + RACY, "build/compile_commands.json": ""})
    (first, stored), (second, stored_later) = check_in("first"), check_in("second place")
    assert (len(stored), stored_later) == (2, stored)
    assert second == first.replace("/first/", "/second place/") != first


@pytest.mark.parametrize("name", ["a$(touch ran).cu", "b`touch ran`.cu", "$(touch ran)/c.cu", "@d.cu", "-e.cu"])
def test_file_name_stays_text(here, name):
    write(here, {name: RACY})
    (report,) = here.json("check", ".", "--block", "128").kernels()
    assert (report["verdict"], report["findings"][0]["locations"][0]["file"].endswith(name)) == ("faulty", True)
    assert "ran" not in here.files()


@pytest.mark.parametrize(("name", "is_wrapped"), [('a";touch ran;".cu', False), ("a$(touch ran).cu", True)])
def test_path_that_no_quoting_makes_safe_is_listed(here, name, is_wrapped):
    write(here, {name: RACY})
    env = {"CUDACXX": write_script(here, "careless", 'eval nvcc "$@"')} if is_wrapped else {}
    _, (unchecked,) = here.json("check", ".", env=env).ledger()
    assert ("rename it" in unchecked["reason"], "ran" in here.files()) == (True, False)


def test_path_that_the_database_does_not_compile_is_listed(here):
    kernels, unchecked = check_build(here, "nvcc -arch=sm_80 -c a.cu", "a.cu", "a.cu", "ok.cu").ledger()
    assert (len(kernels), [one["file"] for one in unchecked]) == (1, ["ok.cu"])


def test_same_device_code_with_other_launches_is_checked_again(here):
    body = "__shared__ volatile int s[32]; int t = threadIdx.x; s[t % 32] = o[t]; o[t] = s[t % 32] + 1;"
    kernel = f"__global__ void k(int* o) {{ {body} }}"
    entries = [{"directory": ".", "file": "a.cu", "command": f"nvcc -DN={n} -arch=sm_80 -c a.cu"} for n in (32, 64)]
    write(here, {"a.cu": kernel + "\nvoid f(int* o) { k<<<1, N>>>(o); }\n", "build.json": json.dumps(entries)})
    assert sorted(one["verdict"] for one in here.json("check", "-p", "build.json").kernels()) == ["faulty", "proved"]
