"""The selection: a sort, a top-k, a scan and a reduction from ggml and from Triton, each on a batch of 8 rows.

It was fixed before any of them was timed. ggml's launches are model-labelled from its host code.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from field import catalog
from gpu_table.kernels import NO_SCRATCH, compile_triton
from harness.command import Json

ROWS, VOCABULARY, EXPERTS = 8, 32000, 256


@dataclass(frozen=True)
class Kernel:
    name: str
    size: str
    build_ptx: Callable[[], Path]
    symbol: str
    """A pattern for it."""
    block: int
    arguments: list[str]
    shared: int = 0
    buffers: dict[str, str] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)

    def record(self, ptx: str) -> Json:
        """What `syncprove run --record` would keep of a program that makes this one launch."""
        (symbol,) = (name for name in re.findall(r"\.entry (\w+)", ptx) if re.search(self.symbol, name))
        stated = re.search(r"Dynamic shared memory: (\d+)", ptx)
        values = {f"param{i}": text for i, text in enumerate(self.arguments) if re.fullmatch(r"i\d+:\d+", text)}
        shared = int(stated[1]) if stated else self.shared
        launch = {"block": [self.block, 1, 1], "grid": [ROWS, 1, 1], "shared": shared, "values": values}
        replay = launch | {"args": self.arguments, "buffers": self.buffers}
        kernel = {"name": symbol, "launches": [launch], "replay": replay}
        return {"syncprove_launches": 1, "modules": [{"file": self.name, "kernels": [kernel], "ptx": ptx.splitlines()}]}


def _ggml(source: str) -> Callable[[], Path]:
    return lambda: catalog.ggml(source, "sm_90").build().ptx


def _triton(name: str, columns: int, warps: int, *flags: str) -> Kernel:
    def build() -> Path:
        return compile_triton(Path(__file__).with_name("triton_kernels.py"), name, str(columns), str(warps))

    arguments = [f"f32[{ROWS * columns}]", f"f32[{ROWS * columns}]:0", *NO_SCRATCH]
    return Kernel(f"tl.{name}", str(columns), build, name, 32 * warps, arguments, flags=["--grow-shared", *flags])


_SCAN = 512
_SCAN_STRIDES = [1, _SCAN, _SCAN * ROWS, _SCAN * ROWS]
_HISTOGRAMS = -(-VOCABULARY // 1024)

KERNELS = [
    Kernel(
        "ggml.argsort",
        str(EXPERTS),
        _ggml("selection"),
        "k_argsort_f32_i32IL15ggml_sort_order1",
        EXPERTS,
        [f"f32[{ROWS * EXPERTS}]", f"i32[{ROWS * EXPERTS}]:0", f"i32:{EXPERTS}", f"i32:{EXPERTS}"],
        4 * EXPERTS,
    ),
    _triton("sort", 1024, 4),
    Kernel(
        "ggml.top_k_radix_select",
        str(VOCABULARY),
        _ggml("top_k"),
        "top_k_radix_select",
        256,
        ["@histograms", "@states", f"i32:{_HISTOGRAMS}", "i32:24"],
        # The first pass for the best 40: no logit has one of the most extreme exponents.
        buffers={
            "histograms": ",".join(["i32[61]:0,i32[134]:0..15,i32[61]:0"] * ROWS * _HISTOGRAMS),
            "states": ",".join(["i32[2]:0,i32[1]:40,i32[29]:0"] * ROWS),
        },
    ),
    # All of its warps store the result to the same words.
    _triton("topk", 1024, 4, "--allow", "same-value-write"),
    Kernel(
        "ggml.cumsum",
        str(_SCAN),
        _ggml("recurrent"),
        "cumsum_kernel",
        256,
        [
            f"f32[{ROWS * _SCAN}]",
            f"f32[{ROWS * _SCAN}]:0",
            *(f"i64:{number}" for number in [_SCAN, ROWS, 1, 1, *_SCAN_STRIDES, *_SCAN_STRIDES]),
        ],
        4 * (256 + 8 + 2),
    ),
    _triton("cumsum", 4096, 8),
    Kernel(
        "ggml.argmax",
        str(VOCABULARY),
        _ggml("rows"),
        "argmax_f32",
        1024,
        [f"f32[{ROWS * VOCABULARY}]", f"i32[{ROWS}]:0", f"i64:{VOCABULARY}"],
    ),
    _triton("softmax", 4096, 8),
]
