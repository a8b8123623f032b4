"""Open GWF frames. lalframe reads the samples, but crashes on a damaged file and does not give a
channel's calibration, so the file's structures are first walked here."""

import math
import mmap
import re
import struct
import sys
import zlib
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from micpaper.channels.hdf5 import apply_mask
from micpaper.channels.series import Channel, Contents, Options, Piece, Span, rate_of

_FILE_HEADER, _STRUCTURE_HEADER = 40, 14
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_UNSCALED = (0.0, 1.0)

Frame = dict[str, tuple[float, float]]  # each channel's offset and slope


def open_frames(path: Path, options: Options) -> Contents:
    """Open a GWF file. One without channels, or of no length, is a gap."""
    if not path.stat().st_size:
        return {}
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[:5] != b"IGWD\0" or len(data) < _FILE_HEADER:
            raise ValueError("it is not a frame file")
        order = "<" if data[12] == 0x34 else ">"
        has_checksum = data[5] >= 8 and data[39] == 1 and any(data[-4:])
        if has_checksum and struct.unpack(f"{order}I", data[-4:])[0] != _checksum(
            path, len(data) - 4
        ):
            raise ValueError("it is damaged or cut short: its checksum does not match")
        frames, bits = _list_frames(data, order)
    if not any(frames):
        return {}
    import lalframe
    from lal import LIGOTimeGPS

    def load(index: int, within: Span, name: str, span: Span | None) -> Channel | None:
        if name not in frames[index] or (span and (span[1] <= within[0] or within[1] <= span[0])):
            return None
        channel = _read(path, name, index, span)
        if frames[index][name] != _UNSCALED:
            offset, slope = frames[index][name]
            channel.values[:] = offset + slope * channel.values
        for kind in ("DQ", "INJ") if re.fullmatch(r"..:(GW|L)OSC-.*STRAIN", name) else ():
            if (mask := name.replace("STRAIN", f"{kind}MASK")) in frames[index]:
                apply_mask(channel, _read(path, mask, index, None), kind, bits.get(mask, []))
        return channel

    pieces, opened = [], _frame_file(path, path.stat().st_mtime_ns)
    for index in range(len(frames)):
        start = float(lalframe.FrFileQueryGTime(LIGOTimeGPS(), opened, index))
        within = (start, start + lalframe.FrFileQueryDt(opened, index))
        pieces.append(Piece(start, partial(load, index, within)))
    return dict.fromkeys(sorted({name for frame in frames for name in frame}), pieces)


def _checksum(path: Path, length: int) -> int:
    """Return POSIX's cksum of a file's first bytes. It is zlib's CRC with all bits reversed."""
    crc = 0xFFFFFFFF
    with path.open("rb") as file:
        while block := file.read(min(2**20, length - file.tell())):
            crc = zlib.crc32(block.translate(_REVERSED_BITS), crc)
    count = length.to_bytes((length.bit_length() + 7) // 8, "little")
    return int(f"{zlib.crc32(count.translate(_REVERSED_BITS), crc):032b}"[::-1], 2)


def _structures(data: mmap.mmap, order: str) -> Iterator[tuple[str, int, int]]:
    """Yield each structure's kind, and where its body starts and ends."""
    header = order + ("QxB" if data[5] >= 8 else "QH")
    kinds, place, kind = {1: "FrSH", 2: "FrSE"}, _FILE_HEADER, ""
    while place + _STRUCTURE_HEADER <= len(data) and kind != "FrEndOfFile":
        length, number = struct.unpack_from(header, data, place)
        if number not in kinds or not _STRUCTURE_HEADER <= length <= len(data) - place:
            break
        kind, body, place = kinds[number], place + _STRUCTURE_HEADER, place + length
        if kind == "FrSH":  # it gives a kind its number
            name, after = _string(data, body, order)
            kinds[struct.unpack_from(f"{order}H", data, after)[0]] = name
        yield kind, body, place
    if kind != "FrEndOfFile" or place != len(data):
        raise ValueError(f"it is damaged or cut short at byte {place}")


def _string(data: mmap.mmap, place: int, order: str) -> tuple[str, int]:
    end = place + 2 + struct.unpack_from(f"{order}H", data, place)[0]
    return sys.intern(data[place + 2 : end].rstrip(b"\0").decode("latin-1")), end


def _list_frames(data: mmap.mmap, order: str) -> tuple[list[Frame], dict[str, list[str]]]:
    """Return each frame's channels, and the names of the bits of any masks."""
    frames: list[Frame] = []
    bits = {}
    for kind, body, end in _structures(data, order):
        if kind == "FrameH":
            frames.append({})
        elif kind in ("FrAdcData", "FrProcData", "FrSimData"):
            name, after = _string(data, body, order)
            is_adc = kind == "FrAdcData"
            frames[-1][name] = _calibration(name, data, after, order) if is_adc else _UNSCALED
        elif kind == "FrVect" and (name := _string(data, body, order)[0]).endswith("MASK"):
            unit = data[max(body, end - 1024) : end].decode("latin-1")
            bits[name] = re.findall(r"(?<![0-9A-Z])\d+:([A-Z][A-Z_\d]{3,})", unit)
    return frames, bits


def _calibration(name: str, data: mmap.mmap, place: int, order: str) -> tuple[float, float]:
    """Return an ADC channel's offset and slope, which are NaN if its data are flagged invalid."""
    numbers = _string(data, place, order)[1]  # past the comment
    offset, slope = struct.unpack_from(f"{order}12x2f", data, numbers)
    flag = _string(data, numbers + 20, order)[1] + 28  # past the unit, rate, delay and mixing
    if data[5] <= 8 and any(data[flag : flag + 2]):
        return math.nan, math.nan
    # LIGO does not keep its slopes right, so its channels stay in counts, as in gwpy.
    is_scaled = slope and (offset, slope) != _UNSCALED and not re.match("[HL][01]:", name)
    return (offset, slope) if is_scaled else _UNSCALED


@lru_cache(maxsize=64)
def _frame_file(path: Path, modified: int) -> Any:
    """Keep files open: gwpy would read a file's whole list of channels again for each one.

    ``modified`` makes the cache open a file anew once it has changed.
    """
    import lalframe

    return lalframe.FrFileOpenURL(str(path))


def _read(path: Path, name: str, index: int, span: Span | None) -> Channel:
    import lalframe
    from gwpy.utils.lal import find_typed_function

    file = _frame_file(path, path.stat().st_mtime_ns)
    kind = lalframe.FrFileQueryChanType(file, name, index)
    read = find_typed_function(kind, "FrFileRead", "TimeSeries", module=lalframe)
    series = read(file, name, index)
    return Channel(series.data.data, float(series.epoch), rate_of(series.deltaT)).crop(span)
