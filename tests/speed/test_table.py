"""The parts of the GPU table that need no GPU."""

from xml.etree import ElementTree

from corpus.catalog import MODULES
from gpu_table import __main__ as table
from gpu_table import chart
from gpu_table.kernels import KERNELS, Kernel


def test_result_becomes_a_row_and_a_chart(here, device):
    kernel = Kernel("reduce_tree", MODULES["reduce_tree"].build_ptx, "2", "256", lambda: ["f32[512]", "f32[2]:0"])
    table.prepare(kernel, here.folder)
    report = device.report("bench", "reduce_tree.ptx", "--launch", "reduce_tree.launch.json", "--ceiling")
    row = table.row_of("a<b", report | {"variants": report["variants"].values(), "racecheck": "not run"})
    assert "| 9, 3, 3 |" in chart.markdown([row]) and "forward" in row.restructured_by
    texts = [element.text for element in ElementTree.fromstring(chart.svg([row], "title")).iter()]
    assert "a<b" in texts and f"{row.speedups['-O2']:.2f}" in texts


def test_triton_ring_of_matrix_operands_gets_a_slot(here):
    (kernel,) = (kernel for kernel in KERNELS if kernel.name == "triton_attention")
    flags = ["-O2", "--shared", str(kernel.shared), *kernel.flags, "-o", "out.ptx"]
    (report,) = here.json("opt", str(kernel.build_ptx()), *flags).kernels()
    assert report["dynamic_shared_bytes"] == kernel.shared + 2 * 16384
    assert here.read("out.ptx").count("bar.sync") == 3
