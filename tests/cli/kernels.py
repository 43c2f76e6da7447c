"""Small PTX kernels, so that the tests of the command line need no CUDA toolkit."""

HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"

BARRIER = "bar.sync 0;"
WRITE_OWN = "st.shared.u32 [%own], %t;"


def kernel(name: str, *statements: str, directives: str = "") -> str:
    """The statements may use the thread's index %t, its slot %own of `tile`, and the parameter %n."""
    lines = [
        ".reg .pred %p; .reg .b32 %t, %n, %k, %own, %tile, %at, %v; .reg .b64 %out;",
        ".shared .align 4 .b8 tile[8192];",
        "ld.param.u64 %out, [out];",
        "ld.param.u32 %n, [n];",
        "mov.u32 %t, %tid.x;",
        "mov.u32 %tile, tile;",
        "mad.lo.u32 %own, %t, 4, %tile;",
        "mad.wide.u32 %out, %t, 4, %out;",
        *statements,
        "ret;",
    ]
    body = "".join(f"\t{line}\n" for line in lines)
    return f".visible .entry {name}(.param .u64 out, .param .u32 n)\n{directives}\n{{\n{body}}}\n"


def read_partner(distance: int | str) -> str:
    """Copies the slot of thread `t ^ distance` to global memory."""
    return (
        f"xor.b32 %at, %t, {distance}; mad.lo.u32 %at, %at, 4, %tile; "
        "ld.shared.u32 %v, [%at]; st.global.u32 [%out], %v;"
    )


def module(*kernels: str) -> str:
    return HEADER + "".join(kernels)


SAFE = kernel("safe", WRITE_OWN, BARRIER, read_partner(32))
RACY = kernel("racy", WRITE_OWN, read_partner(32))
UNKNOWN = kernel("unknown", WRITE_OWN, "teleport.shared.b32 [%own];", BARRIER, read_partner(32))
PRIVATE = kernel("private", WRITE_OWN, BARRIER, read_partner(0))
WITHIN_WARP = kernel("within_warp", WRITE_OWN, BARRIER, read_partner(1))
DOUBLED = kernel("doubled", WRITE_OWN, BARRIER, BARRIER, read_partner(32))

_READ_AHEAD = "mad.lo.u32 %at, %n, 4, %own; ld.shared.u32 %v, [%at]; st.global.u32 [%out], %v;"
# Each thread reads the slot n after its own, which another thread writes unless n is 0 or past the block.
SHIFTED = kernel("shifted", WRITE_OWN, _READ_AHEAD)
SHIFTED_WITH_BARRIER = kernel("shifted", WRITE_OWN, BARRIER, _READ_AHEAD)

# The first warp and the others meet at two different barriers.
MATCHED_ARMS = kernel(
    "matched_arms", WRITE_OWN, "setp.lt.u32 %p, %t, 32;", "@%p bra first;", BARRIER, "bra join;",
    "first:", BARRIER, "join:", read_partner(32),
)  # fmt: skip


def _prefetch(tile: str) -> str:
    return (
        f"rem.u32 %at, {tile}, 3; mad.lo.u32 %at, %at, 256, %own; "
        "cp.async.ca.shared.global [%at], [%out], 4; cp.async.commit_group;"
    )


def pipeline(wait: int) -> str:
    """Three stages for 64 threads, with two tiles prefetched. The loosest safe wait is 1."""
    return kernel(
        "pipeline", _prefetch("0"), _prefetch("1"), "mov.u32 %k, 0;",
        "next:", f"cp.async.wait_group {wait};", BARRIER, "add.u32 %at, %k, 2;", _prefetch("%at"),
        "rem.u32 %at, %k, 3; xor.b32 %v, %t, 32; mad.lo.u32 %at, %at, 64, %v; mad.lo.u32 %at, %at, 4, %tile;",
        "ld.shared.u32 %v, [%at];", "add.u32 %k, %k, 1; setp.lt.s32 %p, %k, %n; @%p bra next;",
        "cp.async.wait_group 0;", "st.global.u32 [%out], %v;",
    )  # fmt: skip
