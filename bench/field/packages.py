"""The pinned packages whose kernels are checked. They are unpacked and never installed, so no setup.py runs."""

import importlib
import os
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from harness import toolkit
from harness.paths import BUILD

FOLDER = BUILD / "field"


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    sha256: tuple[str, ...]
    """Of the source archive, or of the wheel for each platform."""

    def __str__(self) -> str:
        return f"{self.name}=={self.version}"

    def root(self) -> Path:
        """The unpacked archive, fetched the first time."""
        root = FOLDER / "packages" / f"{self.name}-{self.version}"
        if not root.exists():
            root.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
                self._unpack(Path(scratch)).rename(root)
        return root

    def _unpack(self, scratch: Path) -> Path:
        try:
            unearth = importlib.import_module("unearth")
        except ImportError:
            raise toolkit.Unavailable("needs the packages in bench/field/requirements.txt") from None
        finder = unearth.PackageFinder(index_urls=os.environ.get("PIP_INDEX_URL", "").split())
        hashes = {"sha256": list(self.sha256)}
        found = finder.find_best_match(str(self), hashes=hashes).best
        if found is None:
            raise toolkit.Unavailable(f"the package index has no {self} with a pinned hash for this platform")
        tree = scratch / "tree"
        tree.mkdir()
        result = finder.download_and_unpack(found.link, tree, scratch, hashes=hashes)
        if found.link.is_wheel:
            with zipfile.ZipFile(result) as wheel:
                wheel.extractall(tree)
            result.unlink()
        return tree


LLAMA_CPP = Package("llama-cpp-python", "0.3.38", ("0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f",))
FLASH_ATTENTION = Package(
    "flash-attn", "2.8.3.post2", ("d0f9f0b08a986cdeadbffcf5ec8b3a8f514366c68ad1853d3ab061bc83cc340b",)
)
FLASHINFER = Package(
    "flashinfer-python", "0.7.8.post1", ("aff70527aa7f44c7d149883375d12b2809bf400664160e9eae144872821558e5",)
)
CUTLASS = Package("nvidia-cutlass", "4.2.0.0", ("f9599ada45c7bcb6bf53f7d3f0a7d154183e53451c01bfa59eecd37dd4a693f6",))
LIGER = Package("liger-kernel", "0.8.7", ("2948150687e9525420bb2bff81a26732e7b41f86979d501141a5092491cedbdc",))
TILELANG = Package(
    "tilelang",
    "0.1.16",
    (
        "26c190bbe2a65fd5702644e9ee18864ae1cef155f3333209f893b43e032895a5",  # x86-64
        "7be7d9f5679a2a8e037d5fa41e66c6921ce242cc6e2f42bb2a01206fdd41f3e6",  # AArch64
    ),
)
