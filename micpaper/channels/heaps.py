"""Check an HDF5 file's heaps of text, in which libhdf5 loops for ever if they are damaged."""

import mmap
import struct
from pathlib import Path

import h5py

_SIGNATURE = b"GCOL\1\0\0\0"
_HEADER = 16  # bytes, of a heap and of each entry


def check_heaps(path: Path) -> None:
    if not h5py.is_hdf5(path):
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = data.find(_SIGNATURE)
        while start >= 0:
            place, end = start + _HEADER, start + struct.unpack_from("<Q", data, start + 8)[0]
            while place + _HEADER <= min(end, len(data)):
                is_used, size = struct.unpack_from("<H6xQ", data, place)
                length = _HEADER + (size + 7) // 8 * 8 if is_used else size
                if not 0 < length <= end - place:
                    raise ValueError(f"it is damaged at byte {place}")
                place += length
            start = data.find(_SIGNATURE, place)
