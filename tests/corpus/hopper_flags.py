"""The flags under which the corpus's sm_90 kernels are proved; docs/hopper.md explains them."""

TENSOR_MAP_FLAGS = ["--box", "param0=8192", "--box", "param5=8192", "--box", "16384", "--allow", "elected-lane"]
TRITON_FLAGS = {
    "matmul": ["--allow", "proxy-fence"],
    "persistent_matmul": ["--allow", "proxy-fence"],
    "attention": ["--allow", "proxy-fence"],
    "tensor_map_matmul": TENSOR_MAP_FLAGS,
}
# Whether it is the ping-pong kernel, and the blocks in a cluster.
CUTLASS_VARIANTS = [(False, 1), (True, 1), (False, 2), (True, 2)]


def cutlass_flags(pingpong: bool, cluster: int) -> list[str]:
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
