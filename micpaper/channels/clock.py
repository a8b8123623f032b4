"""Turn a column of numbers into GPS seconds, by what its name or the user says of it."""

import re
from functools import lru_cache

import erfa
import numpy as np
import pandas as pd

_GPS_EPOCH_IN_UNIX = 315964800
_TAI_MINUS_GPS = 19
# Unmarked seconds are GPS time below these, Unix time above, and could be either between.
_GPS_OR_UNIX = (1.5e9, 1.6e9)
_YEAR_2000_IN_UNIX = 946684800
# Each scale's unit in seconds, and its count at the start of the year 2000.
_SCALES = dict.fromkeys(("unix", "unixtime", "posix", "epoch"), (1, float(_YEAR_2000_IN_UNIX)))
_SCALES |= {"labview": (1, 3029529600), "spreadsheet": (86400, 36526), "excel": (86400, 36526)}
_SCALES |= {"mjd": (86400, 51544), "jd": (86400, 2451544.5), "matlab": (86400, 730486)}
_TIME_WORDS = {"time", "times", "timestamp", "stamp", "date", "datetime", "gps", "gpstime", "utc"}
_TIME_WORDS |= {"elapsed", *_SCALES}
_PLAIN_WORDS = {"t", "in", "of", "since", "from", "start", "local", "rel", "relative", "offset"}
DATE_FORMAT = r"\S*%.*%\S*"  # as for strptime, within an option
_FOR_DATES = DATE_FORMAT + r"|\b[A-Z]\w+/\S+|\b(UTC|GMT|[CEW]ET|ymd|dmy|mdy)\b\S*"
_BRACKETS = r"[(\[].*"
# Parts of a date, and of a time of day, that a table may keep in a column each.
CALENDAR = {"year": 365 * 86400, "month": 31 * 86400, "day": 86400}
_PART_NAMES = {"YY": "year", "YYYY": "year", "MM": "month", "DD": "day", "mm": "min", "ss": "sec"}
# Steps, in seconds, that betray a clock in days when they are read as so many days.
_USUAL_STEPS = np.array([0.01, 0.1, 0.5, 1, 2, 5, 10, 15, 20, 30, 60])


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[A-Za-z][a-z])(?=[A-Z])", " ", name).lower()
    return re.findall(r"[^\W\d_]+", re.sub(r"(milli|micro|nano)[- ](?=sec)", r"\1", spaced))


@lru_cache(maxsize=1024)
def seconds_in(unit: str) -> float | None:
    """Return the length of a unit such as ``msec`` or ``Hours``, or None if it is not one."""
    from astropy import units

    word = re.sub(r"(?<=\w\w)s$", "", re.sub("[µμ]", "u", unit.lower()).replace("hh", "h"))
    word = re.sub(r"(milli|micro|nano)(sec)?$", r"\1second", word)
    known = getattr(units.si, re.sub(r"sec$", "s", word), None)  # gwpy adds to Unit()'s names
    if not isinstance(known, units.UnitBase) or not known.is_equivalent(units.s):
        return None
    # Letters such as "a" for a year, "as", or "ph" for a picohour, far more often mean otherwise.
    is_usual = not isinstance(known, units.PrefixUnit) or known.name.endswith("s")
    return known.to(units.s) if is_usual and 1e-10 < known.to(units.s) < 1e6 else None


def part_of_time(name: str) -> float | None:
    """Return the length of the unit that is a column's whole name, as ``month`` or ``gps_ns``."""
    words = [word for word in _words(_PART_NAMES.get(name, name)) if word not in _TIME_WORDS]
    if len(words) != 1 or len(words[0]) < 2:
        return None
    return CALENDAR.get(words[0]) or seconds_in(words[0])


def is_time_name(name: str) -> bool:
    """Tell whether a name says "time", and nothing else but a unit."""
    words = set(_words(re.sub(_BRACKETS, "", name)))
    return bool(words & _TIME_WORDS) and all(map(seconds_in, words - _TIME_WORDS - {"t", "in"}))


def hints_at_time(name: str) -> bool:
    """Tell whether a name mentions time or its unit, and is not a detector channel's."""
    words = _words(name)
    is_hint = {*words} & {"t", *_TIME_WORDS} or any(map(seconds_in, words))
    return bool(is_hint) and not re.match(r"[A-Z]\d:", name)


def states_scale(name: str) -> bool:
    """Tell whether a name says which clock it counts on."""
    return bool({*_words(name)} & {"gps", "gpstime", "utc", *_SCALES})


def unix_to_gps(seconds: np.ndarray) -> np.ndarray:
    """Convert Unix times, with the leap seconds that ERFA knows."""
    leaps = erfa.leap_seconds.get()
    months = ((leaps["year"] - 1970) * 12 + leaps["month"] - 1).astype("datetime64[M]")
    latest = np.searchsorted(months.astype("datetime64[s]").astype(float)[1:], seconds, "right")
    return seconds + (leaps["tai_utc"] - _TAI_MINUS_GPS - _GPS_EPOCH_IN_UNIX)[latest]


def dates_to_gps(dates: pd.Series) -> np.ndarray:
    """Convert dates, which are in UTC unless they say otherwise."""
    elapsed = pd.to_datetime(dates, utc=True, cache=False) - pd.Timestamp(0, unit="s", tz="UTC")
    return unix_to_gps((elapsed / pd.Timedelta(seconds=1)).to_numpy(float))


def spell_time(gps: float) -> str:
    """Write a time with its date, unless it is so small that it must be an elapsed time."""
    if not 1e8 < gps < 5e9:
        return f"{gps:.10g} s"
    unix = gps + _GPS_EPOCH_IN_UNIX
    unix -= unix_to_gps(np.array(unix)) - gps
    return f"GPS {gps:.15g} ({pd.Timestamp(unix, unit='s'):%Y-%m-%d %H:%M:%S} UTC)"


def numbers_to_gps(numbers: np.ndarray, name: str, option: str | None) -> np.ndarray:
    """Convert a clock of numbers. The name may end in a unit, and ``option`` overrules it."""
    option = re.sub(_FOR_DATES, "", option or "").strip()  # which other files of the set may need
    if digits := re.search(r"\b(hhmmss|hhmm|mmss)\b", (option or name).lower()):
        return _from_digits(numbers, digits[0])
    unit, scale = _unit_of(f"({option})" if option else name)
    if option and not unit:  # "unix" still leaves the unit to the name
        unit = next(filter(None, map(seconds_in, _words(name))), None)
    words, first = _words(f"{name} {option}"), np.nanmin(numbers)
    if not unit and first > 1e11 and (scale == _SCALES["unix"] or "timestamp" in words):
        # Only one of ms, us and ns puts a Unix time in this century.
        unit, scale = 1000.0 ** -round(np.log10(first / 1.5e9) / 3), _SCALES["unix"]
    if scale:
        seconds = numbers * (unit or scale[0]) + (_YEAR_2000_IN_UNIX - scale[0] * scale[1])
        return unix_to_gps(seconds.round(4) if scale[0] > 1 else seconds)
    if not unit and not option and (other := _other_reading(numbers, "date" in words)):
        raise ValueError(
            f"{name!r} holds numbers such as {first:.12g}, which may be seconds or {other[0]}: "
            f"give --time-unit s or --time-unit {other[1]}"
        )
    if unit == 86400 and (days := _count_of_days(first)):
        return numbers_to_gps(numbers, name, days)
    seconds = numbers * unit if unit else numbers
    first *= unit or 1
    if first > 1e10:
        raise ValueError(
            f"{name!r} starts at {first:.3g}, too large for seconds: give --time-unit ms, us or ns"
        )
    # Such a name suggests Unix time, and so brings the doubtful range down to the year 2001.
    doubtful = (1e9, _GPS_OR_UNIX[0]) if {"timestamp", "utc", "date"} & {*words} else _GPS_OR_UNIX
    if {"gps", "gpstime"} & {*words} or "since 1980" in name or first < doubtful[0]:
        return seconds
    if first < doubtful[1]:
        raise ValueError(
            f"{name!r} starts at {spell_time(first)} or, if it is Unix time, on "
            f"{pd.Timestamp(first, unit='s'):%Y-%m-%d}: give --time-unit gps or --time-unit unix"
        )
    return unix_to_gps(seconds)


def _unit_of(name: str) -> tuple[float | None, tuple[int, float] | None]:
    """Return the unit that a name states, in seconds, and the scale that it counts on."""
    since = re.search(r"since (\d{4}[-+\d:TZ. ]*)", name)
    bare = name.replace(since[0], "") if since else name
    words, brackets = _words(bare), "".join(re.findall(_BRACKETS, bare))
    # Words before "time" describe it. Those after it, or in brackets, must be understood.
    after = next((i for i, word in enumerate(words) if word in {"t", *_TIME_WORDS}), len(words))
    units = {seconds_in(word) for word in {*words} - _TIME_WORDS} - {None}
    unknown = {*_words(brackets), *(() if units else words[after:])} - _TIME_WORDS - _PLAIN_WORDS
    unknown -= {*_words("".join(re.findall(r"since [\w ]+", bare)))} if units else set()
    has_more = re.search(r"[(\[].*[\d%#'\u2032\u2033]|\d_?[a-z]", bare)  # as in "1/100 s"
    if not all(map(seconds_in, unknown)) or len(units) > 1 or has_more:
        raise ValueError(
            f"the unit of time in {name!r} is not understood: give --time-unit as one such as "
            "s, ms, min or h, or as gps, unix or spreadsheet"
        )
    scale = next((_SCALES[word] for word in words if word in _SCALES), None)
    if since:
        origin = pd.Timestamp(since[1]).timestamp()
        scale = None if origin == _GPS_EPOCH_IN_UNIX else (1, _YEAR_2000_IN_UNIX - origin)
    return next(iter(units), None), None if "gps" in words else scale


def _count_of_days(value: float) -> str | None:
    """Return the scale of days on which a value falls in the years 2000 to 2040."""
    fits = (key for key, (unit, zero) in _SCALES.items() if unit > 1 and 0 <= value - zero < 15000)
    return next(fits, None)


def _other_reading(numbers: np.ndarray, is_date: bool) -> tuple[str, str] | None:
    """Return what else than seconds some bare numbers may well be, and the option that says so."""
    sample = numbers[:9999][np.isfinite(numbers[:9999])]
    if len(known := np.unique(sample)) < 2:
        return None
    low, steps = known[0], np.diff(known)
    step = np.median(steps)
    if 0 < low - _SCALES["labview"][1] < 2e9:
        return "LabVIEW's count from 1904", "labview"
    # Digits such as 095959, 100000 step more evenly as hours, minutes and seconds.
    forms = {"hhmm": 2400, "mmss": 6000, "hhmmss": 240000}
    forms = {key: end for key, end in forms.items() if low >= 0 and known[-1] < end}
    for form in forms if known[-1] >= 100 and (known % 100 < 60).all() else ():
        if _evenness(_from_digits(sample, form)) > max(_evenness(sample), len(sample) / 2):
            return "a clock's digits", " or ".join(forms)
    days, rate = _count_of_days(low), 1 / steps[steps < 1.5 * step].mean()
    is_round = np.isclose(rate, round(rate), 1e-3) and 2**20 * 5**6 % max(round(rate), 1) == 0
    if days and (is_date or (rate > 1 and not is_round) or (rate < 10 and 43831 < low < 47483)):
        return "a spreadsheet's days" if days == "spreadsheet" else "days", days
    return ("days", "days") if np.isclose(86400 / rate, _USUAL_STEPS, 1e-3).any() else None


def _evenness(times: np.ndarray) -> int:
    return int(np.isclose(np.diff(times), np.median(np.diff(times))).sum())


def _from_digits(numbers: np.ndarray, form: str) -> np.ndarray:
    """Read numbers such as 235959 as hours, minutes and seconds."""
    digits = numbers * 100 if form == "hhmm" else numbers
    seconds = digits // 10000 * 3600 + digits // 100 % 100 * 60 + digits % 100
    return unwrapped(seconds, 3600 if form == "mmss" else 86400)


def unwrapped(seconds: np.ndarray, period: int) -> np.ndarray:
    """Run on past midnight, or past the hour, unless the clock itself counts beyond it."""
    known = np.isfinite(seconds)
    steps = np.diff(seconds[known], prepend=seconds[known][:1])
    direction = 1 if np.median(steps) >= 0 else -1
    wraps = (direction * steps < -0.9 * period) & (np.ptp(seconds[known]) < period)
    seconds[known] += direction * period * np.cumsum(wraps)
    return seconds
