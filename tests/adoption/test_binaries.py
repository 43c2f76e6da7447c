"""Machine code is checked through the PTX for its own target, or else listed as unchecked."""

import pytest

from adoption.sources import SWITCHED, cuobjdump, run, write
from harness.toolkit import Unavailable

ONLY_SM_80 = ["-gencode", "arch=compute_80,code=sm_80"]


@pytest.fixture(autouse=True)
def sources(here, monkeypatch):
    try:
        write(here, {"a.cu": SWITCHED, "b.cu": SWITCHED.replace("mirror", "other")})
        monkeypatch.setenv("CUOBJDUMP", cuobjdump())
    except Unavailable as missing:
        pytest.skip(str(missing))


def check(here, *arguments):
    done = here.json("check", "--block", "128", *arguments)
    kernels, unchecked = done.ledger()
    checked = [(kernel["demangled"], kernel["target"], kernel["verdict"]) for kernel in kernels]
    return done.status, checked, [(one.get("demangled"), one.get("target")) for one in unchecked]


def test_kernel_without_ptx_is_listed_until_the_user_accepts_it(here):
    run(here, "nvcc", "-DRACY", *ONLY_SM_80, "-c", "a.cu")
    run(here, "nvcc", "-arch=sm_80", "-c", "b.cu")
    run(here, "ar", "rc", "mix.a", "a.o", "b.o")
    checked, unchecked = [("other", "sm_80", "proved")], [("mirror", "sm_80")]
    assert check(here, "mix.a") == (2, checked, unchecked)
    assert check(here, "a.o") == (2, [], unchecked)
    assert check(here, "mix.a", "--kernel", "other") == (0, checked, [])
    assert check(here, "mix.a", "--write-baseline", "known") == (0, checked, unchecked)
    assert check(here, "mix.a", "--baseline", "known") == (0, checked, unchecked)
    assert check(here, "mix.a", "a.o", "--baseline", "known")[0] == 2
    here.write("version = 1\nexclude = ['*.a']", "syncprove.toml")
    assert check(here, "mix.a") == (0, checked, unchecked)


def test_ptx_for_another_target_proves_nothing(here):
    run(
        here,
        "nvcc",
        "-DRACY_ARCH=800",
        *ONLY_SM_80,
        "-gencode",
        "arch=compute_90,code=[sm_90,compute_90]",
        "-c",
        "a.cu",
    )
    assert check(here, "a.o") == (2, [("mirror", "sm_90", "proved")], [("mirror", "sm_80")])


def test_ptx_of_a_namesake_proves_nothing(here):
    write(here, {"a.cu": "static " + SWITCHED + "static void* used __attribute__((used)) = (void*)mirror;"})
    run(here, "nvcc", "-DRACY", *ONLY_SM_80, "-Xcompiler", "-fPIC", "-c", "a.cu", "-o", "racy.o")
    run(here, "nvcc", "-arch=sm_80", "-Xcompiler", "-fPIC", "-c", "a.cu", "-o", "fine.o")
    run(here, "c++", "-shared", "racy.o", "fine.o", "-o", "both.so")
    assert check(here, "both.so") == (2, [("mirror", "sm_80", "proved")], [("mirror", "sm_80")])


def test_thin_archive_is_read_from_any_folder(here):
    (here.folder / "lib").mkdir()
    run(here, "nvcc", "-DRACY", "-arch=sm_80", "-c", "a.cu", "-o", "lib/a.o")
    run(here, "ar", "rcT", "lib/thin.a", "lib/a.o")
    assert check(here, "lib/thin.a") == (1, [("mirror", "sm_80", "faulty")], [])


@pytest.mark.parametrize("options", [["-cubin", "-arch=sm_80"], ["-dc", "-gencode", "arch=compute_80,code=lto_80"]])
def test_file_with_no_ptx_at_all(here, options):
    run(here, "nvcc", *options, "a.cu", "-o", "built")
    status, checked, unchecked = check(here, "built")
    assert (status, checked, len(unchecked)) == (2, [], 1)


def test_relocatable_code_is_checked_once_linked(here):
    write(here, {"main.cu": "__global__ void child() {} __global__ void parent() { child<<<1, 1>>>(); } int main() {}"})
    run(here, "nvcc", "-DRACY", "-arch=sm_80", "-rdc=true", "a.cu", "main.cu", "-o", "program")
    status, checked, unchecked = check(here, "program")
    assert (status, sorted(name for name, _, _ in checked), unchecked) == (1, ["child", "mirror", "parent"], [])
