"""Turn a column of dates, times of day or durations into GPS seconds."""

import re
import warnings
from datetime import timedelta, timezone

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from micpaper.channels.clock import DATE_FORMAT, dates_to_gps, unwrapped

_DAY = r"\d{1,4}[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/. ]\d{1,4}|[A-Za-z]{3,9} \d\d?,? \d{4}"
_HOUR = r"\d+:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[AaPp][Mm])? ?(?:Z|UTC|GMT)?(?:[-+]\d\d(?::?\d\d)?)?"
_ISO = r"\d{4}-\d\d-\d\d[T ]\d\d(:\d\d[:.\d]*(Z|[-+][:\d]+)?)?|\d{8}([T ]\d\d.*)?"
_OFFSET = r":\d\d[.,\d]* ?([AaPp][Mm] ?)?(Z|UTC|GMT|[-+]\d\d)"
_ONE_DAY = pd.Timestamp("2000-01-01", tz="UTC")  # of times without a date
_ORDERS = {"ymd": "%Y %m %d", "dmy": "%d %m %Y", "mdy": "%m %d %Y"}
_WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? +\w+ +\w+ "
_DURATION = r"\d+ days?,? \d+:|\d[\d.]* ?[a-z]+$|PT?\d"
# These do not say whether the clock follows summer time, and some name several zones.
VAGUE_ZONE = re.compile(r"(?<![A-Za-z])([CEW]ES?T|MES?Z|(A[CEW]|[A-Z])[SD]T|(?i:local))(?![a-z])")
DATE = re.compile(rf"(?:{_DAY})(?![\d.,]\d)|\d+:\d\d|\d{{8}}[T_ ]\d\d:?\d\d|{_WEEKDAY}|\d+ days? ")
DIGITS = re.compile(r"(19[89]|20[0-4])\d(0[1-9]|1[0-2])([0-2]\d|3[01])(([01]\d|2[0-3])([0-5]\d)*)?")


def text_to_gps(text: pd.Series, name: str, option: str | None) -> np.ndarray:
    """Convert dates, times of day or durations, with NaN for those that cannot be read."""
    first = next((cell for cell in text if re.search(r"\d", str(cell))), "")
    form = re.search(DATE_FORMAT, option or "")
    hints = (option or "").replace(form[0] if form else "%", "").split()
    if not form and re.match(_DURATION, first):
        return _elapsed(text)
    if not form and re.fullmatch(_HOUR, first.strip()):
        return _times_of_day(text, first, (option or name).lower())
    zone = _zone(hints, name, first)
    if VAGUE_ZONE.search(first):
        text, first = text.str.replace(VAGUE_ZONE, "", regex=True), VAGUE_ZONE.sub("", first)
    if DIGITS.fullmatch(first.replace("_", "", 1)) and len(first) > 8 and not form:
        text, first = text.str[:8] + "T" + text.str[8:].str.lstrip("_"), first[:8]
    if known := form[0] if form else _whole_format(first):
        dates = pd.to_datetime(text, format=known, utc=True, errors="coerce", cache=False)
    else:
        dates = _spelt_dates(text.fillna("").tolist(), hints)
    if dates.isna().all():
        raise ValueError(
            f"times such as {first!r} are not understood: give their format, as in "
            "--time-unit '%d.%m.%Y %H:%M:%S'"
        )
    if zone and not re.search(_OFFSET, first):
        dates = dates.dt.tz_localize(None).dt.tz_localize(zone, ambiguous="infer")
    return dates_to_gps(dates)


def _whole_format(first: str) -> str | None:
    """Return the format of a date whose own spelling settles the order of its parts."""
    if re.fullmatch(_ISO, first):
        return "ISO8601"
    with warnings.catch_warnings(action="ignore"):
        return guess_datetime_format(first) if re.match(_WEEKDAY, first) else None


def _zone(hints: list[str], name: str, first: str) -> str | timezone | None:
    """Return the zone that the user gives, or else the one in the column's name."""
    given = " ".join(hint for hint in hints if "/" in hint or hint.isupper())
    if offset := re.search(r"(?:UTC|GMT) ?([-+])(\d\d?):?(\d\d)?", given or name):
        sign = int(f"{offset[1]}1")
        return timezone(sign * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    if place := re.search(r"\b(Africa|America|Asia|Australia|Europe|Pacific|US)/\w+", name):
        given = given or place[0]
    has_offset = re.search(_OFFSET, first)
    if not given and not has_offset and (vague := VAGUE_ZONE.search(f"{first} {name}")):
        raise ValueError(
            f"the times of {name!r} are {vague[0]!r}, which may or may not follow summer time: "
            "give the place, as in --time-unit Europe/Rome, or the offset, as in --time-unit UTC+1"
        )
    return given if given not in ("", "GPS") else None


def _matching(pattern: str, text: pd.Series) -> pd.Series:
    text = text.str.lstrip("T,_ ").str.rstrip(", ").str.replace(r"(?<=\d)[T_]$", "", regex=True)
    spelt = text.str.replace(r"(?<=:\d\d),", ".", regex=True)
    spelt = spelt.str.replace("(UTC|GMT)(?=[-+])", "", regex=True)
    return spelt.where(text.str.fullmatch(pattern, na=False))


def _spelt_dates(cells: list[str], hints: list[str]) -> pd.Series:
    """Read days and times of day apart, since each repeats and is slow to parse."""
    cuts = [cell.find(":") - 2 if ":" in cell else len(cell) for cell in cells]
    day, days = pd.factorize(np.array([x[:at] for x, at in zip(cells, cuts, strict=True)], object))
    hour, hours = pd.factorize(
        np.array([x[at:] for x, at in zip(cells, cuts, strict=True)], object)
    )
    days = _matching(_DAY, pd.Series(days))
    midnights = _read_days(days.dropna().unique().tolist() or [""], hints).reindex(days)
    since = _on_one_day(pd.Series(np.where(hours == "", "00:00", hours), dtype=object)) - _ONE_DAY
    return pd.Series(midnights.to_numpy()[day] + since.to_numpy()[hour])


def _on_one_day(hours: pd.Series) -> pd.Series:
    """Read times of day: in ISO's spelling, which is many times faster, or else in any other."""
    day, options = f"{_ONE_DAY:%Y-%m-%d} ", {"utc": True, "errors": "coerce", "cache": False}
    times = pd.to_datetime(day + hours, format="ISO8601", **options).dt.as_unit("ns")
    others = _matching(_HOUR, hours[times.isna()])
    return times.fillna(pd.to_datetime(day + others, format="mixed", **options).dt.as_unit("ns"))


def _read_days(days: list[str], hints: list[str]) -> pd.Series:
    """Return each day's date, if only one order of day, month and year reads them."""
    spaced = pd.Series(days, days).replace({r"\W+": " ", r"(?<=[A-Za-z]{3})\w+": ""}, regex=True)
    year, month = ("%Y" if re.search(r"\d{4}", days[0]) else "%y"), "%m"
    orders = [hint for hint in hints if hint in _ORDERS] or [*_ORDERS]
    if re.search("[A-Za-z]", days[0]):
        month = "%b"
    elif len(orders) > 1 and "." in days[0]:
        orders = ["ymd", "dmy"]
    formats = {key: _ORDERS[key].replace("%Y", year).replace("%m", month) for key in orders}
    table = pd.DataFrame(
        {key: pd.to_datetime(spaced, format=form, errors="coerce") for key, form in formats.items()}
    )
    table = table.loc[:, table.count() == table.count().max()]
    # No log leaps a year from each day to the next.
    leaps = table.diff().abs().min() > pd.Timedelta(days=360)
    table = (table if leaps.all() else table.loc[:, ~leaps]).T.drop_duplicates().T
    if table.shape[1] > 1 and "dmy" in table and re.search("[.A-Za-z]", days[0]):
        return table["dmy"]  # as 13.03.24 and 13-Mar-24 nearly always are
    if table.shape[1] > 1:
        day = table[table.nunique(axis=1) != 1].iloc[0]
        readings = " or ".join(f"{date:%Y-%m-%d} (--time-unit {key})" for key, date in day.items())
        raise ValueError(
            f"the date {day.name!r} could be day first or month first or year first: {readings}"
        )
    return table.iloc[:, 0]


def _times_of_day(text: pd.Series, first: str, hint: str) -> np.ndarray:
    """Read times without a date as on 2000-01-01, and minutes and seconds as elapsed time."""
    is_stopwatch = re.match(r"\s*(\d{3,}|2[4-9]|[3-9]\d):", text.dropna().iloc[-1])
    if re.search("[A-Za-z+-]", first) or (first.count(":") == 2 and not is_stopwatch):
        return unwrapped(dates_to_gps(_on_one_day(text)), 86400)
    text = _matching(_HOUR, text)
    known = text.dropna()
    if (known.str.count(":") == 1).all():
        leading = known.str.partition(":")[0].astype(int)
        if "hh:mm" not in hint and ("mm:ss" in hint or known.str.contains(r"\.").any()):
            return unwrapped(_elapsed("0:" + text), 3600)
        # A stopwatch starts at 0, and a day has no hour 24.
        is_day = (leading.iloc[0] > 0 or (leading.diff() == -23).any()) and leading.max() < 24
        if "hh:mm" not in hint and not is_day:
            raise ValueError(
                f"the time {known.iloc[0]!r} could be hours and minutes, or minutes and seconds: "
                "give --time-unit hh:mm or --time-unit mm:ss"
            )
        text = text + ":00"
    return unwrapped(_elapsed(text), 86400) + dates_to_gps(pd.Series([_ONE_DAY]))


def _elapsed(text: pd.Series) -> np.ndarray:
    return pd.to_timedelta(text, errors="coerce").dt.total_seconds().to_numpy(float, copy=True)
