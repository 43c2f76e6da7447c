"""The parts of the GPU table that need no GPU."""

from xml.etree import ElementTree

from corpus.catalog import MODULES
from gpu_table import __main__ as table
from gpu_table import chart
from gpu_table.kernels import Kernel


def test_result_becomes_a_row_and_a_chart(here, device):
    kernel = Kernel("reduce_tree", MODULES["reduce_tree"].build_ptx, "2", "256", lambda: ["f32[512]", "f32[2]:0"])
    table.prepare(kernel, here.folder)
    report = device.report("bench", "reduce_tree.ptx", "--launch", "reduce_tree.launch.json", "--ceiling")
    row = table.row_of("a<b", report | {"variants": report["variants"].values(), "racecheck": "not run"})
    assert "| 9, 3, 3 |" in chart.markdown([row]) and "forward" in row.restructured_by
    texts = [element.text for element in ElementTree.fromstring(chart.svg([row], "title")).iter()]
    assert "a<b" in texts and f"{row.speedups['-O2']:.2f}" in texts
