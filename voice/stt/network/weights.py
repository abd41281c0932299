"""Reads the weights in CTranslate2's `model.bin`, for which the library offers no call."""

import struct
from itertools import count, takewhile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from voice.audio import Samples

_VERSION = 6
_BFLOAT16 = "<u2"
_TYPES = ("<f4", "i1", "<i2", "<i4", "<f2", _BFLOAT16)


class Weights:
    """The layout is that of `ctranslate2.specs.ModelSpec._serialize`."""

    def __init__(self, path: Path) -> None:
        self._arrays: dict[str, NDArray[Any]] = {}
        mapped = np.memmap(path, np.uint8, "r")
        with path.open("rb") as file:
            if _number(file, "I") != _VERSION or _text(file) != "WhisperSpec":
                raise ValueError(f"{path} is not a Whisper model in format {_VERSION}.")
            _number(file, "I")  # The revision.
            for _ in range(_number(file, "I")):
                name = _text(file)
                shape = [_number(file, "I") for _ in range(_number(file, "B"))]
                kind, size = _TYPES[_number(file, "B")], _number(file, "I")
                self._arrays[name] = np.ndarray(shape, kind, mapped, file.tell())
                file.seek(size, 1)
            for _ in range(_number(file, "I")):
                alias, name = _text(file), _text(file)
                for suffix in "", "_scale":
                    if name + suffix in self:
                        self._arrays[alias + suffix] = self._arrays[name + suffix]

    def layers(self, stack: str) -> list[str]:
        names = (f"{stack}/layer_{number}" for number in count())
        return list(takewhile(lambda name: f"{name}/ffn/linear_0/weight" in self, names))

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def __getitem__(self, name: str) -> Samples:
        """As float32, however it is stored."""
        array = self._arrays[name]
        if array.dtype == _BFLOAT16:
            array = (array.astype("<u4") << 16).view(np.float32)
        values = array.astype(np.float32)
        if f"{name}_scale" in self:
            values /= self[f"{name}_scale"].reshape(-1, *[1] * (array.ndim - 1))
        return values


def _number(file: IO[bytes], code: str) -> int:
    number: int = struct.unpack(f"<{code}", file.read(struct.calcsize(f"<{code}")))[0]
    return number


def _text(file: IO[bytes]) -> str:
    return file.read(_number(file, "H"))[:-1].decode()
