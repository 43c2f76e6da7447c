"""Modules go through the pass and down to PTX, where the oracle or a GPU compares them with the originals."""

import os

import pytest

from harness import toolkit
from harness.paths import BUILD
from mlir import generator, tools

COMPARE = BUILD / "tests" / "mlir" / "mlir_compare_ptx"
KERNELS = int(os.environ.get("SYNCPROVE_MLIR_KERNELS", "40"))
NO_DEVICE = 77
# In the first launch the two global arguments overlap. The last two arguments are a trip count and a switch.
LAUNCHES = [("@0", "@1", "@1024", "3", "0"), ("@0", "@512", "@1024", "0", "1"), ("@0", "@512", "@1024", "4", "2")]


def compare(where, before, after, *launch, accept=(0,)):
    if not COMPARE.exists():
        raise toolkit.Unavailable("needs mlir_compare_ptx, which `make test-cpp` builds")
    return toolkit.run([COMPARE, where, before, after, *launch], accept)


@pytest.mark.parametrize("states_size", [True, False])
def test_generated_kernels_gain_no_unordered_pair(tmp_path, states_size):
    before = tmp_path / "before.mlir"
    before.write_text(generator.gpu_functions(range(KERNELS), states_size))
    after = tools.transform(before, tools.OURS, tmp_path / "after.mlir")
    assert tools.count_barriers(after) < 0.8 * tools.count_barriers(before)
    pair = tools.to_ptx(before), tools.to_ptx(after)
    for arguments in LAUNCHES:
        for block in [("64", "1")] if states_size else [("64", "1"), ("3", "2")]:
            assert f"{KERNELS} kernels compared" in compare("oracle", *pair, *block, *arguments).stdout


def test_oracle_notices_a_lost_barrier(tmp_path):
    before, after = tmp_path / "before.mlir", tmp_path / "after.mlir"
    before.write_text(generator.gpu_functions(range(4), states_size=True))
    after.write_text(before.read_text().replace("gpu.barrier", ""))
    done = compare("oracle", tools.to_ptx(before), tools.to_ptx(after), "64", "1", *LAUNCHES[0], accept=(1,))
    assert "gains an unordered pair" in done.stdout


@pytest.mark.parametrize("where", ["oracle", "gpu"])
def test_tiled_matmul_keeps_its_result(tmp_path, where):
    before = tools.tiled_matmul(tmp_path)
    after = tools.transform(before, tools.OURS, tmp_path / "after.mlir")
    assert (tools.count_barriers(before), tools.count_barriers(after)) == (3, 2)
    pair = tools.to_ptx(before), tools.to_ptx(after)
    done = compare(where, *pair, "16", "16", "@0", "@4096", "@8192", accept=(0, NO_DEVICE))
    if done.returncode == NO_DEVICE:
        pytest.skip("needs a GPU")
    assert "1 kernels compared, 0 differ" in done.stdout
