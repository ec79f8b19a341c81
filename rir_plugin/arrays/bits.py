"""Codes packed into bytes: the first bit is the lowest of the first byte, and spare bits are 0."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


def pack(signs: NDArray, bits: int) -> NDArray[np.uint8]:
    return np.packbits(signs[:, :bits] > 0, axis=1, bitorder="little")


def unpack(codes: NDArray[np.uint8], bits: int) -> NDArray[np.float32]:
    """Unpacks codes to -1 and +1, so that a dot product is bits less twice the distance."""
    signs = np.unpackbits(codes, axis=1, count=bits, bitorder="little").astype(np.float32)
    signs *= 2
    signs -= 1
    return signs


@dataclass(frozen=True)
class Unpacking:
    """Stands for `unpack(codes)` times any scales, but unpacks only the rows that are read."""

    codes: NDArray[np.uint8]
    bits: int
    scales: NDArray[np.float32] | None = None
    dtype = np.dtype(np.float32)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | NDArray) -> NDArray[np.float32]:
        signs = unpack(self.codes[rows], self.bits)
        if self.scales is not None:
            signs *= self.scales[rows, None]
        return signs

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), self.bits
