"""Open netCDF, or HDF5 laid out like it, reading samples only when they are asked for."""

import re
import warnings
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import xarray as xr

from micpaper.channels import clock
from micpaper.channels.dates import text_to_gps
from micpaper.channels.grid import Grid, lay_out, shared_grid
from micpaper.channels.groups import by_channel
from micpaper.channels.layout import NoSeries
from micpaper.channels.series import (
    Channel,
    Contents,
    Options,
    Piece,
    Span,
    as_floats,
    rate_of,
    without_fills,
)


def open_netcdf(path: Path, options: Options, **backend: Any) -> Contents:
    """Open each group's variables over time, or over time and a dimension of channels."""
    backend |= {"cache": False, "decode_times": False, "decode_timedelta": False}
    if h5py.is_hdf5(path):
        groups = xr.open_groups(path, **backend)
    else:  # netCDF 3 has no groups
        groups = {"/": xr.open_dataset(path, **backend)}
    found = {}
    for key, group in groups.items():
        for dim in {*group.dims} - {*group.coords}:  # a group may use the times of one above it
            owners = [above for at, above in groups.items() if key.startswith(at) and dim in above]
            group = group.assign_coords({dim: owners[-1][dim]} if owners else {})
        for name, piece in _open_group(group, options).items():
            found[f"{key}/{name}".lstrip("/")] = name, piece
    if not found:
        raise NoSeries("it holds no time series")

    def span_of(key: str) -> Span:
        with suppress(ValueError):  # which reading the channel raises again
            if channel := found[key][1].load(key, None):
                return channel.start, channel.end - 1 / channel.rate
        return -np.inf, np.inf

    return by_channel(found, span_of)


def _open_group(dataset: xr.Dataset, options: Options) -> dict[str, Piece]:
    # Each dimension's clock is the one asked for, or else one named as a time, or else its index.
    lines = {str(name): dataset[name] for name, one in dataset.variables.items() if one.ndim == 1}
    named = [name for name in lines if name == "t" or clock.is_time_name(name)]
    asked = [name for name in lines if name == options.time_column]
    indexes = [str(name) for name in dataset.indexes if _may_be_clock(dataset[name])]
    clocks = {lines[name].dims[0]: lines[name] for name in [*indexes, *named, *asked]}
    series = dict(_series(dataset.drop_vars([*named, *asked]), clocks))

    @cache
    def timing(dim: Hashable) -> tuple[np.ndarray, Grid | None]:
        times = _gps(clocks[dim], options.time_unit)
        real = [one for one in series.values() if one.dims == (dim,) and one.dtype.kind in "biuf"]
        grid = shared_grid(times, lambda: (as_floats(one.values) for one in real), options.rate)
        return times, grid

    def load(name: str, _: str, span: Span | None) -> Channel:
        variable, (dim,) = series[name], series[name].dims
        is_timed = dim in clocks and options.time_column != "none"
        if rate := variable.attrs.get("sample_rate", None if is_timed else options.rate):
            start = float(variable.attrs.get("gps_start", 0))
            channel = Channel(variable.variable, start, rate_of(1 / float(rate))).crop(span)
        elif is_timed:
            values, grid = lay_out(as_floats(variable.values), *timing(dim))
            channel = Channel(values, grid.start, grid.rate).crop(span)
        else:
            raise ValueError(f"its dimension {dim!r} has no times: give --time-column or --rate")
        _blank_invalid(channel.values, variable)
        without_fills(channel.values, options)
        return channel

    return {name: Piece(0, partial(load, name)) for name in series}


def _may_be_clock(index: xr.DataArray) -> bool:
    is_number = index.dtype.kind in "iuf" and index.size > 0
    return is_number and (clock.hints_at_time(_label(index)) or bool(index[0] > 1e8))


def _series(
    dataset: xr.Dataset, clocks: dict[Hashable, xr.DataArray]
) -> Iterator[tuple[str, xr.DataArray]]:
    bounds = {times.attrs.get("bounds") for times in clocks.values()}
    variables = {str(k): one.squeeze() for k, one in dataset.data_vars.items() if k not in bounds}
    for name, variable in variables.items():
        others = [dim for dim in variable.dims if dim not in clocks]
        labelled = [dim for dim in others if dataset[dim].dtype.kind in "OUST"]
        across = labelled or (others if len(others) < variable.ndim else [])
        if variable.ndim == 1 and not labelled:
            yield name, variable
        elif variable.ndim == 2 and len(across) == 1:
            for index, label in enumerate(dataset[across[0]].values.astype(str)):
                key = str(label) if labelled and len(variables) == 1 else f"{name}:{label}"
                yield key, variable.isel({across[0]: index})
        elif variable.ndim > 1:
            warnings.warn(f"{name!r} is left out: it is no series, nor a set of them", stacklevel=1)


def _blank_invalid(values: np.ndarray, variable: xr.DataArray) -> None:
    """Make a gap, in place, of what lies outside the valid range."""
    attrs, packing = variable.attrs, variable.encoding
    limits = [attrs.get("valid_min", -np.inf), attrs.get("valid_max", np.inf)]
    ends = np.array(attrs.get("valid_range", limits), float)
    # CF states the range before scaling. Half a step allows for rounding.
    step = packing.get("scale_factor", 0)
    if step and packing["dtype"].kind in "iu":
        ends = np.sort((ends + np.array([-0.5, 0.5])) * step + packing.get("add_offset", 0))
    values[(values < ends[0]) | (values > ends[1])] = np.nan


def _label(times: xr.DataArray) -> str:
    """Return a clock's name, with the unit that its attributes state."""
    attrs = {str(key).lower(): value for key, value in times.attrs.items()}
    if unit := attrs.get("units", attrs.get("unit")):
        return f"{times.name} ({unit})"
    return next(filter(clock.hints_at_time, [str(attrs.get("long_name"))]), str(times.name))


def _gps(times: xr.DataArray, option: str | None) -> np.ndarray:
    label, calendar = _label(times), times.attrs.get("calendar", "standard")
    if times.dtype.kind in "OUST":
        return text_to_gps(pd.Series(times.values.astype(str), dtype=object), label, option)
    origin = re.search(r"since (\d+)", label)
    is_gregorian = calendar in ("standard", "gregorian") and (not origin or int(origin[1]) > 1582)
    if not (is_gregorian or calendar == "proleptic_gregorian" or option):
        raise ValueError(f"{label!r} does not count on the Gregorian calendar: give --time-unit")
    return clock.numbers_to_gps(times.values.astype(float), label, option)
