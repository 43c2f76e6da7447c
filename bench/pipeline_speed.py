"""Times whole runs of `syncprove check` against ptxas on kernels for sm_90 and sm_100, and measures their memory."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from check_speed import against, peak_megabytes, time_interleaved
from corpus.catalog import cutlass_sm90, triton_sm90
from corpus.hopper_flags import CUTLASS_VARIANTS, TRITON_FLAGS, cutlass_flags
from field import catalog, selection
from harness import command, toolkit
from harness.paths import SYNCPROVE

ROUNDS = 7
TARGET_MEGABYTES = 200


class Row(NamedTuple):
    name: str
    ptx: Path
    flags: list[str]
    target_ratio: int | None = None


def sm90_rows() -> Iterator[Row]:
    for name, flags in TRITON_FLAGS.items():
        module = triton_sm90(name)
        yield Row(f"Triton {name}", module.build_ptx(), ["--block", module.block, *flags])
    for pingpong, cluster in CUTLASS_VARIANTS:
        name = f"CUTLASS {'ping-pong' if pingpong else 'cooperative'}, cluster {cluster}"
        module = cutlass_sm90(pingpong, cluster)
        flags = ["--block", module.block, *cutlass_flags(pingpong, cluster)]
        yield Row(name, module.build_ptx(), flags, 1 if cluster == 1 else 2)


def sm100_rows() -> Iterator[Row]:
    """The field benchmark's, with their true launches."""
    (module,) = (one for one in catalog.MODULES if (one.source, one.name) == ("cutlass", "sm100"))
    chosen, _ = selection.choose(module.build().ptx.read_text(), module.labels)
    for kernel, ptx in zip(chosen, module.write_apart(chosen), strict=True):
        name = f"CUTLASS sm_100, {'pair' if '2Sm' in kernel.kernel else 'one block'}"
        yield Row(name, ptx, ["--config", str(module.config), "--allow", "common"], 2)


def print_row(row: Row) -> None:
    (kernel,) = command.check(row.ptx, *row.flags)
    timed: toolkit.Command = [SYNCPROVE, "check", row.ptx, *row.flags]
    check, ptxas = (run.wall for run in time_interleaved([timed, toolkit.ptxas_command(row.ptx)], ROUNDS))
    peak = peak_megabytes(timed)
    figures = f"{row.name:<32}{check:>9.0f}{ptxas:>9.0f}{check / ptxas:>8.2f}{peak:>6.0f}  {kernel['verdict']}"
    if row.target_ratio is not None:
        figures += f"; ratio's {against(check / ptxas, row.target_ratio)}; memory's {against(peak, TARGET_MEGABYTES)}"
    print(figures, flush=True)


def main() -> None:
    print(f"Whole-process time in ms, median of {ROUNDS} rounds")
    print(f"{'module':<32}{'check':>9}{'ptxas':>9}{'ratio':>8}{'MB':>6}  verdict")
    for target, rows in (("sm_90", sm90_rows()), ("sm_100", sm100_rows())):
        try:
            for row in rows:
                print_row(row)
        except toolkit.Unavailable as missing:
            print(f"Kernels for {target} skipped: {missing}")


if __name__ == "__main__":
    main()
