"""`bench`, on the fake driver. A kernel's time there grows with the instructions that it runs."""

import json
import struct

import pytest

from cli import kernels
from harness import toolkit
from speed.records import launch_of, write_record

LAUNCH = ["--grid", "2", "--block", "64"]
ARGUMENTS = ["--arg", "i32[64]:0", "--arg", "i32:5"]
COPY = kernels.kernel("k", "st.global.u32 [%out], %t;")
SLOW_COPY = kernels.kernel("k", *["add.u32 %v, %t, 1;"] * 10, "st.global.u32 [%out], %t;")


def write(here, name, kernel):
    return here.write(kernels.module(kernel), name)


def test_faster_slower_and_unclear(here, device):
    files = [
        write(here, name, kernel) for name, kernel in [("a.ptx", SLOW_COPY), ("b.ptx", COPY), ("c.ptx", SLOW_COPY)]
    ]
    variants = device.report("bench", *files, *LAUNCH, *ARGUMENTS, FAKE_CUDA_NOISE="0.05")["variants"]
    assert [variant["difference"] for variant in variants.values()] == ["unclear", "unclear", "faster", "unclear"]
    low, high = variants["b.ptx"]["interval"]
    assert 1.5 < low < variants["b.ptx"]["speedup"] < high < 3
    assert {variant["output"] for variant in variants.values()} == {"identical"}
    text = device.run("bench", "b.ptx", "a.ptx", *LAUNCH, *ARGUMENTS).out
    assert "slower" in text and "A/A control" in text and "no clear difference" in text


def test_short_kernels_are_launched_many_times(here, device):
    assert device.report("bench", write(here, "a.ptx", COPY), *LAUNCH, *ARGUMENTS)["launches_per_sample"] > 100


def test_each_launch_finds_the_input_of_a_kernel_that_works_in_place(here, device):
    update = kernels.kernel("k", "ld.global.u32 %v, [%out]; add.u32 %v, %v, 1; st.global.u32 [%out], %v;")
    flags = [*LAUNCH, "--buffer", "x=u8[1]:7,u8[255]:9", "--arg", "@x", "--arg", "i32:5", "--rounds", "6"]
    report = device.report("bench", write(here, "a.ptx", update), *flags, FAKE_CUDA_INPUTS="1")
    assert report["in_place"] == [0] and report["launches_per_sample"] > 100
    assert set(device.logged("inputs")) == {" ".join(["7"] * report["launches_per_sample"])}
    assert device.report("bench", write(here, "b.ptx", COPY), *LAUNCH, *ARGUMENTS)["in_place"] == []


def test_one_different_bit_fails(here, device):
    other = kernels.kernel("k", "setp.eq.u32 %p, %t, 9; selp.u32 %v, 8, %t, %p; st.global.u32 [%out], %v;")
    files = [write(here, "a.ptx", COPY), write(here, "b.ptx", other)]
    variant = device.report("bench", *files, *LAUNCH, *ARGUMENTS, status=1)["variants"]["b.ptx"]
    assert (variant["output"], variant["mismatch"]) == ("different", {"argument": 0, "first_byte": 36, "bytes": 1})


def test_kernel_that_writes_nothing_is_not_called_identical(here, device):
    files = [write(here, "a.ptx", COPY), write(here, "b.ptx", kernels.kernel("k"))]
    assert device.report("bench", *files, *LAUNCH, *ARGUMENTS, status=1)["variants"]["b.ptx"]["output"] == "different"
    assert device.report("bench", "b.ptx", *LAUNCH, *ARGUMENTS)["variants"]["-O1"]["output"] == "unknown"


def test_each_edit_and_each_ceiling(here, device):
    body = [kernels.WRITE_OWN, kernels.BARRIER, kernels.read_partner(32), kernels.BARRIER, kernels.BARRIER]
    path = write(here, "a.ptx", kernels.kernel("k", *body))
    variants = device.report("bench", path, "--each", "--ceiling", *LAUNCH, *ARGUMENTS)["variants"]
    barriers = {label.rstrip("0123456789"): one["block_barriers"] for label, one in variants.items()}
    assert barriers == {
        "a.ptx": 3, "A/A control": 3, "-O": 1, "only pin the shape": 3, "only remove PTX line ": 2,
        "ceiling of PTX line ": 2, "ceiling": 0,
    }  # fmt: skip
    assert sum(label.startswith("only remove") for label in variants) == 2
    assert [one["role"] for one in variants.values()].count("ceiling") == 4


def test_side_effects_are_reported(here, device):
    larger = COPY.replace("tile[8192]", "tile[32768]")
    text = device.run("bench", write(here, "a.ptx", COPY), write(here, "b.ptx", larger), *LAUNCH, *ARGUMENTS).out
    assert "shared bytes 8192 to 32768, resident blocks 12 to 3" in text


def npy(data, descr="<i4", shape="(2,)"):
    header = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}\n".encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data


def reads(source):
    """Copies one word to the output. Its second parameter is a struct of two words and a pointer."""
    head = ".visible .entry k(.param .u64 out, .param .align 8 .b8 s[16]) { .reg .b32 %v; .reg .b64 %a, %out;"
    return f"{head} ld.param.u64 %a, [s+8]; {source}; ld.param.u64 %out, [out]; st.global.u32 [%out], %v; }}"


@pytest.mark.parametrize(
    ("argument", "load", "word"),
    [
        ("i32:-2,u64:0", "param.u32 %v, [s]", 0xFFFFFFFE),
        ("u8:1,f32:1.5,u64:0", "param.u32 %v, [s+4]", 0x3FC00000),
        ("f16:-2.5,bf16:1.01171875,u64:0", "param.u32 %v, [s]", 0x3F82C100),
        ("f16:65520,f16:6e-8,u64:0", "param.u32 %v, [s]", 0x00017C00),
        ("hex:0102a0ff,u64:0x0", "param.u32 %v, [s]", 0xFFA00201),
        ("bytes:struct.bin", "param.u32 %v, [s+4]", 0x07060504),
        ("i32:0,f32[4]:0.5", "global.u32 %v, [%a+12]", 0x3F000000),
        ("i32:0,i32[4]:-3..-3", "global.u32 %v, [%a]", 0xFFFFFFFD),
        ("i32:0,data.npy", "global.u32 %v, [%a+4]", 77),
    ],
)
def test_argument_reaches_the_kernel(here, device, argument, load, word):
    here.write(bytes(range(16)), "struct.bin")
    here.write(npy(struct.pack("<2i", 5, 77)), "data.npy")
    files = [write(here, "a.ptx", reads(f"ld.{load}")), write(here, "b.ptx", reads(f"mov.u32 %v, {word}"))]
    report = device.report("bench", *files, "--grid", "1", "--block", "1", "--arg", "u32[1]:0", "--arg", argument)
    assert report["variants"]["b.ptx"]["output"] == "identical"


def test_launch_file_finds_its_data_and_yields_to_flags(here, device):
    (here.folder / "setup").mkdir()
    here.write(npy(bytes(256), shape="(8, 8)"), "setup/out.npy")
    launch = {"kernel": "safe", "grid": [2.0, 3], "block": 128, "shared": None, "args": ["out.npy", "i32:1"]}
    flags = ["--launch", here.write(json.dumps(launch), "setup/launch.json"), "--block", "64"]
    variant = device.report("bench", here.ptx(kernels.SAFE, kernels.PRIVATE), *flags)["variants"]["a.ptx"]
    assert (variant["kernel"], variant["grid"], variant["block"]) == ("safe", [2, 3, 1], [64, 1, 1])


def test_cubin(here, device):
    ptx = here.write(kernels.HEADER + ".visible .entry k(.param .u64 a, .param .u64 b) { ret; }")
    toolkit.run([toolkit.find("ptxas"), "-arch=sm_80", here.folder / ptx, "-o", here.folder / "a.cubin"])
    flags = [*LAUNCH, "--arg", "u64:0", "--arg", "u64:0"]
    assert device.report("bench", ptx, "a.cubin", *flags)["variants"]["a.cubin"]["kernel"] == "k"
    assert "cannot be edited" in device.run("bench", "a.cubin", *flags).refusal()
    assert "has 2 parameters" in device.run("bench", "a.cubin", "a.cubin", *LAUNCH).refusal()
    here.write((here.folder / "a.cubin").read_bytes()[:-100], "cut.cubin")
    assert "damaged" in device.run("bench", ptx, "cut.cubin", *flags).refusal()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--block", "64", *ARGUMENTS], "needs `--grid`"),
        (["--grid", "1", *ARGUMENTS], "needs one `--block`"),
        ([*LAUNCH, "--arg", "i32:1"], "has 2 parameters, but `--arg` gives 1"),
        ([*LAUNCH, "--arg", "i32:1", "--arg", "i32:1"], "parameter 0 has 8 bytes"),
        ([*LAUNCH, *ARGUMENTS, "--shared", "200000"], "does not fit the device"),
        ([*LAUNCH, "--arg", "i32[8]", "--arg", "i32:1"], "failed on the GPU"),
        (["--arg", "i8:200"], "does not fit in i8"),
        (["--arg", "f32[0]"], "from 1 element"),
        (["--arg", "i32[4]:5..1"], "range is empty"),
        (["--arg", "7"], "expected a number such as i32:7"),
        (["--arg", "short.npy"], "promises 8 bytes of data, but it has 4"),
        (["--arg", "objects.npy"], "other than plain numbers"),
        (["--arg", "big.npy"], "big-endian"),
        (["--arg", "@x"], "no `--buffer` is named `x`"),
        (["--buffer", "x=f32[4]", "--arg", "@x+17"], "past the end of its buffer"),
        (["--buffer", "f32[4]"], "expected NAME=CONTENT"),
        (["--arg", "map(f16[64] type=6 size=8x8 box=8x8)"], "a stride for each but the first"),
        (["--arg", "map(f16[64] kind=6)"], "`kind` is none of type"),
        (["--arg", "param1=i32:1"], "the launch has 0 arguments"),
        (["--block", "64", "--grid", "99", "--cooperative", *ARGUMENTS], "needs all of its 99 blocks resident"),
        (["--launch", "a.ptx"], "not JSON: parse error at line 1"),
        (["--launch", "half.json"], "`grid` holds texts or whole numbers, not 2.5"),
        (["--launch", "typo.json"], "`gird` is none of"),
    ],
)
def test_refusal(here, device, flags, message):
    here.write(npy(bytes(4)), "short.npy")
    here.write(npy(bytes(8), descr="|O"), "objects.npy")
    here.write(npy(bytes(8), descr=">i4"), "big.npy")
    here.write('{"gird": 1}', "typo.json")
    here.write('{"grid": [2.5]}', "half.json")
    assert message in device.run("bench", write(here, "a.ptx", COPY), *flags).refusal()


@pytest.mark.parametrize(("fault", "message"), [("absent", "no usable GPU"), ("hang", "still running after 0.05 s")])
def test_device_trouble(here, device, fault, message):
    flags = [*LAUNCH, *ARGUMENTS, "--timeout", "0.05"]
    assert message in device.run("bench", write(here, "a.ptx", COPY), *flags, FAKE_CUDA_FAULT=fault).refusal()


def test_no_driver(here):
    here.write("not a library", "libcuda.so.1")
    outcome = here.run("bench", write(here, "a.ptx", COPY), env={"LD_LIBRARY_PATH": str(here.folder)})
    assert "cannot load the CUDA driver" in outcome.refusal()


def test_kernel_that_may_hang_is_never_launched(here, device):
    divergent = kernels.kernel("k", "setp.lt.u32 %p, %t, 5;", f"@%p {kernels.BARRIER}", kernels.BARRIER)
    assert "may hang" in device.run("bench", write(here, "a.ptx", divergent), *LAUNCH, *ARGUMENTS).refusal()
    assert device.logged("launch") == []


def test_the_largest_recorded_launch_is_timed(here, device):
    launches = [{"block": [32, 1, 1], "grid": [1, 1, 1]}, {"block": [64, 1, 1], "grid": [2, 1, 1]}]
    record = write_record(here, kernels.module(COPY), launches)
    device.report("bench", write(here, "a.ptx", COPY), *LAUNCH, *ARGUMENTS)
    stated = set(device.logged("launch"))
    device.report("bench", "a.ptx", *record, *ARGUMENTS)
    assert set(device.logged("launch")) == stated
    edited = write(here, "b.ptx", kernels.kernel("k", "st.global.u32 [%out], 7;"))
    assert "the record is stale" in device.run("bench", edited, *record, *ARGUMENTS).err


def test_a_record_without_arguments_needs_them_given(here, device):
    record = write_record(here, kernels.module(COPY), [launch_of(64)])
    assert "give the arguments with `--arg`" in device.run("bench", write(here, "a.ptx", COPY), *record).refusal()


def test_a_recorded_launch_is_replayed(here, device):
    head = ".visible .entry k(.param .align 64 .b8 s[192], .param .u64 out) { .reg .b32 %v; .reg .b64 %a, %out;"
    body = "ld.param.u64 %a, [s+64]; ld.global.u32 %v, [%a]; ld.param.u64 %out, [out]; st.global.u32 [%out], %v; }"
    layout = "type=6 size=8x4 stride=16 box=8x2 step=1x1 interleave=0 swizzle=3 l2=0 fill=0"
    launch = launch_of(1) | {"grid": [2, 1, 1], "cluster": [2, 1, 1], "cooperative": True}
    replay = {"args": [f"hex:01,map(@data+16 {layout})", "@data"], "buffers": {"data": "u32[4]:0,u32[16]:77"}}
    record = write_record(here, kernels.module(head + body), [launch], launch | replay)
    files = [
        write(here, "a.ptx", head + body),
        write(here, "b.ptx", head + body.replace("ld.global.u32 %v, [%a]", "mov.u32 %v, 77")),
    ]
    assert device.report("bench", *files, *record)["variants"]["b.ptx"]["output"] == "identical"
    assert set(device.logged("map")) == {"6 3 8/8/0 4/2/16"}
    assert set(device.logged("attribute")) == {"4 2", "2 1"}
    device.report("bench", *files, *record, "--buffer", "data=u32[4]:0,u32[16]:78", status=1)
    device.report("bench", *files, *record, "--arg", f"param0=hex:00,map(u32[16]:79 {layout})", status=1)
    assert "no buffer of that name" in device.run("bench", *files, *record, "--buffer", "date=u8[1]").refusal()
