"""Random kernels with a barrier after nearly every statement, so that most barriers are spare and some are needed."""

import itertools
import random
from collections.abc import Callable, Iterable

THREADS = 64

_SPACE = "#gpu.address_space<workgroup>"
_ROW = f"memref<256xi32, {_SPACE}>"
_WINDOW = f"memref<192xi32, strided<[1], offset: ?>, {_SPACE}>"
_BYTES = f"memref<2048xi8, {_SPACE}>"
_GLOBAL = "memref<256xi32>"
_PARAMETERS = f"%g: {_GLOBAL}, %h: {_GLOBAL}, %out: {_GLOBAL}, %n: index, %m: index"
_SHARED = f"workgroup(%a: {_ROW}, %b: {_ROW}, %bytes: {_BYTES})"
# With t below 64, each gives different threads different values below 128.
_INDICES = ["t"] * 5 + ["63 - t", "t + 64", "t * 2", "(t + i) mod 64", "t + (i mod 2) * 64", "(t * 5 - 7) mod 64"]
_INDICES += ["t floordiv 8 + (t mod 8) * 8"]


class _Body:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.names = (f"%v{number}" for number in itertools.count())
        self.lines: list[str] = []
        self.counter = "%c0"
        self.depth = 0
        for number in (0, 1, 2, 20, 64, 512):
            self.lines.append(f"%c{number} = arith.constant {number} : index")
        self.lines += ["%t = gpu.thread_id x", "%sum = memref.alloca() : memref<i32>"]
        self.lines += ["%id = arith.index_cast %t : index to i32", "memref.store %id, %sum[] : memref<i32>"]
        self.flag = self.define("arith.cmpi ult, %m, %c1 : index")
        rows = ["%a", "%b", self.define(f"arith.select {self.flag}, %a, %b : {_ROW}")]
        rows += [self.define(f"memref.view %bytes[{shift}][] : {_BYTES} to {_ROW}") for shift in ("%c0", "%c512")]
        window = self.define(f"memref.subview %a[{self.random.choice(['%m', '%c64'])}] [192] [1] : {_ROW} to {_WINDOW}")
        choices = [(row, _ROW) for row in rows] + [(window, _WINDOW), ("%g", _GLOBAL), ("%h", _GLOBAL)]
        self.buffers = [("%a", _ROW), *self.random.sample(choices, 3)]
        self.statements(self.random.randint(4, 8))
        self.lines.append(f"memref.store {self.total()}, %out[%t] : {_GLOBAL}")

    def define(self, operation: str) -> str:
        name = next(self.names)
        self.lines.append(f"{name} = {operation}")
        return name

    def index(self, formula: str = "") -> str:
        formula = formula or self.random.choice(_INDICES)
        return self.define(f"affine.apply affine_map<(t, i) -> ({formula})>(%t, {self.counter})")

    def total(self) -> str:
        return self.define("memref.load %sum[] : memref<i32>")

    def accumulate(self, value: str) -> None:
        self.lines.append(
            f"memref.store {self.define(f'arith.addi {self.total()}, {value} : i32')}, %sum[] : memref<i32>"
        )

    def load(self) -> None:
        buffer, kind = self.random.choice(self.buffers)
        self.accumulate(self.define(f"memref.load {buffer}[{self.index()}] : {kind}"))

    def store(self) -> None:
        buffer, kind = self.random.choice(self.buffers)
        self.lines.append(f"memref.store {self.total()}, {buffer}[{self.index()}] : {kind}")

    def transfer(self) -> None:
        buffer, kind = self.random.choice(self.buffers)
        mask = self.define(f"vector.create_mask {self.random.choice(['%c1', '%c2', '%m'])} : vector<2xi1>")
        place = f"{buffer}[{self.index()}], %id, {mask}"
        pair = self.define(f"vector.transfer_read {place} {{in_bounds = [true]}} : {kind}, vector<2xi32>")
        self.accumulate(self.define(f"vector.reduction <add>, {pair} : vector<2xi32> into i32"))

    def atomic(self) -> None:
        buffer, kind = self.random.choice(self.buffers)
        self.define(f"memref.atomic_rmw addi %id, {buffer}[{self.index()}] : (i32, {kind}) -> i32")

    def copy(self) -> None:
        for target in self.random.sample(["%a", "%b"], self.random.randint(1, 2)):
            token = self.define(f"nvgpu.device_async_copy %g[%t], {target}[{self.index()}], 1 : {_GLOBAL} to {_ROW}")
            group = self.define(f"nvgpu.device_async_create_group {token}")
        self.lines += ["gpu.barrier"] * self.random.randint(0, 1) + [f"nvgpu.device_async_wait {group}"]

    def guarded(self) -> None:
        test = self.define(f"arith.cmpi {self.random.choice(['ult', 'uge', 'eq'])}, %t, %c20 : index")
        self.lines.append(f"scf.if {test} {{")
        self.random.choice([self.load, self.store])()
        self.lines.append("}")

    def branch(self) -> None:
        self.lines.append(f"scf.if {self.flag} {{")
        self.statements(self.random.randint(1, 2))
        self.lines.append("} else {")
        self.statements(self.random.randint(0, 2))
        self.lines.append("}")

    def loop(self) -> None:
        outer, self.counter = self.counter, next(self.names)
        bound, step = self.random.choice(["%n", "%n", "%c2"]), self.random.choice(["%c1", "%c1", "%c2"])
        self.lines.append(f"scf.for {self.counter} = %c0 to {bound} step {step} {{")
        self.statements(self.random.randint(1, 4))
        self.lines.append("}")
        self.counter = outer

    def statements(self, count: int) -> None:
        self.depth += 1
        kinds: list[Callable[[], None]] = [self.load, self.store] * 4
        kinds += [self.transfer, self.atomic, self.copy, self.guarded]
        kinds += [self.branch, self.loop, self.loop] if self.depth < 3 else []
        for _ in range(count):
            self.random.choice(kinds)()
            self.lines += ["gpu.barrier"] if self.random.random() < 0.97 else []
        self.depth -= 1


def _body(seed: int) -> str:
    return "\n".join(_Body(seed).lines)


def gpu_functions(seeds: Iterable[int], states_size: bool) -> str:
    """One `gpu.func` for each seed, named after it."""
    size = f"attributes {{known_block_size = array<i32: {THREADS}, 1, 1>}}" if states_size else ""
    kernels = (
        f"gpu.func @seed_{n}({_PARAMETERS}) {_SHARED} kernel {size} {{\n{_body(n)}\ngpu.return\n}}\n" for n in seeds
    )
    return f"gpu.module @kernels {{\n{''.join(kernels)}}}\n"


def launches(seeds: Iterable[int]) -> str:
    """The same kernels as `gpu.launch` regions, which is the only form that upstream's pass reads."""
    return "".join(
        f"func.func @seed_{seed}({_PARAMETERS}) {{\n"
        f"%one = arith.constant 1 : index\n%threads = arith.constant {THREADS} : index\n"
        "gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)\n"
        f"threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one) {_SHARED} {{\n"
        f"{_body(seed)}\ngpu.terminator\n}}\nreturn\n}}\n"
        for seed in seeds
    )
