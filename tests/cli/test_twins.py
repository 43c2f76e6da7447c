"""Kernels with the same code share one analysis, and each still gets the report that it would get alone."""

import json
from pathlib import Path

from harness import command, toolkit
from harness.paths import SYNCPROVE

HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"


def reverse(name: str, barrier: str = "bar.sync 0;", size: int = 256, block: int = 64) -> str:
    exchange = f"st.shared.u32 [%r3], %r1;\n{barrier}\nld.shared.u32 %r1, [%r4];\nbar.sync 0;\n"
    return f"""
.visible .entry {name}(.param .u64 {name}_param_0) .reqntid {block} {{
.reg .b32 %r<5>;
.reg .b64 %rd<3>;
.shared .align 4 .b8 tile[{size}];
mov.u32 %r1, %tid.x;
mov.u32 %r2, tile;
mad.lo.s32 %r3, %r1, 4, %r2;
xor.b32 %r4, %r1, 63;
mad.lo.s32 %r4, %r4, 4, %r2;
ld.param.u64 %rd1, [{name}_param_0];
mul.wide.u32 %rd2, %r1, 4;
add.s64 %rd1, %rd1, %rd2;
{exchange}st.global.u32 [%rd1], %r1;
ret;
}}
"""


def module(path: Path, kernels: list[str]) -> Path:
    path.write_text(HEADER + "".join(kernels))
    return path


def test_each_gets_its_own_verdict_and_lines(tmp_path):
    kernels = [
        reverse("sound_a"),
        reverse("racy_a", barrier=""),
        reverse("small", size=128),
        reverse("sound_b"),
        reverse("racy_b", barrier=""),
        reverse("wide", block=128),
        reverse("sound_c"),
        reverse("sound_d"),
    ]
    ptx = module(tmp_path / "twins.ptx", kernels)
    together = command.check(ptx)
    assert [kernel["verdict"] == "proved" for kernel in together] == [text.count("sound") > 0 for text in kernels]
    assert together == [command.check(ptx, f"--kernel=^{kernel['name']}$")[0] for kernel in together]


def test_an_assumption_about_one_symbol_stays_with_its_kernel(tmp_path):
    ptx = module(tmp_path / "twins.ptx", [reverse("first"), reverse("second"), reverse("third")])
    kernels = command.check(ptx, "--assume=second_param_0 > 0")
    assert [any("> 0" in text for text in kernel["assumptions"]) for kernel in kernels] == [False, True, False]


def test_a_refused_kernel_costs_only_itself(tmp_path):
    kernels = [reverse("narrow", barrier="", block=32), reverse("racy", barrier="")]
    ptx = module(tmp_path / "twins.ptx", kernels)
    report = json.loads(toolkit.run([SYNCPROVE, "check", ptx, "--block=64", "--format=json"], accept=(2,)).stdout)
    assert [entry["kernel"] for entry in report["unchecked"]] == ["narrow"]
    assert [(kernel["name"], kernel["verdict"]) for kernel in report["kernels"]] == [("racy", "faulty")]
