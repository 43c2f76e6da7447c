"""The parts of the benchmarks that can be checked without timing anything."""

import check_speed
from corpus.catalog import MODULES
from harness import ptx_text, toolkit


def test_repeated_module_is_valid_ptx(tmp_path):
    large = tmp_path / "large.ptx"
    large.write_text(check_speed.repeat_kernel(MODULES["reduce_tree"].build_ptx().read_text(), 10))
    assert len(ptx_text.kernel_bodies(large.read_text())) == 10
    toolkit.run(toolkit.ptxas_command(large))
