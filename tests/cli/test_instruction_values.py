"""The values that instructions and constant expressions give. Each kernel races unless %v has the stated value."""

import pytest

from cli.kernels import kernel

WIDE = ".reg .b64 %w; .reg .b16 %h; .reg .f64 %d;"

VALUES = {
    "mov.u32 %v, 7 % 4;": 3,
    "mov.u32 %v, -7 % 4;": 1,
    "mov.u32 %v, -7 / 2;": -3,
    "mov.u32 %v, ~0 >> 60;": 15,
    "mov.u32 %v, (.s64)~0 >> 60;": -1,
    "mov.u32 %v, (-1 < 1) + 2 * (-1 < 1U);": 1,
    "mov.u32 %v, (3 == 3) && !0 || 0;": 1,
    "mov.u32 %v, (0) ? 4 : 1 ? 8 : 9;": 8,
    "mov.u32 %v, 1 | 2 ^ 3 & 6 << 1;": 3,
    "mov.f64 %d, 1.0 + 2.0 * 3.0; cvt.rzi.s32.f64 %v, %d;": 7,
    "add.cc.u32 %k, -1, 1; addc.u32 %v, 5, 0;": 6,
    "add.cc.u32 %k, -2, 1; addc.u32 %v, 5, 0;": 5,
    "add.cc.u32 %k, -1, 1; addc.cc.u32 %k, -1, 0; addc.u32 %v, %k, 0;": 1,
    "sub.cc.u32 %k, 0, 1; subc.cc.u32 %k, 3, 3; subc.u32 %v, 5, 0;": 4,
    "mad.lo.cc.u32 %k, 0xffff, 0x10001, 1; madc.hi.u32 %v, 0x10000, 0x20000, 4;": 7,
    "slct.u32.s32 %v, 1, 2, 0;": 1,
    "slct.u32.s32 %v, 1, 2, -1;": 2,
    "szext.clamp.s32 %v, 0x1e, 4;": -2,
    "szext.clamp.s32 %v, 0x1e, 40;": 30,
    "szext.wrap.s32 %v, 0x1e, 32;": 0,
    "dp4a.u32.s32 %v, 0x01020380, 0xff010101, 10;": 142,
    "dp2a.hi.s32.u32 %v, 0xffff0002, 0x03050000, 0;": 7,
    "cvt.sat.u8.s32 %v, -5;": 0,
    "cvt.sat.s8.s32 %v, -500;": -128,
    "cvt.sat.s16.u32 %h, 0xffffffff; cvt.s32.s16 %v, %h;": 32767,
    "cvt.sat.s32.u32 %v, 0x80000000;": 0x7FFFFFFF,
    "min.relu.s32 %v, -3, 4;": 0,
    "max.relu.s32 %v, -3, 4;": 4,
    "mov.u32 %v, %tid.w;": 0,
    "mov.v4.u32 {%v, %k, _, _}, %ntid;": 64,
    ".reg .v2 .b32 pair; mov.v2.b32 pair, {3, 4}; mov.v2.b32 pair, {pair.y, pair.r}; mov.b32 %v, pair.g;": 3,
    ".reg .v2 .b32 pair; mov.b64 %w, 0x500000006; mov.b64 pair, %w; mov.b32 %v, pair.y;": 5,
}


def expecting(name: str, statements: str, value: int) -> str:
    return kernel(name, WIDE, statements, f"setp.ne.u32 %p, %v, {value};", "@%p st.shared.u32 [%tile], %t;")


@pytest.mark.parametrize(("statements", "value"), VALUES.items(), ids=range(len(VALUES)))
def test_the_value_is_exact(here, statements, value):
    path = here.ptx(expecting("right", statements, value), expecting("wrong", statements, value ^ 1))
    assert here.check(path).verdicts() == {"right": "proved", "wrong": "faulty"}


@pytest.mark.parametrize(
    "statement",
    [
        "vadd.u32.u32.u32 %own.h0, %t.b1, %t, %v;",
        "vmad.s32.s32.s32 %own, -%t, %t, %own;",
        "sub.cc.u32 %k, %t, 1; addc.u32 %own, %own, 3;",
        "match.all.sync.b32 %own|%p, %t, -1;",
    ],
)
def test_an_opaque_value_costs_a_proof_only_where_it_is_an_index(here, statement):
    path = here.ptx(kernel("unused", statement), kernel("index", statement, "st.shared.u32 [%own], %t;"))
    verdicts = here.check(path).verdicts()
    assert verdicts["unused"] == "proved"
    assert verdicts["index"] != "proved"
