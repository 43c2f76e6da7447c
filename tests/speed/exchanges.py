"""Random race-free kernels that pass values through shared memory: what `-O2` restructures, and its near misses."""

import random
from collections.abc import Callable

from cli.kernels import HEADER

WORDS = 512


class _Writer:
    """Every epoch only reads, only writes distinct words, or has each thread update words that it alone touches."""

    def __init__(self, seed: int, threads: int) -> None:
        self.random, self.threads = random.Random(seed), threads
        self.lines: list[str] = []
        self.names = 0

    def fresh(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def compute(self, opcode: str, *operands: object, prefix: str = "%r") -> str:
        result = self.fresh(prefix)
        self.lines.append(f"{opcode} {result}, {', '.join(map(str, operands))};")
        return result

    def one_of(self, makers: list[Callable[[], str]]) -> str:
        return self.random.choice(makers)()

    def permutation(self) -> str:
        """A different index below the block's size for each thread."""
        amount = self.random.choice([1, 2, 3, 8, 16, 31, 32])
        return self.one_of(
            [
                lambda: "%t",
                lambda: self.compute("xor.b32", "%t", amount),
                lambda: self.compute("xor.b32", "%t", amount),
                lambda: self.compute("and.b32", self.compute("add.u32", "%t", amount), self.threads - 1),
                lambda: self.compute("and.b32", self.compute("mul.lo.u32", "%t", amount | 1), self.threads - 1),
            ]
        )

    def index_to_read(self) -> str:
        return self.one_of(
            [
                *[self.permutation] * 6,
                lambda: self.compute("and.b32", "%t", self.random.choice([0, -2, -32])),
                lambda: self.compute("shr.u32", "%t", 1),
                lambda: self.compute("and.b32", "%a", self.threads - 1),
            ]
        )

    def address(self, index: str, size: int = 4) -> str:
        row = self.random.choice([0, 0, 4 * self.threads])
        return f"[{self.compute('mad.lo.u32', index, size, self.compute('mov.u32', 's'))}+{row}]"

    def skip_some(self) -> str:
        """Opens a region that some threads skip, and returns its closing label."""
        label, bit = self.fresh("L"), self.random.choice([1, 4, 16, 32])
        tests: list[Callable[[], str]] = [
            lambda: self.compute("setp.ge.u32", "%t", bit, prefix="%p"),
            lambda: self.compute("setp.eq.u32", self.compute("and.b32", "%t", bit), 0, prefix="%p"),
            lambda: self.compute("setp.lt.s32", "%a", "%b", prefix="%p"),
            lambda: self.compute("setp.lt.s32", "%n", 3, prefix="%p"),
        ]
        if self.random.random() < 0.6:
            self.lines.append(f"@{self.one_of(tests)} bra {label};")
        return f"{label}:"

    def read(self) -> None:
        end = self.skip_some()
        for _ in range(self.random.randint(1, 2)):
            if self.random.random() < 0.15:
                half = self.address(self.index_to_read()).replace("]", self.random.choice(["]", "+2]"]))
                self.lines.append(f"ld.shared.{self.random.choice(['u16', 's16', 's8'])} %c, {half};")
            elif self.random.random() < 0.2:
                self.lines.append(f"ld.shared.v2.u32 {{%c, %b}}, {self.address(self.permutation(), 8)};")
            else:
                self.lines.append(f"ld.shared.u32 %c, {self.address(self.index_to_read())};")
            self.lines.append("prmt.b32 %a, %a, 0, 0x2103; xor.b32 %a, %a, %c; xor.b32 %b, %b, %a;")
        self.lines.append(end)

    def write(self) -> None:
        end = self.skip_some()
        form = self.random.choice([*["st.shared.u32 {}, %a;"] * 6, "st.shared.u32 {}, 9;", "st.shared.u8 {}, %b;"])
        form = self.random.choice([*[form] * 7, "st.shared.u16 {}, %b;"])
        if self.random.random() < 0.2:
            self.lines.append(f"st.shared.v2.u32 {self.address(self.permutation(), 8)}, {{%a, %b}};")
        else:
            self.lines.append(form.format(self.address(self.permutation())))
        self.lines.append(end)

    def swap(self) -> None:
        bit, end = self.random.choice([1, 2, 8, 32]), self.fresh("L")
        is_upper = self.compute("setp.ne.u32", self.compute("and.b32", "%t", bit), 0, prefix="%p")
        self.lines.append(f"@{is_upper} bra {end};")
        own, other = self.address("%t"), self.address(self.compute("xor.b32", "%t", bit))
        low, high = self.compute("ld.shared.u32", own), self.compute("ld.shared.u32", other)
        self.lines.append(f"@{self.compute('setp.lt.s32', low, high, prefix='%p')} bra {end};")
        self.lines += [f"st.shared.u32 {own}, {high};", f"st.shared.u32 {other}, {low};"]
        if self.random.random() < 0.2:
            self.lines.append(f"xor.b32 %a, %a, {low};")
        self.lines.append(f"{end}:")

    def loop(self, depth: int) -> None:
        top, counter = self.fresh("L"), self.compute("mov.u32", 0)
        self.lines.append(f"{top}:")
        self.epochs(self.random.randint(2, 4), depth + 1)
        self.lines.append(f"add.u32 {counter}, {counter}, 1;")
        goes_on = self.compute("setp.lt.s32", counter, self.random.choice([3, "%n"]), prefix="%p")
        self.lines.append(f"@{goes_on} bra {top};")

    def branch(self, depth: int) -> None:
        end = self.fresh("L")
        self.lines.append(f"@{self.compute('setp.lt.s32', '%n', 3, prefix='%p')} bra {end};")
        self.epochs(2, depth + 1)
        self.lines.append(f"{end}:")

    def leave(self) -> None:
        tests = [("%t", self.threads - 32), ("%t", self.threads - 12), ("%n", 4)]
        self.lines.append(f"@{self.compute('setp.ge.u32', *self.random.choice(tests), prefix='%p')} ret;")

    def epochs(self, count: int, depth: int) -> None:
        for _ in range(count):
            if depth == 0 and self.random.random() < 0.06:
                self.leave()
            if depth < 2 and self.random.random() < 0.2:
                self.random.choice([self.loop, self.loop, self.branch])(depth)
            else:
                self.random.choice([self.read, self.read, self.write, self.write, self.swap])()
                self.lines.append("bar.sync 0;")


def generate(seed: int, threads: int) -> str:
    """A module with the kernel `k(int* data, int n)`, which reads `WORDS` words of `data` and overwrites some."""
    writer = _Writer(seed, threads)
    for row in range(3):
        value = writer.compute("ld.global.u32", f"[%data+{4 * threads * row}]")
        writer.lines.append(f"st.shared.u32 [%own+{4 * threads * row}], {value}; mov.u32 %{'abc'[row]}, {value};")
    writer.lines.append("bar.sync 0;")
    writer.epochs(writer.random.randint(3, 9), 0)
    writer.read()
    end = writer.skip_some()
    lines = [
        f".reg .pred %p<{writer.names + 1}>; .reg .b32 %t, %n, %a, %b, %c, %own, %r<{writer.names + 1}>;",
        f".reg .b64 %data; .shared .align 8 .b8 s[{12 * threads}];",
        "mov.u32 %t, %tid.x; mov.u32 %own, s; mad.lo.u32 %own, %t, 4, %own;",
        "ld.param.u32 %n, [n]; ld.param.u64 %data, [data]; mad.wide.u32 %data, %t, 4, %data;",
        *writer.lines,
        "mad.lo.u32 %a, %a, 3, %b; st.global.u32 [%data], %a;",
        end,
    ]
    return HEADER + ".visible .entry k(.param .u64 data, .param .u32 n) {\n" + "\n".join(lines) + "\nret;\n}\n"
