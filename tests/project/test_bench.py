"""The parts of the benchmarks that can be checked without timing anything."""

import check_speed
import gpu_speedup
import prepare_pairs
from corpus.catalog import MODULES
from harness import ptx_text, toolkit


def test_repeated_module_is_valid_ptx(tmp_path):
    large = tmp_path / "large.ptx"
    large.write_text(check_speed.repeat_kernel(MODULES["reduce_tree"].build_ptx().read_text(), 10))
    assert len(ptx_text.kernel_bodies(large.read_text())) == 10
    toolkit.run(toolkit.ptxas_command(large))


def test_gpu_program_builds(tmp_path):
    toolkit.find("nvcc")
    program = gpu_speedup.build_program(tmp_path)
    assert program.read_bytes().startswith(b"\x7fELF")


def test_timed_kernels_lose_barriers(tmp_path):
    prepare_pairs.prepare(tmp_path)
    left = {path.name: len(ptx_text.block_barrier_lines(path.read_text())) for path in tmp_path.iterdir()}
    assert left["reduce_tree.before.ptx"] == 9 and left["reduce_tree.after.ptx"] == 3
    assert left["scan_blelloch.before.ptx"] == 19 and left["scan_blelloch.after.ptx"] <= 8
    assert left["bitonic_sort.before.ptx"] == 56 and left["bitonic_sort.after.ptx"] <= 20
