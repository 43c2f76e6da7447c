"""Times whole runs of `syncprove check` against ptxas on the corpus's sm_90 kernels, and measures their memory."""

from check_speed import against, check_command, peak_megabytes, time_interleaved
from corpus.catalog import cutlass_sm90, triton_sm90
from corpus.hopper_flags import CUTLASS_VARIANTS, TRITON_FLAGS, cutlass_flags
from harness import command, toolkit

ROUNDS = 3
TARGET_MEGABYTES = 200


def print_table() -> None:
    rows = [(f"Triton {name}", triton_sm90(name), flags, 0) for name, flags in TRITON_FLAGS.items()]
    for pingpong, cluster in CUTLASS_VARIANTS:
        name = f"CUTLASS {'ping-pong' if pingpong else 'cooperative'}, cluster {cluster}"
        rows.append((name, cutlass_sm90(pingpong, cluster), cutlass_flags(pingpong, cluster), cluster))
    print(f"Whole-process time in ms, median of {ROUNDS} rounds")
    print(f"{'module':<32}{'check':>9}{'ptxas':>9}{'ratio':>8}{'MB':>6}  verdict")
    ratios: dict[int, list[float]] = {0: [], 1: [], 2: []}  # by the blocks in CUTLASS's cluster
    peaks = []
    for name, module, flags, blocks in rows:
        ptx = module.build_ptx()
        (kernel,) = command.check(ptx, "--block", module.block, *flags)
        timed = check_command(module, ptx, *flags)
        check, ptxas = (run.wall for run in time_interleaved([timed, toolkit.ptxas_command(ptx)], ROUNDS))
        ratios[blocks].append(check / ptxas)
        peaks.append(peak_megabytes(timed))
        times = f"{check:>9.0f}{ptxas:>9.0f}{check / ptxas:>8.2f}"
        print(f"{name:<32}{times}{peaks[-1]:>6.0f}  {kernel['verdict']}", flush=True)
    print(f"CUTLASS's largest ratio, {against(max(ratios[1]), 1)}; in a cluster, {against(max(ratios[2]), 2)}")
    print(f"Memory, {against(max(peaks), TARGET_MEGABYTES)}")


if __name__ == "__main__":
    try:
        print_table()
    except toolkit.Unavailable as missing:
        print(f"Benchmark of sm_90 kernels skipped: {missing}")
