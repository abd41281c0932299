import ctypes
import os
import sys
from functools import cache
from importlib import metadata

import ctranslate2
import structlog

log = structlog.get_logger()

_CUBLAS = "libcublas.so.12"


def usable_cores() -> int:
    """A container or `taskset` can allow fewer than the machine has."""
    return os.process_cpu_count() or 1


@cache
def best_device() -> str:
    """`cuda` if there is a GPU that CTranslate2 can use, else `cpu`."""
    if not ctranslate2.get_cuda_device_count():
        return "cpu"
    if sys.platform == "linux":
        try:
            ctypes.CDLL(_cublas_path())
        except OSError:
            log.warning("gpu.unused", cause=f"{_CUBLAS} is missing", fix="install the gpu extra")
            return "cpu"
    return "cuda"


def _cublas_path() -> str:
    """PyTorch brings CUDA 13, CTranslate2 wants 12, and pip's copy is not on the search path."""
    try:
        package = metadata.distribution("nvidia-cublas-cu12")
    except metadata.PackageNotFoundError:
        return _CUBLAS
    return str(package.locate_file(f"nvidia/cublas/lib/{_CUBLAS}"))
