"""What the scripts that run `syncprove bench` share."""

import argparse
import ctypes
import importlib.util
import json
import os
import re
import sys
from pathlib import Path

from harness import toolkit
from harness.command import Json
from harness.paths import SYNCPROVE


def has_gpu() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


def parser_for(program: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=program, description=description)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="just the kernels that match")
    parser.add_argument("--prepare", action="store_true", help="only write the PTX and the launches")
    return parser


def parse_options(parser: argparse.ArgumentParser) -> argparse.Namespace | None:
    """Nothing if they need a GPU and there is none."""
    options = parser.parse_args()
    if not options.prepare and not has_gpu():
        print("\nGPU benchmark skipped: needs an NVIDIA GPU")
        return None
    options.folder.mkdir(parents=True, exist_ok=True)
    return options


def environment(by_triton: bool) -> dict[str, str]:
    """Triton's kernels get the ptxas that Triton itself would use."""
    triton = importlib.util.find_spec("triton")
    if not by_triton or triton is None or triton.origin is None:
        return dict(os.environ)
    ptxas = os.environ.get("TRITON_PTXAS_PATH", Path(triton.origin).parent / "backends/nvidia/bin/ptxas")
    return os.environ | {"SYNCPROVE_PTXAS": str(ptxas)}


def bench(ptx: Path, flags: list[str], by_triton: bool) -> Json:
    """It also leaves the report beside the PTX."""
    print(f"timing {ptx.stem}", file=sys.stderr, flush=True)
    command = [str(SYNCPROVE), "bench", str(ptx), *flags, "--format", "json"]
    report = toolkit.run(command, accept=(0, 1), env=environment(by_triton)).stdout
    ptx.with_suffix(".result.json").write_text(report)
    result: Json = json.loads(report)
    return result


def restructurings_of(variant: Json) -> str:
    return "".join(note.removeprefix("restructured by ") for note in variant["notes"] if "restructured by" in note)


def report_outputs(results: dict[str, Json]) -> bool:
    """Returns whether those of all edited kernels were identical."""
    variants = [(name, one) for name, result in results.items() for one in result["variants"]]
    controls = [one["speedup"] for _, one in variants if one["role"] == "control"]
    print(f"A/A controls: {min(controls):.3f}x to {max(controls):.3f}x")
    wrong = [name for name, one in variants if one["role"] == "candidate" and one["output"] != "identical"]
    print("Outputs: " + (f"NOT identical for {', '.join(wrong)}" if wrong else "all identical"))
    return not wrong
