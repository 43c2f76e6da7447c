"""What a record keeps for `bench`, and on a GPU that its launches can be made again."""

import json

import pytest

from launches.recording import HERE, NO_GPU, build, record, require_hopper, runtime_program, syncprove

SOURCE = HERE / "programs/replayed.cu"
LAYOUT = "type=7 size=32x256 stride=128 box=32x32 step=1x1 interleave=0 swizzle=0 l2=2 fill=0"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return record(tmp_path_factory.mktemp("replay"), build(SOURCE, "-arch=sm_90", "-cudart=shared"), **NO_GPU)


def test_the_largest_launch_keeps_its_map_and_only_the_bytes_that_are_read(recording):
    replay = recording.kernel("transpose")["replay"]
    assert replay["grid"] == [8, 1, 1]
    before, tensor_map, after = replay["args"][0].split(",")
    assert set(before.removeprefix("hex:")) == {"0"} and after.rstrip("0") == "hex:0000c03f"
    name = tensor_map.removeprefix("map(@").removesuffix(f" {LAYOUT})")
    assert replay["args"][1] == f"@{name}+32768"
    assert replay["buffers"] == {name: "f32[8192],u8[32768]:0"}


def test_indices_are_zeros_and_floats_are_random(recording):
    replay = recording.kernel("from_neighbour")["replay"]
    assert replay["buffers"] == {"param0": "f32[8192],u8[32768]:0", "param1": "u8[16]:0"}
    assert (replay["args"], replay["cluster"]) == (["@param0", "@param1", "@param0+32768"], [2, 1, 1])


def test_a_map_in_device_memory_is_named_as_the_obstacle(tmp_path):
    replay = record(tmp_path, runtime_program(), "maps", **NO_GPU).kernel("store_tiles")["replay"]
    assert "param1 is a tensor map in device memory" in replay["obstacle"] and "args" not in replay


@pytest.mark.parametrize("kernel", ["transpose", "from_neighbour", "rotate"])
def test_on_a_gpu(tmp_path, kernel):
    require_hopper()
    path = record(tmp_path, build(SOURCE, "-arch=sm_90")).path
    (module,) = json.loads(path.read_text())["modules"]
    (tmp_path / "a.ptx").write_text("\n".join(module["ptx"]))
    done = syncprove(tmp_path, "bench", "a.ptx", "--launches", path, "--kernel", kernel, "--rounds=6", "--format=json")
    assert done.returncode == 0, done.stdout + done.stderr
    assert {variant["output"] for variant in json.loads(done.stdout)["variants"]} == {"identical"}
