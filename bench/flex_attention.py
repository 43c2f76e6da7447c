"""Records a training step of PyTorch's compiled FlexAttention, and replays each of its Triton kernels with `bench -O2`.

It needs PyTorch and a GPU, and exits with 1 if an edited kernel's output differs.
"""

import importlib
import importlib.util
import json
import os
import re
import sys
from pathlib import Path

from gpu_table import timing
from harness import toolkit
from harness.command import Json
from harness.paths import SYNCPROVE

SHAPE = (4, 16, 2048, 64)
FLAGS = ["-O2", "--allow", "proxy-fence", "--assume-noalias"]
# The parameters of Inductor's templates, and the tables of the block mask that they point to.
TABLES = {
    "arg_" + f"{part}{side}_{suffix}".upper(): f"{part}{side}_{table}"
    for part in ("", "full_")
    for side in ("kv", "q")
    for suffix, table in (("num_blks", "num_blocks"), ("idx", "indices"))
}


def run_step(folder: Path) -> None:
    torch, numpy = importlib.import_module("torch"), importlib.import_module("numpy")
    flex = importlib.import_module("torch.nn.attention.flex_attention")
    q, k, v = (torch.randn(SHAPE, device="cuda", dtype=torch.bfloat16, requires_grad=True) for _ in range(3))
    mask = flex.create_block_mask(lambda _batch, _head, row, column: row >= column, None, None, SHAPE[2], SHAPE[2])
    torch.compile(flex.flex_attention)(q, k, v, block_mask=mask).backward(torch.randn_like(q))
    torch.cuda.synchronize()
    for table in TABLES.values():
        numpy.save(folder / f"{table}.npy", getattr(mask, table).cpu().numpy())


def prepare(folder: Path) -> Json:
    record = folder / "launches.json"
    if not record.exists():
        caches = {"TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor"), "TRITON_CACHE_DIR": str(folder / "triton")}
        command = [str(SYNCPROVE), "run", "--record", str(record), "--", sys.executable, __file__, "step", str(folder)]
        # PyTorch's own kernels have no PTX, which makes the status 2.
        toolkit.run(command, accept=(0, 1, 2), env=os.environ | caches)
    launches: Json = json.loads(record.read_text())
    return launches


def tables_of(name: str, folder: Path) -> list[str]:
    """A record has no data, and a replay with empty tables would have nothing to do."""
    for source in (folder / "inductor").glob("*/*.py"):
        if signature := re.search(rf"^def {name}\((.*)\):", source.read_text(), re.MULTILINE):
            parameters = enumerate(signature[1].split(", "))
            return [f"--arg=param{i}={folder / TABLES[one]}.npy" for i, one in parameters if one in TABLES]
    return []


def main() -> int:
    options = timing.parse_options(timing.parser_for("flex_attention", __doc__))
    torch = importlib.util.find_spec("torch")
    if options is None or torch is None or torch.origin is None:
        print("FlexAttention skipped: needs PyTorch and a GPU")
        return 0
    # As Inductor does.
    if (ptxas := Path(torch.origin).parent / "bin" / "ptxas").exists():
        os.environ.setdefault("TRITON_PTXAS_PATH", str(ptxas))
    results: dict[str, Json] = {}
    for index, module in enumerate(prepare(options.folder)["modules"]):
        name = module["kernels"][0]["name"] if "ptx" in module else ""
        if options.prepare or "flex_attention" not in name or not options.only.search(name):
            continue
        ptx = options.folder / f"{name}.{index}.ptx"
        ptx.write_text("\n".join(module["ptx"]) + "\n")
        launch = ["--launches", str(options.folder / "launches.json"), *tables_of(name, options.folder)]
        result = timing.bench(ptx, [*FLAGS, *launch], by_triton=True)
        # Of the forms that the autotuner tried, it keeps the fastest.
        results[name] = min(results.get(name, result), result, key=lambda one: one["variants"][0]["microseconds"])
    if not results:
        return 0
    print("\n| Kernel | Time, µs | `-O2` | A/A | Restructured by |\n|---|--:|--:|--:|---|")
    before = after = 0.0
    for name, result in sorted(results.items()):
        original, control, edited = result["variants"]
        before, after = before + original["microseconds"], after + original["microseconds"] / edited["speedup"]
        figures = f"{original['microseconds']:.1f} | {edited['speedup']:.3f} | {control['speedup']:.3f}"
        print(f"| `{name}` | {figures} | {timing.restructurings_of(edited)} |")
    print(f"\nForward and backward, on an {result['device']}: {before:.1f} to {after:.1f} µs, {before / after:.3f}x")
    return 0 if timing.report_outputs(results) else 1


if __name__ == "__main__":
    if sys.argv[1:2] == ["step"]:
        run_step(Path(sys.argv[2]))
    else:
        sys.exit(main())
