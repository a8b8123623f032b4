"""Open HDF5 as GWOSC or gwpy writes it, reading samples only when they are asked for."""

import re
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from micpaper.channels import clock
from micpaper.channels.grid import even_grid
from micpaper.channels.groups import by_channel
from micpaper.channels.netcdf import open_netcdf
from micpaper.channels.series import (
    Channel,
    Contents,
    Options,
    Piece,
    Span,
    as_floats,
    blank,
    rate_of,
    without_fills,
)

# GWOSC's first bits of each mask, for a file that does not name them.
_USUAL_BITS = {
    "DQ": ("DATA", "CBC_CAT1", "CBC_CAT2", "CBC_CAT3"),
    "INJ": (
        "NO_CBC_HW_INJ",
        "NO_BURST_HW_INJ",
        "NO_DETCHAR_HW_INJ",
        "NO_CW_HW_INJ",
        "NO_STOCH_HW_INJ",
    ),
}
# Categories 2 and 3 mark the very couplings that a scan looks for, and the faint continuous-wave
# injections run nearly all the time. Neither makes a gap.
_NEEDED_BIT = re.compile(r"DATA|.*CAT1|NO_(?!CW_).*INJ")
_HDF5_MASKS = {"DQ": "quality/simple/DQ", "INJ": "quality/injections/Inj"}


def apply_mask(strain: Channel, mask: Channel, kind: str, bits: Sequence[str]) -> None:
    """Make the gaps that one of GWOSC's masks means."""
    names = enumerate(bits or _USUAL_BITS[kind])
    needed = sum(1 << bit for bit, name in names if _NEEDED_BIT.fullmatch(name))
    blank(strain, mask, np.nan_to_num(mask.values).astype(np.int64) & needed != needed)


def open_hdf5(path: Path, options: Options) -> Contents:
    """Open GWOSC's strain, or gwpy's series, or else plain datasets beside one of times."""
    found: dict[str, tuple[str, Span]] = {}
    untimed: list[str] = []

    def visit(key: str, item: h5py.HLObject) -> None:
        attrs = item.attrs
        unit = clock.seconds_in(str(attrs.get("xunit", "s")))
        if isinstance(item, h5py.Dataset) and unit and ("dx" in attrs or "xindex" in attrs):
            ends = (
                attrs["xindex"]
                if "xindex" in attrs
                else attrs["x0"] + attrs["dx"] * np.array([0, len(item) - 1])
            )
            found[key] = (
                str(attrs.get("name", key.split("/")[-1])),
                (ends[0] * unit, ends[-1] * unit),
            )
        elif isinstance(item, h5py.Dataset) and item.ndim:
            untimed.append(key)

    with h5py.File(path) as file:
        if "strain/Strain" in file:
            name = f"{file['meta/Detector'].asstr()[()]}:Strain"
            return {
                name: [Piece(file["strain/Strain"].attrs["Xstart"], partial(_load_gwosc, path))]
            }
        file.visititems(visit)
    if found and untimed:
        listed = ", ".join(untimed[:5]) + ", ..." * (len(untimed) > 5)
        warnings.warn(f"{path}: these have no times, and are left out: {listed}", stacklevel=1)
    if not found:
        return open_netcdf(path, options, engine="h5netcdf", phony_dims="access")
    return by_channel(
        {
            key: (name, Piece(span[0], partial(_load_gwpy, path, key, options)))
            for key, (name, span) in found.items()
        },
        lambda key: found[key][1],
    )


def _load_gwpy(path: Path, key: str, options: Options, _: str, span: Span | None) -> Channel:
    with h5py.File(path) as file:
        data, attrs = file[key], file[key].attrs
        unit = clock.seconds_in(str(attrs.get("xunit", "s")))
        if "xindex" in attrs:
            grid = even_grid(attrs["xindex"] * unit, [values := as_floats(data[()])])
            whole = Channel(grid.fill(values), grid.start, grid.rate)
        else:
            whole = Channel(data, float(attrs["x0"] * unit), rate_of(attrs["dx"] * unit))
        channel = whole.crop(span)
    without_fills(channel.values, options)
    return channel


def _load_gwosc(path: Path, _: str, span: Span | None) -> Channel:
    with h5py.File(path) as file:
        data = file["strain/Strain"]
        start = float(data.attrs["Xstart"])
        strain = Channel(data, start, rate_of(data.attrs["Xspacing"])).crop(span)
        for kind, key in _HDF5_MASKS.items():
            if f"{key}mask" in file:
                bits = file[f"{key}Shortnames"].asstr()[()] if f"{key}Shortnames" in file else []
                apply_mask(strain, Channel(file[f"{key}mask"][()], start, 1), kind, list(bits))
    return strain
