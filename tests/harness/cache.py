"""Generated files, kept under the build folder and keyed by everything they were made from."""

import fcntl
import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

from harness.paths import BUILD


def file(name: str, inputs: Iterable[str], generate: Callable[[Path], object]) -> Path:
    """Returns the file that `generate` writes for these inputs, calling it only the first time."""
    key = hashlib.sha256("\0".join([name, *inputs]).encode()).hexdigest()[:16]
    path = BUILD / "generated" / key / name
    path.parent.mkdir(parents=True, exist_ok=True)
    # Tests run in several processes, and only one should pay for a CUTLASS compilation.
    with (path.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            partial = path.with_name(f"partial-{name}")
            generate(partial)
            partial.rename(path)
    return path
