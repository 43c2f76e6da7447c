"""Configures lit for the `.mlir` files here. It needs `--param build=FOLDER --param tools=FOLDER_OF_MLIR_OPT`."""

import os
from pathlib import Path
from typing import Any

import lit.formats  # type: ignore[import-not-found]

# lit defines these two before it runs this file.
suite: Any = globals()["config"]
parameters: dict[str, str] = globals()["lit_config"].params

build = Path(parameters["build"]).resolve()
mlir_opt = f"mlir-opt --load-pass-plugin={build / 'libSyncproveMLIR.so'}"

suite.name = "mlir"
suite.suffixes = [".mlir"]
suite.excludes = ["inputs"]
suite.test_format = lit.formats.ShTest()
suite.test_source_root = str(Path(__file__).parent)
suite.test_exec_root = str(build / "tests" / "mlir")
suite.environment["PATH"] = os.pathsep.join([parameters["tools"], os.environ["PATH"]])
suite.substitutions += [
    ("%eliminate", f"{mlir_opt} '--pass-pipeline=builtin.module(syncprove-eliminate-barriers)'"),
    ("%mlir-opt", mlir_opt),
    # Every barrier that is left must have a CHECK line of its own.
    ("%only-checked-barriers", "FileCheck %s --implicit-check-not=gpu.barrier"),
    ("%syncprove", str(build / "syncprove")),
    ("%tools", str(build / "tests" / "mlir")),
]
