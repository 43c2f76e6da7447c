"""What each Triton kernel's host code passes it, for contiguous bfloat16 tensors with rows of 4096.

Model-labelled from the wrappers. Where a kernel is autotuned, its first configuration is taken.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

TARGETS = ("sm_80", "sm_90a", "sm_100a")


@dataclass(frozen=True)
class Launch:
    module: str
    function: str
    targets: tuple[str, ...]
    options: Mapping[str, int]
    constants: Mapping[str, object]
    """Also the arguments that Triton turns into constants, None and 1."""
    types: Mapping[str, str] = field(default_factory=dict)
    """The first pattern that matches a whole parameter name gives its type; then those of DEFAULT_TYPES."""


DEFAULT_TYPES = {
    "eps|offset|alpha|beta|scale": "fp32",
    "(RSTD|Mean|dW|DW|DB|dB|loss|z_loss|lse)_ptr": "*fp32",
    ".*_ptr": "*bf16",
    ".*": "i32",
}
LAUNCHES: dict[str, Launch] = {}


def _add(
    module: str,
    function: str,
    warps: int,
    constants: Mapping[str, object],
    types: Mapping[str, str] | None = None,
    stages: int = 3,
    targets: tuple[str, ...] | None = None,
) -> None:
    """Kernels take the targets in turn, unless they name theirs."""
    name = f"{module.partition('.')[0]}.{function}"
    turn = (TARGETS[len(LAUNCHES) % len(TARGETS)],)
    options = {"num_warps": warps, "num_stages": stages}
    LAUNCHES[name] = Launch(module, function, targets or turn, options, constants, types or {})


def _ones(names: str) -> dict[str, object]:
    return dict.fromkeys(names.split(), 1)


def _nones(names: str) -> dict[str, object]:
    return dict.fromkeys(names.split())


def _off(names: str) -> dict[str, object]:
    return dict.fromkeys(names.split(), False)


def _liger() -> None:
    def add(file: str, function: str, warps: int, constants: Mapping[str, object], **types: str) -> None:
        _add(f"liger_kernel.ops.{file}", function, warps, constants, types)

    row: dict[str, object] = {"BLOCK_SIZE": 4096}
    norm = row | _ones("W_row_stride RSTD_row_stride")
    rms = norm | {"casting_mode": 0, "elementwise_affine": True}
    rms_back = rms | {"X_dtype": "tl.bfloat16", "COMPUTE_DW": True}
    narrow = {"BLOCK_SIZE": 128, "BLOCK_ROW": 16}
    add("rms_norm", "_rms_norm_forward_kernel", 8, rms)
    add("rms_norm", "_rms_norm_backward_kernel", 8, rms_back)
    add("rms_norm", "_block_rms_norm_forward_kernel", 4, rms | narrow)
    add("rms_norm", "_block_rms_norm_backward_kernel", 4, rms_back | narrow)
    add("fused_add_rms_norm", "_fused_add_rms_norm_forward_kernel", 8, rms)
    rows = {"rows_per_program": 32}
    add("fused_add_rms_norm", "_fused_add_rms_norm_backward_kernel", 8, rms_back | rows | {"has_dS_out": True})
    add("layer_norm", "_layer_norm_forward_kernel", 8, norm | _ones("B_row_stride Mean_row_stride"))
    both = {"COMPUTE_DW": True, "COMPUTE_DB": True}
    add("layer_norm", "_layer_norm_backward_kernel", 8, row | rows | both | _ones("stride_mean stride_rstd"))
    add("poly_norm", "_poly_norm_forward_kernel", 8, row)
    add("poly_norm", "_poly_norm_backward_kernel", 8, row | rows)
    add("group_norm", "_group_norm_forward_kernel", 4, row | _ones("Mean_col_stride RSTD_col_stride"))
    group = {"hidden_size": 4096, "channels_per_group": 4, "dtype": "tl.float32", "Mean_ptr_col_stride": 1}
    add("group_norm", "_group_norm_backward_kernel", 4, row | group)
    add("softmax", "_softmax_single_block_forward_kernel", 8, row)
    add("softmax", "_softmax_single_block_backward_kernel", 8, row)
    add("sparsemax", "_sparsemax_forward_kernel", 8, row | {"num_warps": 8}, sorted_x_ptr="*fp32")
    add("sparsemax", "_sparsemax_backward_kernel", 8, row | {"num_warps": 8})
    add("kl_div", "_kldiv_kernel_forward", 8, row | {"reduction": 3, "log_target": False, "loss_stride": 1})
    distance = {"ignore_index": -100, "HAS_LABEL": False, "reduction": 3, "loss_stride": 1}
    add("tvd", "_tv_distance_kernel", 8, row | distance)
    entropy = {"lse_square_scale": 0.0, "label_smoothing": 0.0, "reduction": "mean", "HAS_GRADIENTS": True}
    entropy |= _off("RETURN_Z_LOSS RETURN_TOKEN_ACCURACY RETURN_PREDICTED_TOKENS HAS_WEIGHT HAS_SOFTCAPPING")
    entropy |= _nones("weight_ptr z_loss_ptr token_accuracy_ptr predicted_tokens_ptr softcap")
    entropy |= row | _ones("Y_stride loss_stride")
    add("cross_entropy", "liger_cross_entropy_kernel", 32, entropy, Y_ptr="*i64", weight_sum="fp32")
    tanh = {"HAVE_BETA": True, "N": 4096, "BLOCK_N": 1024}
    _add("liger_kernel.ops.dyt", "_dyt_bwd_kernel", 4, tanh, {"D[AGB]": "*fp32", "DY|DX|X|Alpha|Gamma": "*bf16"}, 1)

    # Sequences of 1024 and heads of 64. The wrappers pass `num_stages` as an argument, not as an option.
    attention: dict[str, object] = {"batch_size": 2, "num_heads": 16, "seq_len": 1024, "head_dim": 64, "scale": 0.125}
    attention |= {"kernel_size": 7, "dilation": 1, "num_stages": 4, "num_warps": 4}
    attention |= {f"BLOCK_SIZE_{axis}": 64 for axis in "MNK"}
    for tensor in ("q", "k", "v", "out", "grad_q", "grad_k", "grad_v", "grad_out"):
        attention[f"{tensor}_dim_stride"] = 1
    attention |= _ones("qk_seq2_stride attn_seq2_stride grad_attn_seq2_stride")
    for part in ("qk", "av", "grad_qk", "grad_k", "grad_v", "grad_attn"):
        function = f"_fused_neighborhood_attention_{part}_kernel"
        add("fused_neighborhood_attention", function, 4, attention, mask_ptr="*fp32")


def _flash_attention() -> None:
    ops = "flash_attn.ops.triton"
    entropy = {"BLOCK_SIZE": 4096} | _off("HAS_SMOOTHING SPLIT PRECOMPUTED_LSE")
    types = {"labels_ptr": "*i64", "smoothing|.*_scale": "fp32"}
    _add(f"{ops}.cross_entropy", "cross_entropy_fwd_kernel", 8, entropy, types)

    norm = {"BLOCK_N": 4096, "HAS_BIAS": True} | _nones("X1 W1 B1 Y1 DY1 DX1 DW1 DB1 ROWSCALE SEEDS")
    norm |= _nones("RESIDUAL RESIDUAL_OUT DRESIDUAL DRESIDUAL_IN DROPOUT_MASK DROPOUT_MASK1")
    norm |= _off("IS_RMS_NORM HAS_RESIDUAL STORE_RESIDUAL_OUT HAS_DRESIDUAL STORE_DRESIDUAL RECOMPUTE_OUTPUT")
    norm |= _off("HAS_DROPOUT STORE_DROPOUT_MASK HAS_ROWSCALE HAS_X1 HAS_W1 HAS_B1 HAS_DY1 HAS_DX1")
    types = {"Mean|Rstd|DW|DB": "*fp32", "D?[XY]|W|B": "*bf16", "dropout_p": "fp32"}
    _add(f"{ops}.layer_norm", "_layer_norm_fwd_1pass_kernel", 1, norm, types)
    _add(f"{ops}.layer_norm", "_layer_norm_bwd_kernel", 1, norm, types)

    linear: dict[str, object] = {"BLOCK_M": 128, "BLOCK_N": 256, "BLOCK_K": 32, "SPLIT_K": 1, "GROUP_M": 8}
    linear |= {"EVEN_K": True, "ACTIVATION": "id", "ACT_INPUT": None, "stride_ak": 1}
    forward = linear | {"A_ROWMAJOR": True, "B_COLMAJOR": True, "BIAS": True, "SAVE_ACT_INPUT": False, "stride_bk": 1}
    types = {"A|B|C|bias": "*bf16"}
    _add(f"{ops}.linear", "kernel_fwd", 8, forward, types)
    _add(f"{ops}.linear", "kernel_bwd", 8, linear | {"stride_bn": 1}, types)


def _flashinfer() -> None:
    kernels = "flashinfer.triton.kernels"
    norm = {"EPS": 1e-6, "BLOCK_SIZE": 4096, "HAS_OUTPUT": True} | _off("HAS_IN_SCALE HAS_OUT_SCALE HAS_RESIDUAL")
    _add(f"{kernels}.norm", "rms_norm_kernel", 16, norm | _nones("x_scale_ptr r_ptr o_scale_ptr"))

    scan = {"DT_SOFTPLUS": True, "HAS_DT_BIAS": True, "BLOCK_SIZE_H": 1, "BLOCK_SIZE_CHUNK": 128}
    scan |= dict.fromkeys(["stride_dt_head", "stride_A_head", "stride_dt_bias_head"], 1)
    scan |= dict.fromkeys(["stride_dt_out_csize", "stride_dA_cs_csize"], 1)
    _add(f"{kernels}.ssd_chunk_state", "_chunk_cumsum_fwd_kernel", 4, scan, {".*_ptr": "*fp32", "dt_m..": "fp32"})

    gemm = {"BLOCK_SIZE_M": 128, "BLOCK_SIZE_N": 128, "BLOCK_SIZE_K": 64, "GROUP_SIZE_M": 8, "NUM_SMS": 132}
    strided = gemm | _ones("stride_ak stride_bn stride_cn")
    module = f"{kernels}.sm_constraint_gemm"
    _add(module, "gemm_kernel", 4, strided, targets=TARGETS)
    _add(module, "gemm_kernel_persistent", 4, strided, targets=TARGETS)
    _add(module, "gemm_kernel_descriptor_persistent", 8, gemm | {"EPILOGUE_SUBTILE": False}, targets=TARGETS[1:])


_liger()
_flash_attention()
_flashinfer()
