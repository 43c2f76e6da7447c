"""The selection: every module of the benchmark, and how its PTX is made.

It was fixed before any verdict was seen. Nothing may be dropped or changed because of its verdict.
"""

import functools
import importlib.metadata
import os
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from field import packages, processes
from field.dsl import triton_launches
from field.packages import Package
from field.selection import Instantiation
from harness import cache, toolkit
from harness.paths import ROOT

HERE = Path(__file__).parent
_HANG_SECONDS = 900


class Built(NamedTuple):
    ptx: Path
    cpu_seconds: float
    """The compiler's, when the PTX was made."""


@dataclass(frozen=True)
class Module:
    source: str
    name: str
    target: str
    package: Package
    config: Path
    build: Callable[[], Built]
    labels: Mapping[str, str] = field(default_factory=dict)
    """Names for kernels whose function's name says nothing, each with a pattern for its symbol. The first applies."""

    def write_apart(self, chosen: Sequence[Instantiation]) -> list[Path]:
        """Gives each a file of its own, so that a check that is stopped loses no other."""
        folder = packages.FOLDER / "kernels" / self.source / f"{self.name}.{self.target}"
        folder.mkdir(parents=True, exist_ok=True)
        paths = []
        for index, one in enumerate(chosen):
            paths.append(folder / f"{one.kernel}.{sum(other.kernel == one.kernel for other in chosen[:index])}.ptx")
            paths[-1].write_text(one.ptx)
        return paths


def _cached(name: str, inputs: Iterable[str], generate: Callable[[Path], float]) -> Built:
    ptx = cache.file(f"{name}.ptx", inputs, lambda out: out.with_name("cpu_seconds").write_text(str(generate(out))))
    return Built(ptx, float(ptx.with_name("cpu_seconds").read_text()))


def _compile(command: toolkit.Command, env: Mapping[str, str] | None = None) -> processes.Finished:
    done = processes.run(command, _HANG_SECONDS, env)
    if done.status != 0:
        raise toolkit.CommandFailed(f"{shlex.join(map(str, command))}\nexited {done.status}\n{done.errors}")
    return done


@functools.cache
def _nvcc_version() -> str:
    return toolkit.run([toolkit.find("nvcc"), "--version"]).stdout


class Library(NamedTuple):
    package: Package
    includes: Sequence[str]
    flags: Sequence[str]
    """Those of its own release build that bear on device code."""


def _cuda(library: Library, path: str, target: str, labels: Mapping[str, str] | None = None) -> Module:
    source = HERE / f"{path}.cu"

    def build() -> Built:
        root = library.package.root()
        command = [toolkit.find("nvcc"), f"-arch={target}", "-ptx", "-lineinfo", "-std=c++17", "-DNDEBUG", "-w"]
        command += [*library.flags, *(f"-I{root / folder}" for folder in library.includes), str(source)]
        inputs = [*command, _nvcc_version(), *toolkit.own_sources(source).values()]
        return _cached(source.stem, inputs, lambda out: _compile([*command, "-o", out]).cpu_seconds)

    config = source.with_name("syncprove.toml")
    return Module(source.parent.name, source.stem, target, library.package, config, build, labels or {})


def _version(distribution: str) -> str:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        raise toolkit.Unavailable(f"needs the Python package {distribution}") from None


def _dsl(source: str, compiler: Callable[[], str], package: Package, name: str, target: str, key: str = "") -> Module:
    """`key` is what the module's PTX depends on apart from its script."""
    script = HERE / "dsl" / f"{source}_driver.py"

    def generate(out: Path) -> float:
        # With caches of their own the compilers would take no time.
        with tempfile.TemporaryDirectory() as scratch:
            folders = ("TRITON_CACHE_DIR", "CUTE_DSL_CACHE_DIR", "CUTE_DSL_DUMP_DIR", "TILELANG_CACHE_DIR")
            env = os.environ | dict.fromkeys(folders, scratch) | {"PYTHONPATH": str(ROOT / "bench")}
            command = [sys.executable, "-m", f"field.dsl.{script.stem}", str(package.root()), name, target, str(out)]
            return float(_compile(command, env).output.split()[-1])

    def build() -> Built:
        texts = [path.read_text() for path in (script, script.with_name("hosting.py"))]
        return _cached(name, [str(package.root()), compiler(), target, key, *texts], generate)

    return Module(source, name, target, package, HERE / "dsl" / f"{source}.syncprove.toml", build, {name: ""})


def _triton() -> list[Module]:
    owners = {
        "liger_kernel": packages.LIGER,
        "flash_attn": packages.FLASH_ATTENTION,
        "flashinfer": packages.FLASHINFER,
    }
    compiler = functools.partial(_version, "triton")
    return [
        _dsl("triton", compiler, owners[launch.module.partition(".")[0]], name, target, repr(launch))
        for name, launch in triton_launches.LAUNCHES.items()
        for target in launch.targets
    ]


def _cute(package: Package, name: str, target: str) -> Module:
    return _dsl("cute", functools.partial(_version, "nvidia-cutlass-dsl"), package, name, target)


_RELAXED = "--expt-relaxed-constexpr"
_GGML = Library(
    packages.LLAMA_CPP,
    [f"vendor/llama.cpp/ggml/{folder}" for folder in ("include", "src", "src/ggml-cuda")],
    ["-use_fast_math", "-extended-lambda"],
)
_FLASH_ATTENTION = Library(
    packages.FLASH_ATTENTION,
    ["csrc/flash_attn/src", "csrc/layer_norm", "csrc/cutlass/include"],
    ["-use_fast_math", "-extended-lambda", _RELAXED, f"-I{HERE / 'flash_attention' / 'torch'}"],
)
_FLASHINFER_FOLDERS = "include cutlass/include cutlass/tools/util/include cccl/cub cccl/libcudacxx/include cccl/thrust"
_FLASHINFER = Library(
    packages.FLASHINFER,
    [f"flashinfer/data/{folder}" for folder in _FLASHINFER_FOLDERS.split()],
    ["-use_fast_math", _RELAXED, *(f"-DFLASHINFER_ENABLE_{type}" for type in ("F16", "BF16", "FP8_E4M3", "FP8_E5M2"))],
)
_CUTLASS = Library(packages.CUTLASS, ["cutlass_library/source/include"], [_RELAXED])
# Version 4.9, for the newest target.
_CURRENT_CUTLASS = Library(packages.FLASHINFER, ["flashinfer/data/cutlass/include"], [_RELAXED])


def ggml(name: str, target: str) -> Module:
    return _cuda(_GGML, f"ggml/{name}", target)


_SM80_TYPES = {
    "GemmUniversalStreamk": "ThreadblockSwizzleStreamK",
    "GemmUniversal": "GemmUniversal",
    "GemmGrouped": "GemmGrouped",
    "SparseGemm": "SparseGemm",
    "ImplicitGemmConvolution": "ImplicitGemmConvolution",
}
_SM90_SCHEDULES = {
    "KernelTma": "MainloopSm90TmaGmmaI",
    "KernelCpAsyncWarpSpecialized": "KernelCpAsyncWarpSpecialized",
    "KernelTmaWarpSpecialized": "KernelTmaWarpSpecializedE",
    "KernelTmaWarpSpecializedPingpong": "Pingpong",
    "KernelTmaWarpSpecializedCooperative": "Cooperative",
}
_SM100_SCHEDULES = {
    "KernelTmaWarpSpecialized1SmSm100": "SM100_MMA_F16BF16_SS",
    "KernelTmaWarpSpecialized2SmSm100": "SM100_MMA_F16BF16_2x1SM_SS",
}

MODULES = [
    ggml("rows", "sm_90"),
    ggml("selection", "sm_80"),
    ggml("top_k", "sm_100"),
    ggml("recurrent", "sm_100"),
    ggml("templates", "sm_90"),
    ggml("attention", "sm_80"),
    ggml("products", "sm_80"),
    _cuda(_FLASHINFER, "flashinfer/sampling", "sm_90"),
    _cuda(_FLASHINFER, "flashinfer/norm", "sm_100"),
    _cuda(_FLASHINFER, "flashinfer/attention", "sm_80"),
    _cuda(_FLASHINFER, "flashinfer/hopper", "sm_90a"),
    _cuda(_FLASHINFER, "flashinfer/hopper_mla", "sm_90a"),
    _cuda(_FLASHINFER, "flashinfer/blackwell", "sm_100a"),
    _cuda(_FLASH_ATTENTION, "flash_attention/attention", "sm_80"),
    _cuda(_FLASH_ATTENTION, "flash_attention/layer_norm", "sm_90"),
    _cuda(_CUTLASS, "cutlass/sm80", "sm_80", _SM80_TYPES),
    _cuda(_CUTLASS, "cutlass/sm90", "sm_90a", _SM90_SCHEDULES),
    _cuda(_CURRENT_CUTLASS, "cutlass/sm100", "sm_100a", _SM100_SCHEDULES),
    *_triton(),
    _cute(packages.FLASHINFER, "RMSNormKernel", "sm_80"),
    _cute(packages.FLASHINFER, "QKRMSNormKernel", "sm_90a"),
    _cute(packages.FLASHINFER, "RMSNormQuantKernel", "sm_100a"),
    _cute(packages.FLASHINFER, "FusedAddRMSNormKernel", "sm_90a"),
    _cute(packages.FLASHINFER, "LayerNormKernel", "sm_100a"),
    _cute(packages.LIGER, "HopperWgmmaGemmPersistentKernel", "sm_90a"),
    *(_dsl("tilelang", _nvcc_version, packages.TILELANG, "gemm_relu", arch) for arch in ("sm_80", "sm_90a", "sm_100a")),
]
SOURCES = list(dict.fromkeys(module.source for module in MODULES))
