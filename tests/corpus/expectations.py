"""What syncprove must say about the corpus. Every kernel in it is correct."""

from corpus.catalog import Module
from harness.command import Json

# Barriers that order global memory for other blocks. `proved` makes no claim about that, so it survives their loss.
NEEDED_ONLY_BY_OTHER_BLOCKS = {"publish_to_other_blocks"}

# Block barriers that cannot be deleted, each judged alone, when pointer parameters do not overlap. Model-labelled.
NEEDED_BARRIERS = {
    "cutlass_gemm_3_stages": 32,
    "cutlass_gemm_4_stages": 32,
    "cutlass_gemm_5_stages": 32,
    "cutlass_gemm_simt": 34,
    "triton_matmul": 6,
    "triton_persistent_matmul": 7,
    "triton_softmax": 5,
    "triton_persistent_softmax": 6,
    "triton_layernorm": 5,
    "triton_persistent_layernorm": 5,
    "triton_attention": 7,
    "cub_block_radix_sort": 8,
    "cub_block_reduce": 1,
    "cub_block_scan": 4,
    "bitonic_sort": 56,
    "bitonic_sort_pairs": 56,
    "fft_radix2": 10,
    "reduce_tree": 8,
    "scan_blelloch": 18,
    "scan_hillis_steele": 16,
    "sgemm_tiled": 2,
    "transpose_tiled": 1,
    "strided_fill": 1,
    "generic_pointers": 1,
    "index_from_local_array": 1,
    "index_from_atomic_ticket": 2,
    "carved_at_run_time": 1,
    "reduce_rolled": 2,
    "reduce_unrolled": 8,
    "bitonic_in_place": 37,
    "histogram": 2,
    "correlated_branches": 10,
    "early_return": 1,
    "exit_on_broadcast_flag": 2,
    "guarded_epilogue": 1,
    "sgemm_two_buffers": 2,
    "sgemm_three_buffers": 1,
    "constant_loop_nest": 0,
    "exchange_through_global": 1,
    "publish_to_other_blocks": 1,
    "private_slot_may_alias": 0,
    "private_slot_restrict": 0,
    "swap_pairs_in_place": 1,
    "swap_pairs_in_strided_rows": 1,
    "prefetch_one_ahead": 3,
    "prefetch_two_ahead": 3,
    "ring_of_two_unrolled": 5,
    "ring_of_three_unrolled": 5,
    "ring_with_unknown_start": 1,
    "ring_carried_over_outer_loop": 1,
}


def by_label(module: Module, kernels: list[Json]) -> dict[str, Json]:
    """Keys a module's reports as the tables above do: a lone kernel goes by its module's name."""
    if len(kernels) == 1:
        return {module.name: kernels[0]}
    return {kernel["name"]: kernel for kernel in kernels}
