"""The parts of the GPU table that need no GPU."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from corpus.catalog import MODULES
from gpu_table import __main__ as table
from gpu_table import chart, timing
from gpu_table.kernels import KERNELS, Kernel, compile_triton
from inference import kernels as inference


def test_result_becomes_a_row_and_a_chart(here, device):
    kernel = Kernel("reduce_tree", MODULES["reduce_tree"].build_ptx, "2", "256", lambda: ["f32[512]", "f32[2]:0"])
    table.prepare(kernel, here.folder)
    report = device.report("bench", "reduce_tree.ptx", "--launch", "reduce_tree.launch.json", "--ceiling")
    row = table.row_of("a<b", report | {"variants": report["variants"].values(), "racecheck": "not run"})
    assert "| 9, 3, 2 |" in chart.markdown([row]) and "forward" in row.restructured_by
    texts = [element.text for element in ElementTree.fromstring(chart.svg([row], "title")).iter()]
    assert "a<b" in texts and f"{row.speedups['-O2']:.2f}" in texts


@pytest.mark.parametrize(
    ("name", "expected"),
    [("tl.sort", {"recompute", "swizzle", "second-buffer"}), ("tl.softmax", {"recompute", "second-buffer"})],
)
def test_inference_kernel_is_replayed(here, device, name, expected):
    (kernel,) = (kernel for kernel in inference.KERNELS if kernel.name == name)
    # The oracle has no approximate functions.
    ptx = here.write(kernel.build_ptx().read_text().replace("ex2.approx", "abs").replace("div.full", "div.rn"))
    record = here.write(json.dumps(kernel.record(here.read(ptx))), "launches.json")
    flags = ["-O2", "--launches", record, "--grid", "1", "--rounds", "6", *kernel.flags]
    edited = device.report("bench", ptx, *flags)["variants"]["-O2"]
    assert expected <= set(timing.restructurings_of(edited).split(", "))
    assert edited["output"] == "identical" and device.logged("fault") == []


def test_triton_ring_of_matrix_operands_gets_a_slot(here):
    (kernel,) = (kernel for kernel in KERNELS if kernel.name == "triton_attention")
    flags = ["-O2", "--shared", str(kernel.shared), *kernel.flags, "-o", "out.ptx"]
    (report,) = here.json("opt", str(kernel.build_ptx()), *flags).kernels()
    assert report["dynamic_shared_bytes"] == kernel.shared + 2 * 16384
    assert here.read("out.ptx").count("bar.sync") == 3


def test_without_more_memory_the_next_tile_is_awaited_early(here):
    (kernel,) = (kernel for kernel in KERNELS if kernel.name == "triton_attention")
    (report,) = here.json("opt", str(kernel.build_ptx()), "-O2", "--allow", "proxy-fence", "-o", "out.ptx").kernels()
    assert "early-wait" in {one["kind"] for one in report["restructurings"] if one["made"]}
    text = here.read("out.ptx")
    assert text[text.index("wgmma.mma_async") : text.rindex("cp.async.commit_group")].count("bar.sync") == 1


def test_refill_moves_under_a_product(here):
    ptx = compile_triton(Path(__file__).with_name("triton_kernels.py"), "query_gradient")
    (report,) = here.json("opt", str(ptx), "-O2", "--allow", "proxy-fence", "-o", "out.ptx").kernels()
    assert "raise-refill" in {one["kind"] for one in report["restructurings"] if one["made"]}
    assert here.json("check", "out.ptx", "--allow", "proxy-fence").verdicts() == {"query_gradient": "proved"}
    text = here.read("out.ptx")
    assert text.rindex("cp.async.cg") < text.rindex("wgmma.mma_async")
