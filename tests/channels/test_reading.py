"""Files as people have them."""

import gzip

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from gwpy.timeseries import TimeSeries, TimeSeriesDict
from hypothesis import given
from hypothesis import strategies as st

from micpaper import load_strain, read_channels
from micpaper.channels.grid import even_grid
from micpaper.channels.reading import read_lines, read_segments

START, RATE = 1240215487, 1000  # 2019-04-25 08:17:49 UTC
A, B = np.random.default_rng(0).standard_normal((2, 3000)).round(5)
TIMES = START + np.arange(len(A)) / RATE
DATES = pd.Timestamp("2019-04-25 08:17:49") + pd.to_timedelta(np.arange(len(A)), "ms")
TABLE = pd.DataFrame({"time": TIMES, "a": A, "b": B})
CLEAN = TABLE.to_csv(index=False)


def read(tmp_path, text, name="data.csv", **options):
    (tmp_path / name).write_bytes(text.encode())
    return read_channels(tmp_path / name, **options)


def assert_clean(channels, start=START):
    assert list(channels) == ["a", "b"]
    for series, values in zip(channels.values(), (A, B), strict=True):
        np.testing.assert_allclose(series.value, values, rtol=1e-12)
        assert series.sample_rate.value == pytest.approx(RATE, rel=1e-13)
        assert series.t0.value == pytest.approx(start, abs=2e-6)


def with_times(**columns):
    return pd.DataFrame(columns | {"a": A, "b": B}).to_csv(index=False)


SPELLINGS = {
    "clean": CLEAN,
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "spaces": "# " + TABLE.to_csv(index=False, sep=" "),
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "decimal commas, but not in times": TABLE.astype({"time": str}).to_csv(
        index=False, sep=";", decimal=","
    ),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Seismometer log, hall 2\n\n" + CLEAN,
    "padded title": "Log,,\n,,\n" + CLEAN,
    "blank rows": CLEAN.replace("1\n", "1\n\n,,\n"),
    "row numbers": TABLE.to_csv(),
    "newest first": TABLE[::-1].to_csv(index=False),
    "rows logged twice": pd.concat([TABLE, TABLE[5:900]]).to_csv(index=False),
    "header repeated": TABLE[:1500].to_csv(index=False) + TABLE[1500:].to_csv(index=False),
    "unix": with_times(unix=TIMES + 315964782),
    "unix, unnamed": with_times(timestamp=TIMES + 315964782),
    "dates": with_times(when=DATES),
    "zoned dates": with_times(time=DATES.tz_localize("UTC").tz_convert("Asia/Tokyo")),
    "date and time": with_times(
        date=DATES.strftime("%d.%m.%Y"), time=DATES.strftime("%H:%M:%S.%f")
    ),
    "two clocks": with_times(gps=TIMES, utc=DATES),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("cells", [2**22, 30000])
def test_every_spelling_of_a_table_reads_alike(tmp_path, monkeypatch, spelling, cells):
    monkeypatch.setattr("micpaper.channels.blocks._CHARACTERS_AT_A_TIME", cells)
    assert_clean(read(tmp_path, SPELLINGS[spelling]))


def test_a_table_without_times_needs_a_rate(tmp_path):
    assert_clean(read(tmp_path, with_times(), rate=RATE), start=0)
    with pytest.raises(ValueError, match="--rate"):
        read(tmp_path, with_times())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,a\n01/02/2024 10:00,1\n01/02/2024 10:01,2\n", "day first or month first"),
        ('time,a\n0,"1,234"\n1,"2,345"\n', "decimals or thousands"),
        ("time,a,a\n0,1,2\n1,3,4\n", "more than one column named"),
        ("time,a\n0,1,5\n1,2,5\n", "more cells"),
        ("date,a\n45365.41,1\n45365.42,2\n", "spreadsheet's days"),
        ("", "no rows"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, text)


def test_blank_cells_and_missing_rows_are_gaps(tmp_path):
    holed = TABLE.assign(a=np.where(np.arange(len(A)) == 7, np.nan, A)).drop(range(100, 300))
    values = read(tmp_path, holed.to_csv(index=False))["a"].value
    assert np.flatnonzero(np.isnan(values)).tolist() == [7, *range(100, 300)]
    np.testing.assert_allclose(values[300:], A[300:])


@given(
    st.sampled_from([1 / 60, 0.1, 1, 16, 100, 256, 1000]),
    st.sampled_from([0, 0.05, 0.2]),
    st.integers(0, 999),
)
def test_the_grid_behind_jittered_rounded_times_with_a_gap(rate, jitter, seed):
    rng = np.random.default_rng(seed)
    slots = np.delete(
        np.arange(4000), slice(gap := rng.integers(100, 3000), gap + rng.integers(500))
    )
    times = START + (slots + jitter * rng.uniform(-1, 1, len(slots))) / rate
    grid = even_grid(times.round(4))
    assert grid.rate == pytest.approx(rate, rel=1e-12)
    np.testing.assert_array_equal(grid.slots, slots)


def as_series(rows=slice(None), rate=RATE):
    start = START + (rows.start or 0) / rate
    return TimeSeriesDict(
        (name, TimeSeries(values[rows], t0=start, sample_rate=rate, name=name, channel=name))
        for name, values in {"a": A, "b": B}.items()
    )


@pytest.mark.parametrize("suffix", ["hdf5", "gwf"])
def test_gwpy_files(tmp_path, suffix):
    as_series().write(tmp_path / f"data.{suffix}")
    assert_clean(read_channels(tmp_path / f"data.{suffix}"))


@pytest.mark.parametrize("times", [TIMES, DATES])
def test_netcdf_in_both_layouts(tmp_path, times):
    dataset = xr.Dataset({"a": ("time", A), "b": ("time", B)}, {"time": times})
    for index, layout in enumerate((dataset, dataset.to_dataarray("channel", "data"))):
        layout.to_netcdf(tmp_path / f"{index}.nc")
        assert_clean(read_channels(tmp_path / f"{index}.nc"))


def test_a_cache_of_frames_with_one_missing(tmp_path):
    lines = []
    for second in (2, 0):
        path = tmp_path / f"X-TEST-{START + second}-1.gwf"
        as_series(slice(RATE * second, RATE * (second + 1))).write(path)
        lines.append(f"X TEST {START + second} 1 {path.as_uri()}\n")
    values = read(tmp_path, "".join(lines), "frames.lcf")["a"].value
    np.testing.assert_array_equal(values, np.where(np.arange(len(A)) // RATE == 1, np.nan, A))


def test_gwosc_text(tmp_path):
    head = (
        "# Gravitational wave strain for GW190425 for L1 (see http://losc.ligo.org)\n"
        f"# This file has {RATE} samples per second\n# starting GPS {START} duration 3\n"
    )
    (tmp_path / "strain.txt.gz").write_bytes(
        gzip.compress((head + "\n".join(map(str, A))).encode())
    )
    strain = load_strain(tmp_path / "strain.txt.gz")
    assert (strain.name, strain.t0.value, strain.sample_rate.value) == ("L1:Strain", START, RATE)
    np.testing.assert_allclose(strain.value, A)


def test_real_frames_and_hdf5_hold_the_same_strain(outside_data):
    name = "H-H1_LOSC_4_V2-1126259446-32"
    frame, hdf5 = (
        load_strain(outside_data / f) for f in (f"frames/{name}.gwf", f"strain/{name}.hdf5")
    )
    np.testing.assert_array_equal(frame.value, hdf5.value)
    assert frame.span == hdf5.span == (1126259446, 1126259478)


def test_an_unknown_channel_lists_near_matches(tmp_path):
    with pytest.raises(ValueError, match="Near matches: 'H1:SEIS_X'"):
        read(tmp_path, CLEAN.replace("a,b", "H1:SEIS_X,b"))["H1:SIES_X"]


@pytest.mark.parametrize("suffix", ["hdf5", "nc", "gwf", "xlsx"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    with pytest.raises(ValueError, match=f"cannot read .*bad.{suffix}"):
        read(tmp_path, "not data " * 99, f"bad.{suffix}")


@pytest.mark.parametrize(
    "text",
    [
        "1 5\n7.5 9\n",
        "start;end\n1;5\n7,5;9",
        'Run 3\n"start","end"\n"1","5",ok\n7.5,9 # quiet',
        "# x\n0 1 5 4\n1 7.5 9 1.5",
    ],
)
def test_segment_lists(tmp_path, text):
    (tmp_path / "segments").write_text(text)
    assert read_segments(tmp_path / "segments") == [(1, 5), (7.5, 9)]


@pytest.mark.parametrize(
    "text", ["1 5\n9 7\n", "1 nan\n", "1 5 3\n", "2024-03-13 2024-03-14", "start end"]
)
def test_a_bad_segment_list_is_named(tmp_path, text):
    (tmp_path / "segments").write_text(text)
    with pytest.raises(ValueError, match="segments"):
        read_segments(tmp_path / "segments")


def test_a_channel_list_with_rates_and_spaces(tmp_path):
    channels = read(tmp_path, CLEAN.replace("a,b", "H1:A,room 2"))
    (tmp_path / "list").write_text("# all\nH1:A 256 safe\n\nroom 2,1\nH1:*\n", "utf-16")
    assert channels.names_in(read_lines(tmp_path / "list")) == ["H1:A", "room 2", "H1:*"]
