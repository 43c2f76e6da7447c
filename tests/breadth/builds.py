"""The PTX of the survey: each source from each compiler, optimized and for debugging."""

import functools
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness import cache, toolkit

SOURCES = sorted((Path(__file__).parent / "sources").glob("*.cu"))
# Debian 12's default clang is too old for the headers of CUDA 13.
CLANG = "clang++-22"


@dataclass(frozen=True)
class Build:
    compiler: str
    debug: bool

    @property
    def name(self) -> str:
        level = "-O3" if not self.debug else "-G" if self.compiler == "nvcc" else "-O0"
        return f"{self.compiler} {level}"

    def ptx(self, source: Path) -> Path:
        """Returns cached PTX, or raises `toolkit.Unavailable` where the compiler is missing."""
        if self.compiler == "nvcc":
            return toolkit.compile_to_ptx(source, ["-std=c++17", "-w", "-G" if self.debug else "-O3"])
        clang, version = _clang()
        toolkit_root = Path(toolkit.find("nvcc")).resolve().parents[1]
        command = [clang, "-std=c++17", "-w", "-S", "--cuda-device-only", f"--cuda-gpu-arch={toolkit.DEFAULT_ARCH}"]
        command += [f"--cuda-path={toolkit_root}", f"-I{toolkit_root / 'include' / 'cccl'}", str(source)]
        command += ["-O0" if self.debug else "-O3", "-gline-tables-only"]
        inputs = [*command, version, *toolkit.own_sources(source).values()]
        return cache.file(f"{source.stem}.ptx", inputs, lambda out: toolkit.run([*command, "-o", out]))


BUILDS = [Build(compiler, debug) for debug in (False, True) for compiler in ("nvcc", "clang")]


@functools.cache
def _clang() -> tuple[str, str]:
    path = shutil.which(CLANG)
    if path is None:
        raise toolkit.Unavailable(f"needs {CLANG} on PATH")
    return path, toolkit.run([path, "--version"]).stdout
