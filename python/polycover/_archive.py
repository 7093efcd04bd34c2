"""Write arrays as a .npz archive. Unlike numpy.savez, this makes no copy and no checksum."""

import math
import struct
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError

Array: TypeAlias = NDArray[Any]
# A list stands for its one-dimensional parts, end to end.
Member: TypeAlias = Array | list[Array]

_LARGE = 0xFFFFFFFF  # The true value is in the zip64 field.
_FIXED_BYTES = 30 + 28 + 11  # of the two headers before an array, which is aligned so that it can be mapped


def numbers(value: Any, what: str) -> Array:
    """Return an array of a type that the command reads, with no copy if it is one already."""
    if hasattr(value, "toarray"):
        value = value.toarray()
    if hasattr(value, "mask") and hasattr(value, "filled") and value.mask.any():
        raise InputError(f"{what} has masked entries; fill them first")
    try:
        array = np.asarray(value)
        if array.dtype.kind == "O" and not any(item is None or isinstance(item, str) for item in array.flat):
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind == "c" and not array.imag.any():
        array = array.real
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must hold real numbers, not {array.dtype}")
    return array.astype(float) if array.itemsize > 8 else array


def text(label: Any) -> str:
    """Return the name by which the command knows a state, an action or a policy."""
    if isinstance(label, np.generic):
        label = label.item()
    if isinstance(label, tuple):
        return str(tuple(item.item() if isinstance(item, np.generic) else item for item in label))
    if isinstance(label, float) and label.is_integer():
        return str(int(label))
    return label.decode() if isinstance(label, bytes) else str(label)


def texts(labels: Sequence[Any] | Array) -> Array:
    if isinstance(labels, np.ndarray) and labels.dtype.kind == "U":
        return labels
    return np.array([text(label) for label in labels], dtype=str)


def write_archive(path: str, members: Mapping[str, Member]) -> None:
    directory = []
    with open(path, "wb") as file:
        for name, member in members.items():
            parts = member if isinstance(member, list) else [member]
            shape = (sum(map(len, parts)),) if isinstance(member, list) else member.shape
            dtype = np.result_type(*{part.dtype for part in parts})
            header = repr({"descr": dtype.str, "fortran_order": False, "shape": shape}).encode()
            label = name.encode() + b".npy"
            header += b" " * (-(file.tell() + _FIXED_BYTES + len(label) + len(header)) % 64) + b"\n"
            header = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header
            size = len(header) + math.prod(shape) * dtype.itemsize
            # Stored as it is, in 1980, with a checksum of 0, which stands for none.
            entry = struct.pack("<5H3IH", 45, 0x800, 0, 0, 33, 0, _LARGE, _LARGE, len(label))
            zip64 = struct.pack("<2H3Q", 1, 24, size, size, file.tell())
            directory.append(b"PK\1\2\x2d\0" + entry + struct.pack("<4H2I", 28, 0, 0, 0, 0, _LARGE) + label + zip64)
            file.write(b"PK\3\4" + entry + struct.pack("<H", 28) + label + zip64 + header)
            file.writelines(np.ascontiguousarray(part, dtype).reshape(-1).view(np.uint8).data for part in parts)
        start, listing, count = file.tell(), b"".join(directory), len(directory)
        file.write(listing + b"PK\6\6" + struct.pack("<Q2H2I4Q", 44, 45, 45, 0, 0, count, count, len(listing), start))
        file.write(b"PK\6\7" + struct.pack("<IQI", 0, start + len(listing), 1))
        file.write(b"PK\5\6" + struct.pack("<4H2IH", 0, 0, 0xFFFF, 0xFFFF, _LARGE, _LARGE, 0))
