"""What the estimator accepts, and what it refuses, with either engine."""

import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from gwpy.timeseries import TimeSeries

from micpaper import best_grid, mice, mine, tice

X = np.random.default_rng(0).integers(0, 100, 200).astype(float)
Y = (X - 50) ** 2 % 97
engines = pytest.mark.parametrize("engine", ["numba", "minepy"])


@engines
@pytest.mark.parametrize(
    "wrap",
    [
        list,
        pd.Series,
        xr.DataArray,
        TimeSeries,
        np.ma.masked_invalid,
        lambda v: pd.Series(v, dtype="Int64"),
        lambda v: v.astype(np.uint8),
        lambda v: v.astype(">f4"),
        lambda v: v.astype(np.int64) + 2**62,
        lambda v: np.repeat(v, 2)[::2],
    ],
)
def test_any_container_of_real_numbers(wrap, engine):
    assert mice(wrap(X), wrap(Y), engine=engine) == pytest.approx(mice(X, Y), abs=1e-10)


@engines
@pytest.mark.parametrize(
    ("x", "y", "options", "cause"),
    [
        (X * np.nan, Y * np.nan, {}, "NaN"),
        (X, np.where(X > 90, np.inf, Y), {}, "infinite"),
        (np.ma.masked_greater(X, 90), Y, {}, "masked"),
        (X + 1j, Y, {}, "complex"),
        (X, Y[1:], {}, "unequal lengths"),
        (X[:2], Y[:2], {}, "too few samples"),
        (X.astype(str), Y, {}, "real numbers"),
        (np.ones((2, 9)), np.ones((3, 9)), {}, "broadcast"),
        (X, Y, {"alpha": 0}, "alpha"),
        (X, Y, {"alpha": 4}, "alpha"),
        (X, Y, {"c": 0.05}, "no candidate cut"),
        (X, Y, {"c": np.inf}, "c must be"),
        (np.zeros((60000, 1, 9)), np.zeros((60000, 9)), {}, "60,000 x 60,000 pairs.* GB"),
        (np.zeros((3000, 1, 2000)), np.zeros((3000, 2000)), {"alpha": 0.95}, "days"),
        (np.broadcast_to(X, (10**5, 10**5, 200)), Y, {}, "too large.* GB"),
        (np.zeros(10**6), np.zeros(10**6), {"alpha": 1}, "GB of memory"),
    ],
)
def test_bad_input_is_refused_with_its_cause(x, y, options, cause, engine):
    for function in (mice, tice, mine):
        with pytest.raises(ValueError, match=cause):
            function(x, y, engine=engine, **options)


@engines
def test_a_constant_scores_zero_and_a_line_one(engine):
    assert mice(np.ones(200), Y, engine=engine) == 0
    assert 1 - 1e-12 < mice(range(200), range(200), engine=engine) <= 1


@engines
def test_leading_axes_broadcast(engine):
    rng = np.random.default_rng(1)
    x, y = rng.random((3, 1, 50)), rng.random((4, 50))
    expected = [[mice(one[0], other) for other in y] for one in x]
    np.testing.assert_allclose(mice(x, y, engine=engine), expected, atol=1e-10)


TIMES = 1240215487 + np.arange(200) / 16384
DATES = pd.date_range("2024-03-13", periods=200, freq="s", tz="UTC")


def strain(values, start=TIMES[0], rate=16384):
    return TimeSeries(values, t0=start, sample_rate=rate)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (strain(X), strain(Y, rate=4096)),
        (strain(X), strain(Y, start=TIMES[1])),
        (strain(X), [strain(Y), strain(Y, start=0)]),
        (strain(X), xr.DataArray(Y, {"time": TIMES + 1})),
        (strain(X), pd.Series(Y, DATES)),
        (pd.Series(X, DATES), pd.Series(Y, DATES.shift(1))),
        (pd.Series(X), pd.Series(Y)[::-1]),
        (pd.Series(X, TIMES), pd.DataFrame({"y": Y}, TIMES[::-1])),
        (xr.DataArray(X, {"t": TIMES}), xr.DataArray(Y, {"t": 2 * TIMES})),
    ],
)
def test_different_clocks_are_refused(x, y):
    for function in (mice, tice, mine, best_grid):
        with pytest.raises(ValueError, match="not sampled at the same times"):
            function(x, y)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (strain(X), strain(np.r_[0, Y], start=TIMES[0] - 1 / 16384)[1:]),
        (strain(X), xr.DataArray(Y, {"time": TIMES})),
        (strain(X), pd.Series(Y)),
        (strain(X), Y),
        (pd.Series(X, DATES), pd.Series(Y, DATES.tz_convert("Asia/Tokyo"))),
    ],
)
def test_the_same_clock_in_other_spellings(x, y):
    assert mice(x, y) == mice(X, Y)


ROWS = np.array([Y, X, -Y])
FRAME = pd.DataFrame(ROWS.T, columns=list("abc"))


@pytest.mark.parametrize(
    "table",
    [
        FRAME,
        FRAME.T,
        FRAME.set_index(DATES),
        pd.DataFrame(ROWS),
        pd.DataFrame(ROWS.T),
        xr.DataArray(ROWS.T, dims=("time", "channel")),
        xr.DataArray(ROWS.T),
    ],
)
def test_a_labelled_table_is_scored_along_its_samples(table):
    np.testing.assert_array_equal(mice(X, table), mice(X, ROWS), strict=True)
    np.testing.assert_array_equal(tice(table, table), tice(ROWS, ROWS), strict=True)


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(np.eye(9)),
        pd.DataFrame(np.eye(9)[:5], columns=list("abcdefghi")),
        pd.DataFrame(np.eye(9)[:, :5], index=list("abcdefghi")),
    ],
)
def test_a_table_that_has_two_readings_is_refused(table):
    with pytest.raises(ValueError, match="which axis holds the samples"):
        mice(table, table)


def test_the_limit_lies_above_the_documented_size():
    from micpaper.estimator.inputs import check_request

    assert check_request(10**6, 0.6, 15, "mic_e", "numba") == (0.6, 15)


def test_a_score_loads_no_heavy_library():
    program = "import sys, micpaper; micpaper.mice(range(9), range(9)); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"gwpy", "dask", "matplotlib", "xarray"} & set(loaded)


def test_ctrl_c_stops_a_score_that_would_take_minutes():
    program = (
        # A job in a shell's background inherits a SIGINT that is ignored.
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "import numpy, micpaper; x, y = numpy.random.default_rng(0).random((2, 400000))\n"
        "micpaper.mine(x[:9], y[:9]); print(flush=True); micpaper.mine(x, y, alpha=0.65)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        process.stdout.readline()
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
