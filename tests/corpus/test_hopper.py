"""The corpus's sm_90 kernels are proved with the flags of docs/hopper.md, and not once a wait is taken out."""

import re

import pytest

from corpus.catalog import cutlass_sm90, triton_sm90
from harness import command

TENSOR_MAP_FLAGS = ["--box", "param0=8192", "--box", "param5=8192", "--box", "16384", "--allow", "elected-lane"]
TRITON_FLAGS = {
    "matmul": ["--allow", "proxy-fence"],
    "persistent_matmul": ["--allow", "proxy-fence"],
    "attention": ["--allow", "proxy-fence"],
    "tensor_map_matmul": TENSOR_MAP_FLAGS,
}
PHASE_TEST = re.compile(r"mbarrier\.try_wait\S*\s+([%\w]+),[^;]*;")


def cutlass_flags(pingpong, cluster):
    a_tile, b_tile, c_tile = (8192, 16384, 4096) if pingpong else (16384, 16384, 8192)
    flags = ["--box", f"param0[128]={a_tile}", "--box", f"param0[384]={b_tile // cluster}", "--box", str(c_tile)]
    flags += ["--param", f"0+640={a_tile + b_tile}", "--param", f"0+1408={c_tile}"]
    flags += ["--param", "0+784=0", "--param", "0+776=0"]
    flags += ["--assume", "param0[12] >= 1", "--assume", "param0[1656] >= 0"]
    flags += ["--cluster", str(cluster), "--allow", "elected-lane", "--allow", "race"]
    if cluster == 2:
        flags += ["--assume", "param0[1656] % 2 == 0", "--param", "0+1668=1"]
        flags += ["--allow", "cluster-scope", "--allow", "warpgroup-wait"]
    return flags


def check(module, ptx, flags):
    (kernel,) = command.check(ptx, "--block", module.block, *flags)
    return kernel


@pytest.mark.parametrize("name", TRITON_FLAGS)
def test_triton_is_proved(name):
    module = triton_sm90(name)
    kernel = check(module, module.build_ptx(), TRITON_FLAGS[name])
    assert kernel["verdict"] == "proved", command.describe(kernel)


@pytest.mark.parametrize("name", TRITON_FLAGS)
def test_triton_is_not_faulty_without_flags(name):
    (kernel,) = command.check(triton_sm90(name).build_ptx())
    assert kernel["verdict"] != "faulty", command.describe(kernel)


def test_triton_needs_its_mbarrier_waits(tmp_path):
    module = triton_sm90("tensor_map_matmul")
    text = module.build_ptx().read_text()
    waits = list(PHASE_TEST.finditer(text))
    assert waits
    for wait in waits:
        mutant = tmp_path / "mutant.ptx"
        mutant.write_text(f"{text[: wait.start()]}setp.eq.u32 {wait[1]}, 0, 0;{text[wait.end() :]}")
        assert check(module, mutant, TENSOR_MAP_FLAGS)["verdict"] != "proved", wait[0]


@pytest.mark.slow
@pytest.mark.parametrize(("pingpong", "cluster"), [(False, 1), (True, 1), (False, 2)])
def test_cutlass_is_proved(pingpong, cluster):
    module = cutlass_sm90(pingpong, cluster)
    kernel = check(module, module.build_ptx(), cutlass_flags(pingpong, cluster))
    assert kernel["verdict"] == "proved", command.describe(kernel)
