"""What the recorders see: the stand-in, CUPTI's under a mock driver, and CUPTI's on a GPU."""

import json
import shutil

import pytest

from corpus.catalog import cutlass_flags
from harness import toolkit
from harness.paths import ROOT
from launches.recording import (
    HERE,
    MAP_BOXES,
    NO_GPU,
    build,
    driver_program,
    image,
    record,
    require_hopper,
    runtime_program,
    syncprove,
    toolkit_folder,
    unchecked,
    verdicts,
)


def mock_variables(folder):
    if not (toolkit_folder() / "include/cupti.h").exists():
        raise toolkit.Unavailable("needs CUPTI's headers")
    library = build(HERE / "fake_cupti.cpp", "-shared", "-Xcompiler=-fPIC", "-cudart=none")
    (folder / "libcuda.so.1").symlink_to(library)
    return {"LD_LIBRARY_PATH": str(folder), "SYNCPROVE_CUPTI": str(library)}


@pytest.fixture(params=["stand-in", "gpu"])
def run(request, tmp_path):
    def run_steps(*steps):
        if request.param == "stand-in":
            return record(tmp_path, runtime_program(), *steps, **NO_GPU)
        require_hopper()
        return record(tmp_path, runtime_program("-arch=sm_90"), *steps)

    return run_steps


@pytest.fixture(params=["stand-in", "mock", "gpu"])
def load(request, tmp_path):
    def load_image(path, *prefix):
        if request.param == "gpu":
            require_hopper()
        variables = mock_variables(tmp_path) if request.param == "mock" else {} if request.param == "gpu" else NO_GPU
        return record(tmp_path, *prefix, driver_program(), path, **variables)

    return load_image


def test_declarations_match_the_headers(tmp_path):
    toolkit.run(
        [toolkit.find("nvcc"), "-std=c++20", "-x=c++", f"-I{ROOT / 'src'}", "-c", HERE / "abi.cu", "-o", tmp_path / "o"]
    )


def test_each_launch_is_checked(run):
    recording = run("mirror", "fold32", "fold96")
    assert verdicts(recording.done) == {"mirror": "proved", "fold": "faulty"}
    assert recording.done.returncode == 1
    assert recording.launches("mirror") == [
        {"block": [64, 1, 1], "grid": [2, 1, 1], "cluster": [1, 1, 1], "shared": 256}
    ]
    assert "never launched, and so not checked: 2 kernels (`scale`, `store_tiles`)" in recording.done.stderr


def test_only_integers_that_are_read_are_kept(run):
    (launch,) = run("reserve", "scale").launches("scale")
    assert launch["values"] == {"param0[8]": "i32:7", "param0[24]": "i64:3", "param0[32]": "i64:0"}
    (group,) = launch["same_allocation"]
    assert {"param0", "param1"} <= set(group)
    assert "param2" not in group


def test_repeats_add_nothing(run):
    once = run("scale").path.read_text()
    assert run("scale").path.read_text() == once
    assert len(run("repeats").launches("scale")) == 1


def test_the_cap_keeps_the_extremes(run):
    recording = run("many")
    counts = {launch["values"]["param0[8]"] for launch in recording.launches("scale")}
    assert len(counts) == 32
    assert {"i32:8", "i32:77", "i32:1600"} <= counts
    assert "more distinct launches" in recording.done.stderr


def test_attributes(run):
    clustered, dependent, cooperative = run("attributes").launches("mirror")
    assert clustered["cluster"] == [2, 1, 1]
    assert dependent["depends_on"] == "fold"
    assert cooperative["cooperative"]


@pytest.mark.parametrize("on_gpu", [False, True], ids=["stand-in", "gpu"])
def test_a_dependent_launch_is_checked_against_its_predecessor(tmp_path, on_gpu):
    if on_gpu:
        require_hopper()
    program = build(HERE / "programs/dependent.cu", "-arch=sm_90", "-cudart=shared")
    recording = record(tmp_path, program, **({} if on_gpu else NO_GPU))
    (launch,) = recording.launches("in_order")
    assert launch["shares"] == {"param0": "read", "param1": "none", "param2": "write", "param3": "none"}
    for done in (recording.done, syncprove(tmp_path, "check", "--launches", recording.path, "--format=json")):
        kernels = {kernel["name"]: kernel for kernel in json.loads(done.stdout)["kernels"]}
        assert {name: kernel["properties"]["global"] for name, kernel in kernels.items()} == {
            "produce": "proved",
            "in_order": "proved",
            "reads_output_early": "faulty",
            "overwrites_input_early": "faulty",
            "reads_near_output": "unproved",
            "after_a_wait_on_the_host": "unproved",
            "third_in_a_chain": "unproved",
            "produce_backwards": "proved",
            "after_writes_from_the_end": "unproved",
        }
        assert "still reading it" in kernels["overwrites_input_early"]["findings"][0]["message"]


@pytest.mark.parametrize("on_gpu", [False, True], ids=["stand-in", "gpu"])
def test_the_end_of_a_buffer_is_not_taken_for_its_neighbour(tmp_path, on_gpu):
    if on_gpu:
        require_hopper()
    program = build(HERE / "programs/dependent.cu", "-arch=sm_90", "-cudart=shared", "-DLENGTH=1024")
    kernels = json.loads(record(tmp_path, program, **({} if on_gpu else NO_GPU)).done.stdout)["kernels"]
    verdicts = {kernel["name"]: kernel["properties"]["global"] for kernel in kernels}
    assert verdicts["after_writes_from_the_end"] == "unproved"
    assert verdicts["reads_output_early"] == "faulty"


def test_no_launch_overlaps_another_before_sm_90(tmp_path):
    program = build(HERE / "programs/dependent.cu", "-arch=sm_80", "-cudart=shared")
    kernels = json.loads(record(tmp_path, program, **NO_GPU).done.stdout)["kernels"]
    assert {kernel["properties"]["global"] for kernel in kernels} == {"proved"}


def test_graphs(run):
    launches = run("graphs").launches("mirror")
    assert [(one["block"][0], one["cluster"][0]) for one in launches] == [(32, 1), (64, 1), (96, 2), (128, 2)]


def test_tensor_maps(run):
    assert run("maps").launches("store_tiles")[0]["boxes"] == MAP_BOXES


def test_children_and_threads(run):
    assert run("child", "threads").widths("mirror") == [32, 64, 96, 128, 160]


@pytest.mark.parametrize(
    "flags",
    [["-ptx"], ["-fatbin"], ["-fatbin", "--compress-mode=speed"], ["-fatbin", "--compress-mode=none"]],
    ids=" ".join,
)
def test_a_module_loaded_at_run_time(load, flags):
    recording = load(image(*flags))
    assert recording.widths("mirror") == [64]
    (launch,) = recording.launches("store_tiles")
    assert (launch["boxes"], launch["cluster"], launch["depends_on"]) == (MAP_BOXES, [2, 1, 1], "mirror")
    assert unchecked(recording.done) == []


def test_machine_code_alone_is_unchecked(load):
    done = load(image("-cubin")).done
    assert done.returncode == 2
    assert [entry["kernel"] for entry in unchecked(done)] == ["mirror", "store_tiles"]
    assert "-fatbin" in unchecked(done)[0]["reason"]


def leave_hint(folder, kernel, flags):
    """The start of a command that does what a framework's hook does."""
    hints = folder / "hints"
    hints.mkdir(exist_ok=True)
    for kind in ("ptx", "cubin"):
        shutil.copy(image(f"-{kind}"), hints / f"hint-{kernel}.{kind}")
    (hints / f"hint-{kernel}.json").write_text(json.dumps({"kernel": kernel, "flags": flags, "origin": "triton"}))
    return ["sh", "-c", f'cp {hints}/* "$SYNCPROVE_SPOOL" && exec "$@"', "sh"]


def test_a_hint_gives_the_ptx_of_machine_code(tmp_path):
    leave_hint(tmp_path, "fold", {"block": ["96"]})
    leave_hint(tmp_path, "store_tiles", {})
    prefix = leave_hint(tmp_path, "mirror", {"block": ["32"], "assume": ["gridDim.x > 1"]})
    recording = record(tmp_path, *prefix, driver_program(), image("-cubin"), **mock_variables(tmp_path))
    assert verdicts(recording.done).keys() == {"mirror", "store_tiles"}
    assert (recording.widths("mirror"), recording.kernel("mirror")["flags"]) == ([64], {"assume": ["gridDim.x > 1"]})
    assert "1 kernel compiled, never launched" in recording.done.stderr


def test_with_no_gpu_each_hint_is_checked(tmp_path):
    done = record(tmp_path, *leave_hint(tmp_path, "fold", {"block": ["96"]}), "true", **NO_GPU).done
    assert (verdicts(done), done.returncode) == ({"fold": "faulty"}, 1)


def test_cupti_is_taken(tmp_path):
    done = record(tmp_path, driver_program(), image("-ptx"), **mock_variables(tmp_path), FAKE_CUPTI_TAKEN="1").done
    assert done.returncode == 2
    assert "CUPTI is taken" in done.stderr


def test_separate_compilation(tmp_path):
    program = runtime_program("-arch=sm_90", "-cudart=shared", "-rdc=true")
    assert verdicts(record(tmp_path, program, "fold96", **NO_GPU).done) == {"fold": "faulty"}


@pytest.mark.parametrize("other", [[], ["-gencode=arch=compute_80,code=compute_80"]], ids=["none", "older"])
def test_a_kernel_needs_ptx_for_its_own_target(tmp_path, other):
    program = runtime_program("-gencode=arch=compute_90,code=sm_90", *other, "-cudart=shared")
    done = record(tmp_path, program, "threads", **NO_GPU).done
    (entry,) = unchecked(done)
    assert (entry["kernel"], entry["target"], done.returncode) == ("mirror", "sm_90", 2)
    assert "code=[sm_90,compute_90]" in entry["reason"]


@pytest.mark.slow
def test_cutlass_is_proved_from_its_host_program(tmp_path):
    flags = [*cutlass_flags()[0], "-arch=sm_90a", "-DNDEBUG", "-DPINGPONG=0", "-DCLUSTER=1", "-cudart=shared"]
    program = build(ROOT / "tests/corpus/library/cutlass_gemm_sm90_host.cu", *flags)
    done = syncprove(tmp_path, "run", "--strict", "--allow=elected-lane", "--allow=race", "--", program, **NO_GPU)
    assert done.returncode == 0, done.stdout + done.stderr
