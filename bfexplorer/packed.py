"""Arrays inside JSON records."""

import base64
import math
import zlib
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bfexplorer.errors import InputError

MAX_BYTES = 2**30

Kind = Literal["|u1", "<i4", "<f2", "<f4", "<f8"]


@dataclass(frozen=True)
class Packed:
    """An array's bytes, compressed and in base 64."""

    kind: Kind
    shape: tuple[int, ...]
    text: str

    @classmethod
    def of(cls, values: ArrayLike, kind: Kind = "<f8") -> "Packed":
        array = np.asarray(values, kind)
        return cls(kind, array.shape, base64.b64encode(zlib.compress(array.tobytes(), 1)).decode())

    def array(self) -> NDArray:
        size = math.prod(self.shape) * np.dtype(self.kind).itemsize
        try:
            data = zlib.decompressobj().decompress(base64.b64decode(self.text), min(size, MAX_BYTES) + 1)
            return np.frombuffer(data, self.kind).reshape(self.shape)
        except (ValueError, zlib.error) as error:
            raise InputError(f"A saved array is damaged: {error}.") from None
