"""Imports a package's kernels with no GPU and no PyTorch, and runs a driver's command line."""

import importlib
import importlib.machinery
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

# `triton.ops` has left Triton; FlashAttention takes only its autotuner's pruning from there.
_ABSENT = ("torch.", "triton.ops.")


class _StandIn(type):
    """A class that has every attribute. It serves as a base class, a type, a dictionary key or a decorator."""

    def __getattr__(cls, name: str) -> Any:  # noqa: ANN401
        if name.startswith("__"):
            raise AttributeError(name)
        setattr(cls, name, _StandIn(name, (), {}))
        return getattr(cls, name)

    def __call__(cls, *arguments: object, **_: object) -> object:
        return arguments[0] if len(arguments) == 1 and callable(arguments[0]) else cls


class _StandInModule(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        setattr(self, name, _StandIn(name, (), {}))
        return getattr(self, name)


class _StandInFinder:
    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        absent = f"{name}.".startswith(_ABSENT)
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if absent else None  # type: ignore[arg-type]

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType:
        return _StandInModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


def stand_in_for_torch(target: str) -> None:
    """Kernels need nothing of PyTorch but a few properties of the device, and it is gigabytes to install."""
    sys.meta_path.insert(0, _StandInFinder())
    major = capability(target) // 10
    device = SimpleNamespace(
        major=major, minor=0, warp_size=32, shared_memory_per_block_optin=(163 if major == 8 else 227) * 1024
    )
    torch: Any = importlib.import_module("torch")
    torch.__version__ = "2.9.0"
    torch.version.hip = None
    cuda: Any = importlib.import_module("torch.cuda")
    cuda.get_device_properties = lambda *_: device
    cuda.get_device_capability = lambda *_: (major, 0)


def capability(target: str) -> int:
    return int(target.removeprefix("sm_").removesuffix("a"))


def import_alone(root: Path, name: str, parents: Sequence[str] = ()) -> Any:  # noqa: ANN401
    """Imports a module without the `__init__.py` of its packages, or of `parents`: those load compiled extensions."""
    parts = name.split(".")
    for package in [*(".".join(parts[:count]) for count in range(1, len(parts))), *parents]:
        hollow = sys.modules.setdefault(package, ModuleType(package))
        hollow.__path__ = [str(root.joinpath(*package.split(".")))]
    return importlib.import_module(name)


def serve(prepare: Callable[[Path, str, str], Callable[[], str]]) -> None:
    """Handles `ROOT KERNEL TARGET OUT`. Prints the CPU time of compiling, which leaves out that of `prepare`."""
    root, kernel, target, out = sys.argv[1:]
    compile_to_ptx = prepare(Path(root), kernel, target)
    start = sum(os.times()[:4])
    Path(out).write_text(compile_to_ptx())
    print(sum(os.times()[:4]) - start)
