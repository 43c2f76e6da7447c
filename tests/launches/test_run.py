"""How `syncprove run` treats the program, and how the other commands use its record."""

import json
import shutil
import sys

import pytest

from harness import toolkit
from launches.recording import HERE, NO_GPU, record, runtime_program, syncprove, unchecked, verdicts

PROGRAM = '#include "kernels.cuh"\nint main() { fold<<<1, std::atoi("32")>>>(nullptr); }\n'


def test_output_is_passed_on(tmp_path):
    done = syncprove(tmp_path, "run", "--", runtime_program(), "print", "mirror", **NO_GPU)
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "said by the program")
    assert "no kernel ran" in done.stderr


def test_output_makes_way_for_json(tmp_path):
    done = record(tmp_path, runtime_program(), "print", "mirror", **NO_GPU).done
    assert verdicts(done) == {"mirror": "proved"}
    assert "said by the program" in done.stderr


@pytest.mark.parametrize(
    ("step", "cause"), [("fail", "status 3"), ("crash", "Aborted"), ("texture", "cudaDestroyTextureObject")]
)
def test_an_incomplete_run_fails_and_is_still_reported(tmp_path, step, cause):
    done = record(tmp_path, runtime_program(), "mirror", step, **NO_GPU).done
    assert (done.returncode, verdicts(done)) == (2, {"mirror": "proved"})
    assert cause in unchecked(done)[0]["reason"]


def test_a_run_with_no_launch_fails(tmp_path):
    recording = record(tmp_path, "true", **NO_GPU)
    assert recording.done.returncode == 2
    assert "no launch of a kernel" in recording.done.stderr
    assert not recording.path.exists()


def test_a_static_runtime_is_named_even_beside_a_shared_one(tmp_path):
    script = f"{runtime_program('-arch=sm_90')} mirror; {runtime_program()} mirror"
    done = record(tmp_path, "sh", "-c", script, **NO_GPU).done
    assert done.returncode == 2
    assert "-cudart shared" in unchecked(done)[0]["reason"]


def test_python_gets_the_hooks_and_no_stand_in(tmp_path):
    script = "import ctypes, sitecustomize, os; print(sitecustomize.__file__.startswith(os.environ['SYNCPROVE_SPOOL']))"
    script += (
        "\ntry: ctypes.CDLL('libcuda.so.1')\nexcept OSError: pass\nprint('stand_in' in open('/proc/self/maps').read())"
    )
    assert syncprove(tmp_path, "run", "--", sys.executable, "-c", script, **NO_GPU).stdout.split() == ["True", "False"]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Skipping is left to the test, so this gives a function."""
    folder = tmp_path_factory.mktemp("recorded")

    def copy_to(other):
        if not (folder / "launches.json").exists():
            shutil.copy(HERE / "programs/kernels.cuh", folder)
            (folder / "main.cu").write_text(PROGRAM)
            nvcc = ["nvcc", toolkit.find("nvcc"), "-arch=sm_90", "-lineinfo", "-cudart", "static", "main.cu"]
            assert syncprove(folder, *nvcc, SYNCPROVE_CUDART="shared").returncode == 0
            assert record(folder, "./a.out", **NO_GPU).done.returncode == 0
        for name in ("kernels.cuh", "main.cu", "launches.json"):
            shutil.copy(folder / name, other)

    return copy_to


def use(folder, *arguments, **variables):
    return syncprove(folder, *arguments, "--launches=launches.json", "--format=json", **variables)


@pytest.mark.parametrize("command", ["check", "explain"])
def test_a_record_needs_no_input_and_no_cuda(tmp_path, recorded, command):
    recorded(tmp_path)
    (tmp_path / "kernels.cuh").unlink()
    assert verdicts(use(tmp_path, command, PATH=toolkit.path_without_cuda())) == {"fold": "proved"}
    text = (tmp_path / "launches.json").read_text()
    assert text.count(".entry") == 1
    assert str(tmp_path.parent) not in text


@pytest.mark.parametrize("command", [["check"], ["opt", "-o", "out.ptx"], ["fix", "-o", "out.ptx"]], ids=lambda c: c[0])
def test_a_record_serves_the_source(tmp_path, recorded, command):
    recorded(tmp_path)
    source = tmp_path / "kernels.cuh"
    source.write_text("// A comment moves every line.\n" + source.read_text())
    done = use(tmp_path, *command, "main.cu", "--arch=sm_90", "--kernel=fold|mirror")
    assert verdicts(done)["fold"] == "proved"
    assert "never launched 1 kernel (`mirror`)" in done.stderr
    assert "stale" not in done.stderr


def test_a_stale_record_proves_nothing(tmp_path, recorded):
    recorded(tmp_path)
    source = tmp_path / "kernels.cuh"
    source.write_text(source.read_text().replace("cells[1024]", "cells[512]"))
    alone = use(tmp_path, "check")
    assert (alone.returncode, verdicts(alone)) == (2, {})
    assert "kernels.cuh has changed" in unchecked(alone)[0]["reason"]
    done = use(tmp_path, "check", "main.cu", "--arch=sm_90", "--kernel=fold")
    assert "the record is stale for 1 kernel (`fold`)" in done.stderr
    assert (
        done.stdout == syncprove(tmp_path, "check", "main.cu", "--arch=sm_90", "--kernel=fold", "--format=json").stdout
    )


def test_launches_are_part_of_the_cache_key(tmp_path, recorded):
    recorded(tmp_path)
    assert verdicts(use(tmp_path, "check")) == {"fold": "proved"}
    path = tmp_path / "launches.json"
    path.write_text(path.read_text().replace("[32,1,1]", "[96,1,1]"))
    assert verdicts(use(tmp_path, "check")) == {"fold": "faulty"}


def test_the_launcher_takes_a_record(tmp_path, recorded):
    recorded(tmp_path)
    flags = "--launches launches.json --kernel fold --format json"
    done = syncprove(tmp_path, "nvcc", "-arch=sm_90", "-ptx", "main.cu", SYNCPROVE_FLAGS=flags)
    assert json.loads(done.stderr)["kernels"][0]["verdict"] == "proved"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('launches": 1', 'launches": 2', "needs a newer syncprove"),
        ("[32,1,1]", "[2048,1,1]", "is not a block's shape"),
        ('"block"', '"blocks"', "is damaged"),
        ("i64:", "i99:", "is not an integer"),
        ("{", "", "is not a record of launches"),
    ],
)
def test_a_damaged_record_is_refused(tmp_path, old, new, message):
    path = record(tmp_path, runtime_program(), "scale", **NO_GPU).path
    path.write_text(path.read_text().replace(old, new))
    done = use(tmp_path, "check")
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [[], ["--kernel=(", "--", "touch", "ran"], ["--record=a", "-o", "a", "--", "touch", "ran"], ["--", "./absent"]],
)
def test_bad_usage_runs_nothing(tmp_path, arguments):
    assert syncprove(tmp_path, "run", *arguments).returncode == 2
    assert not (tmp_path / "ran").exists()
