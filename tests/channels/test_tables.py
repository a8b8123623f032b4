"""Every row of a table lands in its own column and at its own time, or an error says why not."""

import bz2
import gzip
import lzma
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from micpaper import read_channels

INPUTS = Path(__file__).parent / "inputs"
A = np.arange(40) + 0.5
B = pd.read_csv(INPUTS / "unit-msec.csv")["b"].to_numpy()
MARCH_13, NEW_YEAR = 1394323218, 1388102418  # midnight in 2024, in GPS seconds
ROWS = np.arange(40)


def read(tmp_path, text, **options):
    (tmp_path / "data.csv").write_text(text, "utf-8")
    return read_channels(tmp_path / "data.csv", **options)


def table(header, times, separator=","):
    rows = (separator.join(map(str, row)) for row in zip(times, A, B, strict=True))
    return "\n".join([header, *rows, ""])


def dates(form, step="1h", first="2024-03-13"):
    return pd.date_range(first, periods=40, freq=step).strftime(form)


def check(channel, values, start, rate):
    np.testing.assert_allclose(channel.values, values, rtol=1e-12)
    assert channel.start == pytest.approx(start, abs=1e-3, rel=0)
    assert channel.rate == pytest.approx(rate, rel=1e-9)


def check_both(channels, start, rate):
    assert list(channels) == ["a", "b"]
    check(channels.read("a"), A, start, rate)
    check(channels.read("b"), B, start, rate)


@pytest.mark.parametrize(
    ("name", "start", "rate", "options"),
    [
        ("unit-msec.csv", 0, 100, {}),
        ("unit-hr.csv", 0, 1 / 1800, {}),
        ("unit-row.csv", 0, 250, {}),
        ("unit-ms.nc", 0, 200, {}),
        ("unit-ms.nc", 0, 0.2, {"time_unit": "s"}),
        ("unit-row-as-names.csv", 0, 1, {}),
        ("unit-in-spaced-header.txt", 0, 4, {}),
        ("minutes-seconds.csv", 50, 1, {}),
        ("spreadsheet-days.csv", NEW_YEAR, 1 / 3600, {"time_unit": "spreadsheet"}),
        ("spreadsheet-days.csv", NEW_YEAR, 1 / 3600, {"time_unit": "spreadsheet days"}),
        ("spreadsheet-days.csv", NEW_YEAR, 1 / 3600, {"time_unit": "days"}),
        ("year-first.csv", MARCH_13, 1 / 3600, {}),
        ("dates-and-elapsed.csv", MARCH_13 + 36000, 1, {}),
        ("dates-and-elapsed.csv", 0, 1, {"time_column": "elapsed"}),
        ("summer-time-ends.csv", 1382565618, 1 / 600, {"time_unit": "Europe/Rome"}),
        ("clock-restarts.csv", 0, 1, {"time_column": "none", "rate": 1}),
        ("group-per-span.hdf5", 10**9, 1, {}),
        ("long-preamble.csv", 0, 1, {}),
        ("unicode-text.txt", 0, 1, {}),
        ("CAPITALS.CSV.GZ", 0, 1, {}),
    ],
)
def test_a_sample_file(name, start, rate, options):
    check_both(read_channels(INPUTS / name, **options), start, rate)


@pytest.mark.parametrize(
    ("name", "channel", "values", "start", "rate"),
    [
        ("aligned-with-blank.txt", "a", np.where(ROWS == 7, np.nan, A), 0, 1),
        ("aligned-with-blank.txt", "b", B, 0, 1),
        ("every-second-row.csv", "a", A, 0, 1),
        ("every-second-row.csv", "b", B[::2], 0, 0.5),
        ("uptime-channel.csv", "a", A, MARCH_13 + 36000, 1),
        ("uptime-channel.csv", "X1:DAQ-TIME_SINCE_RESET", 500 + 3 * ROWS, MARCH_13 + 36000, 1),
        ("windows-1252.csv", "Außentemperatur (°C)", B, 0, 1),
    ],
)
def test_a_channel_of_a_sample_file(name, channel, values, start, rate):
    check(read_channels(INPUTS / name).read(channel), values, start, rate)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("clock-restarts.csv", "line 36 repeats the time of line 2"),
        ("summer-time-ends.csv", "line 20 repeats the time of line 14.*--time-unit"),
        ("rate-changes.csv", "line 27 comes 0.2 s after"),
        ("spreadsheet-days.csv", "--time-unit s or --time-unit spreadsheet"),
        ("damaged.csv.gz", "cannot read .*damaged.csv.gz"),
    ],
)
def test_a_sample_file_that_is_refused(name, cause):
    with pytest.raises(ValueError, match=cause):
        read_channels(INPUTS / name)


@pytest.mark.parametrize(
    ("header", "times", "start", "rate"),
    [
        *(
            (f"{name},a,b", ROWS, 0, 1000)
            for name in ("t/ms", "time_msecs", "TimeMillis", "millis")
        ),
        *((f"{name},a,b", ROWS, 0, 1e6) for name in ("Time [µs]", "time in microseconds")),
        *((f"{name},a,b", ROWS, 0, 1 / 60) for name in ("Zeit (min)", "Time since start (mins)")),
        *((f"{name},a,b", ROWS, 0, 1) for name in ("T", "sample_time", "TIME (S)", "seconds")),
        ("time,a,b\n[hrs],,", ROWS, 0, 1 / 3600),
        ("time,a,b\n# units follow\n(ms),(m/s2),(1/s)\n----,--,--", ROWS, 0, 1000),
        ("TOA5,hut,CR1000\ntime,a,b\nms,Deg C,%\n,Avg,Smp", ROWS, 0, 1000),
        ("Zeit,a,b\nms,Volt,Grad", ROWS, 0, 1000),
        ("Time,Sensors,Sensors\ntime,a,b", ROWS, 0, 1),
        ("2024-03-13\n" + "gain,5\n" * 300 + "time,a,b", ROWS, 0, 1),
        ("when,a,b\nyyyy-mm-dd hh:mm,volts,degC", dates("%F %R"), MARCH_13, 1 / 3600),
        ("time,a,b\nUTC,V,K", dates("%F %T"), MARCH_13, 1 / 3600),
        ("time (hours since 2024-03-13),a,b", ROWS, MARCH_13, 1 / 3600),
        ("MJD,a,b", (60382 + ROWS / 24).round(8), MARCH_13, 1 / 3600),
        ("time,a,b", MARCH_13 + ROWS, MARCH_13, 1),
        ("time,a,b", 1710288000 + ROWS, MARCH_13, 1),
        ("time (ms),a,b", 1710288000_000 + 10 * ROWS, MARCH_13, 100),
        ("gps,a,b", 1710288000 + ROWS, 1710288000, 1),
        ("time,a,b", 45292 + ROWS / 100, 45292, 100),
        ("time,a,b", MARCH_13 + ROWS // 4, MARCH_13, 4),
        ("time,a,b", np.where(ROWS == 9, 9.7, ROWS), 0, 1),
        ("time,a,b", dates("%M:%S.0", "1s", "2024-03-13 10:59:50"), 3590, 1),
        ("time,a,b", dates("%T", "1s", "2024-03-13 23:59:50"), 630720013 + 86390, 1),
        ("time,a,b", dates("%R", "1min", "2024-03-13 23:50"), 630720013 + 85800, 1 / 60),
        ("time,a,b", dates("%I:%M:%S %p"), 630720013, 1 / 3600),
        *(
            ("date,a,b", dates(form), MARCH_13, 1 / 3600)
            for form in (
                "%d/%m/%y %R",
                "%m/%d/%Y %I:%M %p",
                "%d.%m.%y %T",
                "%d-%b-%y %T",
                "%d %B %Y %R",
                '"%b %d, %Y %T"',
                "%Y/%m/%d %T UTC",
                "%FT%TZ",
            )
        ),
        ("date,a,b", dates("%F", "1D"), MARCH_13, 1 / 86400),
        ("date,elapsed,a,b", dates("%F %T,", "250ms") + (7 + ROWS / 4).astype(str), MARCH_13, 4),
        ("date,time,a,b", [f"2024-03-13,{600 + row}" for row in ROWS], MARCH_13 + 600, 1),
        *((f"{name},a,b", ROWS, 0, 1000) for name in ("TimeInMillis", "time (milli-seconds)")),
        *(
            (f"{note}\ntime,a,b", ROWS, 0, 1000)
            for note in ("# time in ms", "Time unit: ms", "# column 1: time [ms]")
        ),
        ("Integration time (ms): 100\nTime (ms),100\n\ntime,a,b", ROWS, 0, 1),
        ("time,a,b\n# units: ms,V,K", ROWS, 0, 1000),
        ("# millis,a,b", ROWS, 0, 1000),
        ('"time\n(ms)",a,b', ROWS, 0, 1000),
        ("Time (hh),a,b", ROWS, 0, 1 / 3600),
        ("time,a,b", [f"{10 * row} ms" for row in ROWS], 0, 100),
        ("time,a,b", pd.to_timedelta(ROWS, "h"), 0, 1 / 3600),
        ("time,a,b", [f"{row}:00:00" for row in ROWS], 630720013, 1 / 3600),
        ("epoch,a,b", 1710288000_000 + 10 * ROWS, MARCH_13, 100),
        ("timestamp,a,b", 1710288000 * 10**9 + ROWS * 10**9, MARCH_13, 1),
        ("JD,a,b", 2460382.5 + ROWS / 24, MARCH_13, 1 / 3600),
        ("time (s since 1980-01-06),a,b", MARCH_13 + ROWS, MARCH_13, 1),
        ("date,a,b", dates("%Y%m%d", "1D"), MARCH_13, 1 / 86400),
        *(
            ("time,a,b", dates(form), MARCH_13, 1 / 3600)
            for form in (
                "%Y%m%d%H",
                "%Y%m%d_%H%M%S",
                "%y.%m.%d %T",
                "%y-%b-%d %T",
                "%a %b %e %T %Y",
            )
        ),
        *(
            (f"{name},a,b", dates("%F %T", first="2024-03-13 01:00"), MARCH_13, 1 / 3600)
            for name in ("time (UTC+1)", '"Date Time, GMT+01:00"', "time (Europe/Rome)")
        ),
        (",date,a,b", (ROWS**2).astype(str) + dates(",%F %T"), MARCH_13, 1 / 3600),
        ("local time,utc,a,b", dates("%F 01:%M:%S,%F %T", "1s"), MARCH_13, 1),
        ("date,time,a,b", dates("%Y%m%d,%T"), MARCH_13, 1 / 3600),
        ("date,hour,a,b", dates("%F,%H", first="2024-03-13 10:00"), MARCH_13 + 36000, 1 / 3600),
        ("date,a,b", dates("%F", first="2024-03-13 10:00"), MARCH_13 + 36000, 1 / 3600),
        ("Year,Month,Day,Hour,Minute,a,b", dates("%Y,%m,%d,%H,%M", "1min"), MARCH_13, 1 / 60),
        (
            "gps_sec,gps_ns,a,b",
            [f"{MARCH_13 + i // 4},{i % 4 / 4e-9:.0f}" for i in ROWS],
            MARCH_13,
            4,
        ),
        ("gps_week,gps_seconds,a,b", [f"2305,{259218 + row}" for row in ROWS], MARCH_13, 1),
    ],
)
def test_a_clock(tmp_path, header, times, start, rate):
    channels = read(tmp_path, table(header, times))
    assert list(channels) == ["a", "b"]
    channel = channels.read("b")
    np.testing.assert_array_equal(channel.values, B)
    assert channel.rate == pytest.approx(rate, rel=1e-9)
    assert channel.start == pytest.approx(start, abs=0.02 / rate, rel=0)


@pytest.mark.parametrize(
    ("header", "times", "cause", "options", "start", "rate"),
    [
        ("time (ticks),a,b", ROWS, "not understood", {"time_unit": "ms"}, 0, 1000),
        ("time_cycles,a,b", ROWS, "not understood", {"time_unit": "s"}, 0, 1),
        ("time (1/100 s),a,b", ROWS * 10, "not understood", {"time_unit": "cs"}, 0, 10),
        ("time,a,b\nframes,V,K", ROWS, "not understood", {"time_unit": "min"}, 0, 1 / 60),
        ("time,a,b", 1556180269 + ROWS, "gps or .* unix", {"time_unit": "unix"}, 1240215487, 1),
        ("time,a,b", 1556180269 + ROWS, "gps or .* unix", {"time_unit": "gps"}, 1556180269, 1),
        ("time,a,b", 1710288000000 + ROWS, "too large", {"time_unit": "unix ms"}, MARCH_13, 1000),
        ("time,a,b", 45292 + ROWS, "days", {"time_unit": "spreadsheet"}, NEW_YEAR, 1 / 86400),
        ("time,a,b", dates("%M:%S", "1s"), "hh:mm or .* mm:ss", {"time_unit": "mm:ss"}, 0, 1),
        ("date,a,b", dates("%y/%m/%d %T", "1s"), "2013.*", {"time_unit": "ymd"}, MARCH_13, 1),
        ("x,a,b", ROWS, "--time-column", {"time_column": "x"}, 0, 1),
        ("time ('),a,b", ROWS, "not understood", {"time_unit": "min"}, 0, 1 / 60),
        ("timestamp,a,b", 1442224245 + ROWS, "2025.*2015", {"time_unit": "unix"}, 1126259462, 1),
        ("time,a,b", 3793132800 + ROWS, "LabVIEW", {"time_unit": "labview"}, MARCH_13, 1),
        ("time,a,b", 739324 + ROWS / 24, "matlab", {"time_unit": "matlab"}, MARCH_13, 1 / 3600),
        ("time,a,b", 0.5 + ROWS / 86400, "or days", {"time_unit": "days"}, 43200, 1),
        ("time,a,b", dates("%H%M%S", "2min"), "hhmmss", {"time_unit": "hhmmss"}, 0, 1 / 120),
        (
            "time,a,b",
            dates("%F_%H-%M-%S", "1s"),
            "format",
            {"time_unit": "%Y-%m-%d_%H-%M-%S"},
            MARCH_13,
            1,
        ),
        ("time,a,b", dates("%F 01:%M:%S CET", "1s"), "'CET'", {"time_unit": "UTC+1"}, MARCH_13, 1),
        (
            "time (local),a,b",
            dates("%F 01:%M:%S", "1s"),
            "'local'",
            {"time_unit": "CET"},
            MARCH_13,
            1,
        ),
        (
            "date,elapsed,a,b",
            dates("%F %T,", "1s") + (1000 * ROWS).astype(str),
            "'date' and 'elapsed'.*--time-column",
            {"time_column": "date"},
            MARCH_13,
            1,
        ),
    ],
)
def test_two_readings_and_the_option_that_settles_them(
    tmp_path, header, times, cause, options, start, rate
):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, table(header, times))
    check_both(read(tmp_path, table(header, times), **options), start, rate)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table("time,a,b", np.where(ROWS == 9, "", ROWS.astype(str))), "line 11 has values"),
        ("# log\n\n" + table("time,a,b", ROWS) + "\nTotal,800,3\n", "line 45 has values"),
        (table("time,a,b", ROWS) + "time,b,a\n40,1,2\n", "line 42 is a header"),
        (table("time,a,b", ROWS) + "40,1,2,3\n", "line 42 has more cells"),
        (table("time,a,b", ROWS) + "40,1,2,3,4,5\n", "line 42 has more cells"),
        (table("time a b", ROWS, " ") + "40 -0.51234\n", "line 42 has 2 cells of 3"),
        (table("time,a,b", ROWS).replace(",7.5,", ",7\0\0\0,"), "damaged in line 9"),
        (table("time,a,b", ROWS) + "10.5,1,2\n", "no one rate"),
        (table("time,a,b", np.where(ROWS < 25, ROWS, 2 * ROWS - 25)), "line 28 comes 2 s"),
        (table("time,a,b", np.where(ROWS < 25, ROWS, 1.5 * ROWS - 12.5)), "line 28 comes 1.5 s"),
        (table("time,a,b", np.where(ROWS < 30, ROWS, ROWS - 29.6)), "line 32 comes -28.6 s"),
        (table("time,a,b", np.r_[100:120, 3:23]), "falls back to 3 s in line 22"),
        (table("time,a,b", dates("%F %T")).replace("13 05:", "13 25:"), "line 7 has values"),
    ],
)
def test_a_row_that_has_no_place_is_named(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize("order", ["time", "channel"])
@pytest.mark.parametrize(("name", "labels"), [("what", ["a", "H1:PEM-2"]), ("sensor_id", [7, 9])])
def test_a_row_for_each_channel_and_time(tmp_path, name, labels, order):
    pieces = zip(labels, (ROWS, ROWS), (A, B), strict=True)
    rows = pd.concat(pd.DataFrame({"time": t, name: k, "value": v}) for k, t, v in pieces)
    rows = rows.sort_values("time" if order == "time" else name, kind="stable")
    channels = read(tmp_path, rows.assign(site="hall").to_csv(index=False) + ",,,\n5,3,1,hall\n")
    *names, lone = [*labels, "3"] if name == "what" else [f"sensor_id {i}" for i in (7, 9, 3)]
    assert sorted(channels) == sorted([*names, lone])
    with pytest.raises(ValueError, match="fewer than two"):
        channels.read(lone)
    check(channels.read(names[0]), A, 0, 1)
    check(channels.read(names[1]), B, 0, 1)


@pytest.mark.parametrize("ticks", [1, 4])
def test_a_state_beside_the_channels_does_not_part_them(tmp_path, ticks):
    times = [f"{row // ticks},{'on' if row % 7 < 3 else 'off'}" for row in ROWS]
    check(read(tmp_path, table("time,pump,a,b", times)).read("b"), B, 0, ticks)


def test_channels_with_a_clock_each_are_not_put_on_one(tmp_path):
    text = pd.DataFrame({"time": ROWS, "a": A, "time.1": ROWS + 100, "b": B}).to_csv(index=False)
    with pytest.raises(ValueError, match=r"'time' and 'time\.1' differ"):
        read(tmp_path, text)


def test_utf_8_with_few_letters_is_not_taken_for_windows_text(tmp_path):
    rows = (f"{i},tilt,{a}\n{i},wind,{b}\n" for i, a, b in zip(ROWS, A, B, strict=True))
    text = "time,channel,value\n" + "".join(rows).replace("-", "\u2212")
    check(read(tmp_path, text).read("wind"), B, 0, 1)


@pytest.mark.parametrize(
    ("name", "cell"), [("t (C)", "20"), ("elapsed", "0d 1h"), ("note", "run 2 # 1")]
)
def test_a_column_beside_the_clock_does_not_disturb_it(tmp_path, name, cell):
    text = table(f"time,{name},a,b", [f"{row},{cell}" for row in ROWS])
    check(read(tmp_path, text).read("b"), B, 0, 1)


@pytest.mark.parametrize("option", ["Europe/Rome", "UTC+1 dmy", "%d.%m.%Y %H:%M:%S UTC+1"])
def test_an_option_for_one_files_dates_leaves_anothers_numbers_alone(tmp_path, option):
    (tmp_path / "gps.csv").write_text(table("time,c,d", MARCH_13 + ROWS))
    (tmp_path / "local.csv").write_text(table("time,a,b", dates("%d.%m.%Y 01:%M:%S", "1s")))
    channels = read_channels(tmp_path, time_unit=option)
    check(channels.read("a"), A, MARCH_13, 1)
    check(channels.read("c"), A, MARCH_13, 1)


def test_a_point_that_may_group_thousands_is_refused(tmp_path):
    with pytest.raises(ValueError, match="decimals or thousands"):
        read(tmp_path, "time (ms);a\n500;1\n1.000;2\n1.500;3\n2.000;4\n")


@pytest.mark.parametrize("separator", ", ")
def test_a_last_row_cut_short_gives_no_part_of_a_number(tmp_path, separator):
    text = table(separator.join("tab"), ROWS, separator) + f"40{separator}4"
    with pytest.warns(UserWarning, match="line 42.*'4'"):
        check(read(tmp_path, text).read("a"), [*A, np.nan], 0, 1)


@pytest.mark.parametrize("fill", ["-32768", "-6999", "99999.99", "9.9e+37", "-3.4028235e+38"])
def test_other_usual_fills(tmp_path, fill):
    text = table("time,a,b", ROWS).replace(",7.5,", f",{fill},")
    with pytest.raises(ValueError, match=re.escape(f"--missing={fill} ")):
        read(tmp_path, text).read("a")
    check(read(tmp_path, text, missing=fill).read("a"), np.where(ROWS == 7, np.nan, A), 0, 1)


def test_a_fill_value_is_a_gap_only_when_the_user_says_so(tmp_path):
    text = table("time,a,b", ROWS).replace(",7.5,", ",-999,")
    with pytest.raises(ValueError, match="--missing=-999"):
        read(tmp_path, text).read("a")
    assert read(tmp_path, text, missing="nan").read("a").values[7] == -999
    with pytest.raises(ValueError, match=r"'E01', in line 10.*--missing"):
        read(tmp_path, text := text.replace(",8.5,", ",E01,"), missing=-999).read("a")
    holed = read(tmp_path, text, missing=["-999", "E01", 0]).read("a")
    check(holed, np.where(np.isin(ROWS, [7, 8]), np.nan, A), 0, 1)
    assert holed.describe() == "from 0 s, 1 Hz, 40 samples (40 s), 1 gap (2 s)"


def test_a_long_stretch_of_words_is_a_gap(tmp_path, monkeypatch):
    monkeypatch.setattr("micpaper.channels.blocks._CHARACTERS_AT_A_TIME", 50)
    text = pd.DataFrame({"a": (values := np.where(ROWS < 20, A, np.nan))}).to_csv(na_rep="off")
    check(read(tmp_path, text, rate=1).read("a"), values, 0, 1)


def test_a_fill_in_every_second_row_leaves_a_slower_channel(tmp_path):
    text = pd.DataFrame({"time": ROWS, "a": np.where(ROWS % 2, A, -999)}).to_csv(index=False)
    check(read(tmp_path, text, missing=-999).read("a"), A[1::2], 1, 0.5)


@pytest.mark.parametrize(
    "text",
    [
        table("time a b", ROWS, " ").replace(".", ","),
        table("% time a b", ROWS, " "),
        table("time a b", ROWS, " ").replace("\n", "  \n  ").replace("7 ", "7\t"),
        table("elapsed time   a   b", ROWS, "   "),
        table("time a b", dates("%F %T", "1s", "1980-01-06"), " "),
        table("time,a,b", ROWS).replace("\n", ",,\n").replace("b,,", "b"),
        table("s,V,K\ntime,a,b", ROWS),
        table("time,a,b,", ROWS).rstrip(),
        table("# T in K\ntime,a,b", ROWS),
        table("time,a,b", ROWS).replace("\n8,", " # door, open\n8,"),
        table("time a b", [f"{row:.4E}".replace("E", "D") for row in ROWS], " "),
    ],
)
def test_a_layout(tmp_path, text):
    check_both(read(tmp_path, text), 0, 1)


@pytest.mark.parametrize("seed", range(5))
def test_heavy_jitter_loses_no_row(tmp_path, seed):
    jitter, values = np.random.default_rng(seed).uniform(-0.48, 0.48, (2, 2000))
    text = pd.DataFrame({"time": np.arange(2000) + jitter, "a": values}).to_csv(index=False)
    channel = read(tmp_path, text).read("a")
    np.testing.assert_allclose(channel.values, values)
    assert (channel.rate, round(channel.start, 1)) == (1, 0)


def test_without_a_clock_an_empty_row_keeps_its_place(tmp_path):
    channel = read(tmp_path, "a\n1\nnan\n# note\n\n3\n", rate=2).read("a")
    check(channel, [1, np.nan, 3], 0, 2)


def test_channels_merged_from_two_rates_keep_their_own(tmp_path):
    merged = pd.concat(
        {"a": pd.Series(A, ROWS / 10), "b": pd.Series(B, ROWS / 4)}, axis=1, sort=True
    )
    channels = read(tmp_path, merged.to_csv(index_label="time"))
    check(channels.read("a"), A, 0, 10)
    check(channels.read("b"), B, 0, 4)


def test_a_copy_in_another_process_parses_once_and_holds_no_data(tmp_path, monkeypatch):
    monkeypatch.setattr("micpaper.channels.scratch._BYTES_IN_MEMORY", 0)
    channels = read(tmp_path, table("time,a,b", ROWS))
    first, second = (pickle.dumps(channels.select([name])) for name in "ab")
    assert len(first) < 1000
    check(pickle.loads(first).read("a"), A, 0, 1)
    (tmp_path / "data.csv").unlink()
    check(pickle.loads(second).read("b"), B, 0, 1)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r\r\n"])
@pytest.mark.parametrize("head", ["", 'A 3" pipe\n\n', "\ufeffHall 2\n \n\n"])
def test_a_large_table_keeps_its_rows_and_their_lines(tmp_path, head, ending):
    count = 300_000
    rows = "".join(f"{row},{row}.25,1.5\n" for row in range(count))
    (tmp_path / "x.csv").write_bytes(f"{head}time,a,b\n{rows}".replace("\n", ending).encode())
    check(read_channels(tmp_path / "x.csv").read("a"), np.arange(count) + 0.25, 0, 1)
    with pytest.raises(ValueError, match=f"line {head.count(chr(10)) + count + 3} repeats"):
        read(tmp_path, f"{head}time,a,b\n{rows}\n7,0,0\n")


def spell_clock(rng, elapsed):
    """Return a clock's name, its unit, its cells and its start."""
    stamps = pd.Timestamp("2024-03-13") + pd.to_timedelta(elapsed, "s")
    units = {"s": 1, "sec": 1, "msec": 1e-3, "us": 1e-6, "minutes": 60, "hr": 3600, "beats": 86.4}
    forms = ["%F %T.%f", "%FT%T.%fZ", "%d.%m.%Y %T.%f", "%m/%d/%Y %T.%f", "%y/%m/%d %T.%f"]
    unit = rng.choice(list(units))
    clocks = [
        (rng.choice(["time", "Elapsed", "t"]), unit, elapsed / units[unit], 0),
        (rng.choice(["time", "GPS"]), "", MARCH_13 + elapsed, MARCH_13),
        (rng.choice(["time", "unix", "timestamp"]), "", 1710288000 + elapsed, MARCH_13),
        (rng.choice(["date", "when"]), "", stamps.strftime(str(rng.choice(forms))), MARCH_13),
    ]
    return clocks[rng.integers(len(clocks))]


def spell_table(rng, folder, elapsed, series):
    """Write the series in a random spelling, and return the file and its start."""
    name, unit, times, start = spell_clock(rng, elapsed)
    has_unit_row = rng.random() < 0.3
    name = name if has_unit_row or not unit else rng.choice(["{} ({})", "{}_{}"]).format(name, unit)
    frame = pd.DataFrame({name: times} | series).iloc[:: rng.choice([1, 1, 1, -1])]
    frame = frame[np.roll(frame.columns, -(name[0] != "t" and rng.random() < 0.2))]
    separator = str(rng.choice(list(",;\t| ")))
    head, *rows = frame.to_csv(
        sep=separator,
        index=False,
        decimal=str(rng.choice([".", ","])) if separator in ";\t" else ".",
        na_rep=str(rng.choice(["", "NaN", "n/a", "#N/A", "ERR"])),
        quoting=int(rng.random() < 0.3),
    ).splitlines()
    heads = [head] + has_unit_row * [
        separator.join((unit or "-") if column == name else "V" for column in frame)
    ]
    for extra in ([""], ["# paused, 3 s"], heads, rows[5:6]):
        place = rng.integers(len(rows))
        rows[place:place] = extra * (rng.random() < 0.2)
    preamble = rng.choice(["", "Hall 2 log\n\n", "# gain 5\n" * 300, "Operator: Zoë\nRun: 7\n"])
    text = (preamble + "\n".join([*heads, *rows, ""])).replace("\n", rng.choice(["\n", "\r\n"]))
    suffix, pack = [
        ("", bytes),
        (".gz", gzip.compress),
        (".bz2", bz2.compress),
        (".XZ", lzma.compress),
    ][rng.integers(4)]
    path = folder / f"log.csv{suffix}"
    path.write_bytes(pack(text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))))
    return path, start


def reads_back(folder, seed):
    """Tell whether a random table is read at all. If it is, it must be read rightly."""
    rng = np.random.default_rng(seed)
    rate, count = rng.choice([1 / 3600, 1 / 60, 0.5, 1, 16, 100]), rng.integers(30, 120)
    kept = np.setdiff1d(np.arange(count), 10 + np.arange(rng.integers(6)))
    truth = np.full((2, count), np.nan)
    truth[:, kept] = rng.standard_normal((2, len(kept))).round(4)
    truth[rng.integers(2), rng.integers(count, size=3)] = np.nan
    series = {"tilt": truth[0, kept], "T_°C": truth[1, kept]}
    path, start = spell_table(rng, folder, kept / rate, series)
    try:
        files = read_channels(path)
        channels = [files.read(name) for name in files]
    except ValueError as error:
        print(seed, error)
        return False
    assert list(files) == list(series), seed
    for channel, values in zip(channels, truth, strict=True):
        check(channel, values, start, rate)
    return True


@pytest.mark.parametrize("at_once", [range(0), range(10**9)])
def test_any_spelling_gives_the_same_series_or_an_error(tmp_path, monkeypatch, at_once):
    monkeypatch.setattr("micpaper.channels.blocks._BYTES_AT_ONCE", at_once)
    monkeypatch.setattr("micpaper.channels.blocks._CHARACTERS_AT_A_TIME", 2000)
    # Only a unit of beats, and a date such as 24/03/13, call for an error.
    assert np.mean([reads_back(tmp_path, seed) for seed in range(300)]) > 0.9
