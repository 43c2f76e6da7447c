"""Launches kernels once each through the CUDA driver. compute-sanitizer runs this: launch.py JOBS.json."""

import array
import ctypes
import json
import sys
import time
from pathlib import Path
from typing import Any

# In the hexadecimal parameters, this stands for a buffer of its own.
POINTER = "50" * 8
BUFFER_BYTES = 1 << 22
DYNAMIC_SHARED_BYTES = 80 << 10
_MAX_DYNAMIC_SHARED_ATTRIBUTE = 8


class Gpu:
    def __init__(self) -> None:
        self._driver = ctypes.CDLL("libcuda.so.1")
        context = ctypes.c_void_p()
        self._call("cuInit", 0)
        self._call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self._call("cuCtxSetCurrent", context)
        # These words are positive as integers and near 1 as floats, and they differ.
        self._noise = array.array("I", (0x3F000000 | i * 2654435761 % 2**32 >> 8 for i in range(1 << 14))).tobytes()

    def _call(self, function: str, *arguments: object) -> None:
        if status := getattr(self._driver, function)(*arguments):
            raise OSError(f"{function} failed with CUDA error {status}")

    def name(self) -> str:
        text = ctypes.create_string_buffer(256)
        self._call("cuDeviceGetName", text, len(text), 0)
        return text.value.decode()

    def _allocate(self, size: int) -> ctypes.c_uint64:
        address = ctypes.c_uint64()
        self._call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(size))
        self._call("cuMemcpyHtoD_v2", address, self._noise * (size // len(self._noise)), ctypes.c_size_t(size))
        return address

    def run(self, job: dict[str, Any]) -> float:
        """Returns the seconds from the launch to its end."""
        module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
        self._call("cuModuleLoad", ctypes.byref(module), job["module"].encode())
        self._call("cuModuleGetFunction", ctypes.byref(kernel), module, job["kernel"].encode())
        self._call("cuFuncSetAttribute", kernel, _MAX_DYNAMIC_SHARED_ATTRIBUTE, job["shared_bytes"])
        buffers, parameters = [], []
        for text in job["parameters"]:
            data = bytes.fromhex(text)
            while bytes.fromhex(POINTER) in data:
                buffers.append(self._allocate(job["buffer_bytes"]))
                data = data.replace(bytes.fromhex(POINTER), bytes(buffers[-1]), 1)
            parameters.append(ctypes.create_string_buffer(data))
        pointers = (ctypes.c_void_p * len(parameters))(*map(ctypes.addressof, parameters))
        start = time.perf_counter()
        self._call("cuLaunchKernel", kernel, *job["grid"], *job["block"], job["shared_bytes"], None, pointers, None)
        self._call("cuCtxSynchronize")
        seconds = time.perf_counter() - start
        for buffer in buffers:
            self._call("cuMemFree_v2", buffer)
        return seconds


def main() -> None:
    jobs = Path(sys.argv[1])
    gpu = Gpu()
    # A kernel that crashes takes the context with it, so the caller must see how far the run got.
    with jobs.with_suffix(".done").open("w", buffering=1) as done:
        for job in json.loads(jobs.read_text()):
            print(gpu.run(job), file=done)


if __name__ == "__main__":
    main()
