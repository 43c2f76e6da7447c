"""Records of launches, as `syncprove run --record` writes them."""

import json

from cli.workspace import Workspace
from harness.command import Json


def launch_of(threads: int, **integers: int) -> Json:
    values = {name: f"i32:{value}" for name, value in integers.items()}
    return {"block": [threads, 1, 1], "grid": [1, 1, 1], "values": values}


def write_record(here: Workspace, ptx: str, launches: list[Json], replay: Json | None = None) -> list[str]:
    """For the kernel `k`. Returns the flags that use it."""
    kernel = {"name": "k", "launches": launches} | ({"replay": replay} if replay else {})
    module = {"file": "a", "kernels": [kernel], "ptx": ptx.splitlines()}
    return ["--launches", here.write(json.dumps({"syncprove_launches": 1, "modules": [module]}), "launches.json")]
