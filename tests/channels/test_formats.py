"""Frames, HDF5, netCDF and sets of files give the gaps that they mean, or name their damage."""

import struct
import tracemalloc

import h5py
import lal
import lalframe
import numpy as np
import pytest
import xarray as xr
from gwpy.timeseries import TimeSeries, TimeSeriesDict

from micpaper import read_channels

START, NAN = 1126259446, np.nan


def write_frames(path, frames, start=START, seconds=1):
    """Write frames of ADC channels, each given as a mapping of name to samples."""
    file = lalframe.FrameUFrFileOpen(str(path), "w")
    for index, channels in enumerate(frames):
        epoch = lal.LIGOTimeGPS(start + index * seconds)
        frame = lalframe.FrameNew(epoch, seconds, "test", 0, index, 0)
        for name, values in channels.items():
            step, unit = seconds / len(values), lal.DimensionlessUnit
            series = lal.CreateREAL8TimeSeries(name, epoch, 0, step, unit, len(values))
            series.data.data = np.array(values, float)
            lalframe.FrameAddREAL8TimeSeriesAdcData(frame, series)
        lalframe.FrameUFrameHWrite(file, frame)
    del file
    return path


def write_series(path, start=START, **channels):
    options = {"t0": start, "sample_rate": 1}
    series = {name: TimeSeries(values, name=name, **options) for name, values in channels.items()}
    path.parent.mkdir(exist_ok=True)
    TimeSeriesDict(series).write(path)
    return path


def assert_reads(files, name, values, **options):
    np.testing.assert_array_equal(read_channels(files, **options).read(name).values, values)


def test_an_empty_frame_and_a_channel_missing_from_one_are_gaps(tmp_path):
    both = {"a": [1, 2], "b": [3, 4]}
    path = write_frames(tmp_path / "x.gwf", [both, {"a": [5, 6]}, {}, both])
    assert_reads(path, "a", [1, 2, 5, 6, NAN, NAN, 1, 2])
    assert_reads(path, "b", [3, 4, NAN, NAN, NAN, NAN, 3, 4])
    assert_reads(path, "a", [2, 5], span=(START + 0.5, START + 1.5))


def test_a_cache_with_blanks_comments_and_lost_files(tmp_path):
    lines = ["# frames", ""]
    for second, frame in enumerate([{"a": [1]}, None, {}, "no length", {"a": [5]}]):
        path = tmp_path / f"X-T-{START + second}-1.gwf"
        if frame is not None:
            path.touch() if frame == "no length" else write_frames(path, [frame], START + second)
        lines += [f"{path.name} {START + second} 1 0 0", ""]
    (tmp_path / "all.ffl").write_text("\n".join(lines))
    with pytest.warns(UserWarning, match=f"1 of the 5 files.*{START + 1}"):
        assert_reads(tmp_path / "all.ffl", "a", [1, NAN, NAN, NAN, 5])


@pytest.mark.parametrize(
    ("name", "flag", "values"),
    [("V1:TILT", 0, [8, 6]), ("H1:TILT", 0, [1, 2]), ("H1:TILT", 1, [NAN, NAN])],
)
def test_slope_offset_and_validity_of_an_adc_channel(tmp_path, name, flag, values):
    path = write_frames(tmp_path / "x.gwf", [{name: [1, 2]}])
    data = bytearray(path.read_bytes())
    place = data.index(name.encode()) + len(name) + 15
    data[place : place + 8], data[place + 38] = struct.pack("<2f", 10, -2), flag
    data[39] = data[data.index(name.encode()) - 8] = 0  # it now has no checksums
    path.write_bytes(data)
    assert_reads(path, name, values)


def test_a_trend_without_samples_is_a_gap(tmp_path):
    trend = {"X1:A.mean": [3, 0, 0, 4], "X1:A.n": [60, 0, 60, 60]}
    for path in write_frames(tmp_path / "x.gwf", [trend]), write_series(tmp_path / "x.h5", **trend):
        mean = read_channels(path).select(["*.mean"]).read("X1:A.mean")
        np.testing.assert_array_equal(mean.values, [3, NAN, 0, 4])


def test_gwosc_masks(tmp_path, write_gwosc):
    # Good; absent; fails category 1; fails 2 and 3; a pulsar is injected; a merger is injected.
    quality, injections = [127, 0, 1, 19, 127, 127], [31, 31, 31, 31, 23, 30]
    hdf5 = write_gwosc(tmp_path / f"H-H1_GWOSC_4KHZ_R1-{START}-6.hdf5", quality, injections)
    masks = {"DQMASK": quality, "INJMASK": injections, "STRAIN": np.ones(96)}
    named = {f"H1:GWOSC-4KHZ_R1_{name}": values for name, values in masks.items()}
    frames = write_frames(tmp_path / "x.gwf", [named], seconds=6)
    for path, name in (hdf5, "H1:Strain"), (frames, "H1:GWOSC-4KHZ_R1_STRAIN"):
        gaps = np.isnan(read_channels(path).read(name).values)
        np.testing.assert_array_equal(gaps, np.repeat([0, 1, 1, 0, 0, 1], 16))


@pytest.mark.parametrize("names", [("H-H1_x.h5", "L-L1_x.h5"), ("lho/x.h5", "livingston/x.h5")])
def test_two_detectors_that_share_a_name_stay_apart(tmp_path, names):
    write_series(tmp_path / names[0], Strain=[1, 2])
    write_series(tmp_path / names[1], START + 2, Strain=[3, 4])
    files = read_channels(tmp_path)
    values = {name: series.value.tolist() for name, series in files.items()}
    assert values == {"H1:Strain": [1, 2], "L1:Strain": [3, 4]}
    assert sorted(files.checksums()) == sorted(names)


def test_files_that_disagree_are_refused(tmp_path):
    write_series(tmp_path / "one.h5", a=[1, 2])
    write_series(tmp_path / "two.h5", START + 1, a=[9, 3])
    with pytest.raises(ValueError, match=r"two\.h5: two files overlap"):
        read_channels(tmp_path).read("a")


def test_groups_join_only_if_they_follow_in_time(tmp_path):
    for key, start in {"am/a": 0, "pm/a": 3, "raw/b": 0, "clean/b": 0}.items():
        TimeSeries([1, 2], t0=start, name=key[-1]).write(tmp_path / "x.h5", path=key, append=True)
    assert sorted(read_channels(tmp_path / "x.h5")) == ["a", "clean/b", "raw/b"]
    assert_reads(tmp_path / "x.h5", "a", [1, 2, NAN, 1, 2])


def test_a_folder_with_notes(tmp_path):
    write_series(tmp_path / "2.h5", START + 3, a=np.float32([3, -99.9]))
    (tmp_path / "1.csv").write_text(f"time,a\n{START},1\n{START + 1},2\n")
    (tmp_path / "README.txt").write_text("Taken in the hall.\n")
    with pytest.warns(UserWarning, match="README.txt"):
        assert_reads(tmp_path, "a", [1, 2, NAN, 3, NAN], missing=-99.9)


def test_netcdf_with_its_times_in_a_variable(tmp_path):
    clock = ("row", [0, 30, 60], {"units": "minutes"})
    xr.Dataset({"a": ("row", [1, 2, 3]), "time": clock}).to_netcdf(tmp_path / "x.nc")
    files = read_channels(tmp_path / "x.nc")
    assert list(files) == ["a"]
    assert files.read("a").rate == pytest.approx(1 / 1800)


def write_netcdf(path, times=range(4), attrs=None, dim="time", engine=None, **variables):
    variables = variables or {"a": (dim, [1, 2, 3, 4])}
    xr.Dataset(variables, {dim: (dim, np.array(times), attrs)}).to_netcdf(path, engine=engine)
    return path


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
@pytest.mark.parametrize(
    ("attrs", "start"),
    [
        ({"Units": "ms"}, 0),
        ({"long_name": "time in ms"}, 0),
        ({"units": "ms since start of run"}, 0),
        ({"units": "msec since 2015-09-14 10:50:29 +01:00"}, START),
    ],
)
def test_a_netcdf_clock(tmp_path, attrs, start, engine):
    channel = read_channels(write_netcdf(tmp_path / "x.nc", attrs=attrs, engine=engine)).read("a")
    assert (channel.start, channel.rate) == (pytest.approx(start, abs=1e-4), 1000)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dim": "index"}, "'index' has no times"),
        ({"attrs": {"units": "days since 2024-01-01", "calendar": "360_day"}}, "Gregorian"),
    ],
)
def test_a_netcdf_index_that_is_no_clock(tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        read_channels(write_netcdf(tmp_path / "x.nc", **options)).read("a")


def test_no_netcdf_variable_is_passed_over_in_silence(tmp_path):
    variables = {
        "tilt": (("time", "axis"), np.arange(8).reshape(4, 2)),
        "wind": (("time", "lat"), [[1], [2], [-5], [4]], {"valid_range": [0, 99]}),
        "map": (("time", "x", "y"), np.zeros((4, 2, 2))),
    }
    with pytest.warns(UserWarning, match="'map' is left out"):
        files = read_channels(write_netcdf(tmp_path / "x.nc", **variables))
    assert list(files) == ["tilt:0", "tilt:1", "wind"]
    np.testing.assert_array_equal(files.read("tilt:1").values, [1, 3, 5, 7])
    np.testing.assert_array_equal(files.read("wind").values, [1, 2, NAN, 4])


def test_groups_of_plain_datasets(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        for group, start in {"am": 0, "pm": 3}.items():
            file[f"{group}/time"], file[f"{group}/a"] = [start, start + 1], [1, 2]
        file["pm/b"] = [5, 6]
    assert sorted(read_channels(tmp_path / "x.h5")) == ["a", "pm/b"]
    assert_reads(tmp_path / "x.h5", "a", [1, 2, NAN, 1, 2])


def test_a_dataset_without_times_beside_gwpys_is_named(tmp_path):
    with h5py.File(write_series(tmp_path / "x.h5", a=[1, 2]), "a") as file:
        file["b"] = [3, 4]
    with pytest.warns(UserWarning, match="left out: b"):
        assert_reads(tmp_path / "x.h5", "a", [1, 2])


@pytest.mark.parametrize("suffix", ["gwf", "h5", "nc"])
def test_a_file_cut_short_is_named(tmp_path, suffix):
    values, whole = np.random.default_rng(0).normal(size=4096), tmp_path / f"whole.{suffix}"
    if suffix == "nc":
        xr.Dataset({"a": ("time", values)}, {"time": np.arange(4096)}).to_netcdf(whole)
    else:
        write_series(whole, a=values) if suffix == "h5" else write_frames(whole, [{"a": values}])
    for share in np.linspace(0.001, 0.999, 20):
        cut = tmp_path / f"cut{share:.3f}.{suffix}"
        cut.write_bytes(whole.read_bytes()[: int(share * whole.stat().st_size)])
        with pytest.raises(ValueError, match=f"cannot read .*{cut.name}"):
            read_channels(cut).read("a")


@pytest.mark.parametrize("suffix", ["h5", "nc"])
def test_a_blank_sector_among_the_attributes_is_named(tmp_path, suffix):
    path = tmp_path / f"x.{suffix}"
    write_series(path, a=[1, 2]) if suffix == "h5" else write_netcdf(path, attrs={"units": "s"})
    data = bytearray(path.read_bytes())
    place = data.index(b"GCOL") + 16
    data[place : place + 512] = bytes(512)
    path.write_bytes(data)
    with pytest.raises(ValueError, match=f"x.{suffix}: it is damaged"):
        read_channels(path)


def test_a_frame_file_with_a_changed_byte_is_named(tmp_path):
    data = write_frames(tmp_path / "x.gwf", [{"a": range(64)}]).read_bytes()
    for place in range(40, len(data), 97):
        (tmp_path / "x.gwf").write_bytes(
            data[:place] + bytes([~data[place] & 255]) + data[place + 1 :]
        )
        with pytest.raises(ValueError, match=r"x\.gwf: it is damaged"):
            read_channels(tmp_path / "x.gwf")


def test_joining_files_holds_the_channel_once(tmp_path):
    for index in range(16):
        write_series(tmp_path / f"{index}.h5", START + index * 2**16, a=np.ones(2**16, "f4"))
    files = read_channels(tmp_path)
    tracemalloc.start()
    size, peak = files.read("a").values.nbytes, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * size
