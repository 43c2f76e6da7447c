"""Runs every instruction form in the installed CCCL's `cuda/__ptx` headers. Each is modelled or leaves its kernel
unproved. SYNCPROVE_CCCL names the include folder of a CCCL other than the toolkit's.
"""

import functools
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness import command, toolkit

_STRING = r'"(?:[^"\\]|\\.)*"'
_ASM = re.compile(rf"\basm(?:\s+volatile)?\s*\(((?:\s*{_STRING})+)([^;]*);")
_OPERAND = re.compile(r'"([=+]?)([a-z])"\s*\(')
_OPCODE = re.compile(r"(?:^|[;{])\s*(?:@\S+\s+)?([a-z][\w.:]*)(?=[\s;])")
_REGISTERS = {"h": "%h", "r": "%r", "l": "%l", "f": "%f", "d": "%d"}
_HEADER = ".version 9.5\n.target sm_100a\n.address_size 64\n"
_KERNELS_IN_A_MODULE = 50
_HINTS = ("prefetch", "applypriority")


@dataclass(frozen=True)
class Form:
    text: str
    operands: tuple[tuple[str, str], ...]  # Whether each is written, and its constraint

    def addresses(self) -> set[int]:
        return {int(number) for number in re.findall(r"\[%(\d+)", self.text)}

    def may_name_shared_memory(self) -> bool:
        kinds = {self.operands[number][1] for number in self.addresses()}
        is_generic = "l" in kinds and ".global" not in self.text and "tensormap::generic" not in self.text
        return ("r" in kinds or is_generic) and not any(hint in self.text for hint in _HINTS)

    def statements(self) -> str:
        """Addresses point at the tile, results go to register 0 and all other inputs are 16."""

        def operand(match: re.Match[str]) -> str:
            if match[1] == "%":
                return "%"
            written, kind = self.operands[int(match[1])]
            if kind == "n":
                return "16"
            if int(match[1]) in self.addresses():
                return "%tile" if kind == "r" else "%global" if ".global" in self.text else "%generic"
            return _REGISTERS[kind] + ("0" if written else "1")

        return re.sub(r"%(%|\d+)", operand, self.text)


def headers() -> Path:
    stated = os.environ.get("SYNCPROVE_CCCL")
    include = Path(stated) if stated else Path(toolkit.find("nvcc")).resolve().parents[1] / "include"
    for folder in (include / "cccl/cuda/__ptx", include / "cuda/__ptx"):
        if folder.is_dir():
            return folder
    raise toolkit.Unavailable(f"needs CCCL's cuda/__ptx headers in {include}")


@functools.cache
def forms() -> list[Form]:
    found = set()
    for header in headers().rglob("*.h"):
        source = re.sub(r"/\*.*?\*/|^\s*//[^\n]*", "", header.read_text(), flags=re.DOTALL | re.MULTILINE)
        for strings, operands in _ASM.findall(source):
            text = "".join(part[1:-1] for part in re.findall(_STRING, strings))
            found.add(Form(re.sub(r"//.*?(\\n|$)|\\[nt]", " ", text), tuple(_OPERAND.findall(operands))))
    return sorted((form for form in found if _OPCODE.search(form.text)), key=lambda form: form.text)


def proved(folder: Path, bodies: Iterable[str]) -> list[str]:
    """The bodies whose kernels are proved. Exit status 2 raises."""
    bodies = list(bodies)
    assert bodies
    start = """(.param .u64 out) .reqntid 64 {
        .reg .pred %first; .reg .b16 %h<2>; .reg .b32 %r<2>, %t, %at, %tile; .reg .b64 %l<2>, %global, %generic;
        .reg .f32 %f<2>; .reg .f64 %d<2>; .shared .align 128 .b8 tile[1024];
        ld.param.u64 %global, [out]; mov.u32 %tile, tile; cvta.shared.u64 %generic, tile; mov.u32 %t, %tid.x;
        mov.b16 %h1, 16; mov.b32 %r1, 16; mov.b64 %l1, 16; setp.eq.u32 %first, %t, 0;
    """
    kernels = [f".entry k{index}{start}{body}\n}}\n" for index, body in enumerate(bodies)]
    paths = []
    for first in range(0, len(kernels), _KERNELS_IN_A_MODULE):
        paths.append(folder / f"forms{first}.ptx")
        paths[-1].write_text(_HEADER + "".join(kernels[first : first + _KERNELS_IN_A_MODULE]))
    verdicts = {kernel["name"]: kernel["verdict"] for kernel in command.check(*paths)}
    return [body for index, body in enumerate(bodies) if verdicts[f"k{index}"] == "proved"]


def test_every_form_is_read_and_the_ordinary_ones_are_proved(tmp_path):
    ordinary = re.compile(r"\b(ld\.global|bfind|bmsk|prmt|shl|shr|shfl|multimem\.(ld_reduce|red|st)|fence\.sc)\.")
    wanted = {form.statements().replace("%r1;", "-1;") for form in forms() if ordinary.search(form.text)}
    others = {form.statements() for form in forms()}
    assert wanted <= set(proved(tmp_path, wanted | others))


def test_no_form_hides_an_access_to_shared_memory(tmp_path):
    rival = "setp.eq.u32 %first, %t, 32; @%first st.shared.v4.b32 [%tile], {%t, %t, %t, %t};"
    bodies = {
        f"{rival} setp.ge.u32 %first, %t, 32; @%first ret; {form.statements()}"
        for form in forms()
        if form.may_name_shared_memory()
    }
    assert proved(tmp_path, bodies) == []


def test_no_form_leaves_its_result_unwritten(tmp_path):
    # Only the thread's own index, which the register held before, gives each thread a slot of its own.
    bodies = {
        f"mov.u32 %r0, %t; {form.statements()} mad.lo.u32 %at, %r0, 4, %tile; st.shared.u32 [%at], %t;"
        for form in forms()
        if ("=", "r") in form.operands and "%tid.x" not in form.text
    }
    assert proved(tmp_path, bodies) == []


def test_no_instruction_takes_an_unknown_qualifier(tmp_path):
    bodies = {}
    for form in forms():
        text = form.statements()
        for opcode in _OPCODE.finditer(text):
            bodies[opcode[1]] = f"{text[: opcode.end()]}.novel{text[opcode.end() :]}"
    assert proved(tmp_path, bodies.values()) == []
