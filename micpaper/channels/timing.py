"""Find which columns of a table tell the time, and read the time of each row from them."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from micpaper.channels import clock
from micpaper.channels.cells import Table
from micpaper.channels.dates import VAGUE_ZONE, text_to_gps
from micpaper.channels.series import Options

# As in "# time in ms" or "Time unit: min", but not "Integration time (ms): 100".
_STATED_UNIT = re.compile(
    r"(?:^|[#%:;,.=] *|\d +)(?:all |the )?(?:time(?:stamp)?s?|(?-i:t))"
    r"(?:[ _]units?[ :=,;\t]+|(?: is| are)?(?: given)? in | ?[(\[])"
    r"([\w/+]+(?: \w+)?)[)\]]?[ \t]*(?:$|[.,;](?![ \t]*[-+\d]))",
    re.I | re.M,
)


def read_times(
    table: Table, numbers: dict[str, int], options: Options
) -> tuple[list[str], np.ndarray | None]:
    """Return the columns that are clocks, and each row's time in GPS seconds if there are any."""
    clocks = _find_clocks(table, numbers, options)
    if options.time_column == "none":
        return list(clocks), None
    parts, times = _add_parts(table, numbers, clocks, options)
    if not parts and clocks:
        times = _read_clocks(table, clocks, options)
    return [*clocks, *parts], times


def _turns(values: np.ndarray) -> tuple[bool, bool]:
    """Tell whether values move at all, and whether they keep to one direction."""
    steps = np.diff(values[:9999])
    up, down = (steps > 0).sum(), (steps < 0).sum()
    return bool(up + down), bool(min(up, down) <= 1 + 0.02 * len(steps))


def _add_parts(
    table: Table, numbers: dict[str, int], clocks: dict[str, int], options: Options
) -> tuple[list[str], np.ndarray | None]:
    """Add up a time that is spread over columns, such as a date and an hour, or s and ns."""
    named = {name: clock.part_of_time(name) for name, i in numbers.items() if i not in table.texts}
    units = {name: unit for name, unit in named.items() if unit}
    parts = sorted(units, key=units.__getitem__, reverse=True)
    whole = {name: number for name, number in clocks.items() if name not in units}
    used, room = [], np.inf
    if not parts or options.time_column not in (None, *whole, parts[0]):
        return [], None
    if whole:
        times = _read_clocks(table, whole, options)
    elif [units[name] for name in parts[:3]] == [*clock.CALENDAR.values()]:
        used, parts = parts[:3], parts[3:]
        year, month, day = (table.column(numbers[name]) for name in used)
        days = pd.DataFrame({"year": year + 2000 * (year < 100), "month": month, "day": day})
        times = clock.dates_to_gps(pd.to_datetime(days, errors="coerce"))
    elif len(parts) > 1 and units[parts[0]] < clock.CALENDAR["month"]:
        head, *parts = parts
        room = units[head]
        times = clock.numbers_to_gps(table.column(numbers[head]), f"{head} time", options.time_unit)
        whole = {head: numbers[head]}
    else:
        return [], None
    for name in parts:
        ticks = np.diff(times[:9999])
        seconds = table.column(numbers[name]) * units[name]
        room = np.abs(ticks[np.abs(ticks) > 0]).min(initial=room)
        fits = np.fmin.reduce(seconds) >= 0 and np.fmax.reduce(seconds) <= room
        if (ticks == 0).any() and fits and _turns(times + seconds)[1]:
            times, room = times + seconds, units[name]
            used += [*whole, name]
    return used, times


def _find_clocks(table: Table, numbers: dict[str, int], options: Options) -> dict[str, int]:
    """Return the columns of dates and those named as times, or else one that looks like a time."""

    def runs(name: str) -> bool:
        return all(_turns(table.top(numbers[name])))

    dated = [name for name, number in numbers.items() if number in table.texts]
    named = [name for name in numbers if clock.is_time_name(name) or (name == "t" and runs(name))]
    found = dated + [name for name in named if name not in dated]
    # Beside a clock, a "time" that does not run, or an "epoch" or "gps" that counts, is a channel.
    counts = [n for n in found if clock.states_scale(n) and table.top(numbers[n])[0] < 1e4]
    found = [n for n in found if n in dated or (runs(n) and n not in counts)] or found
    if options.time_column not in (None, "none"):
        if options.time_column not in numbers:
            listed = ", ".join(map(repr, list(numbers)[:10]))
            raise ValueError(f"--time-column {options.time_column!r} is not among {listed}")
        found.insert(0, options.time_column)
    elif not found:
        first = next(iter(numbers))
        hinted = [name for name in numbers if clock.hints_at_time(_with_unit(table, name, numbers))]
        hinted += [first] * bool(table.top(numbers[first])[0] > 1e8 and first not in hinted)
        found = list(filter(runs, hinted))
        if found and (found != [first] or len(numbers) == 1):
            found = [name for name in found if re.search(r"(?i)time|^t\b", name)]
        if len(found) > 1:
            raise ValueError(f"{found[0]!r} or {found[1]!r} could be the clock: give --time-column")
    return {name: numbers[name] for name in found}


def _with_unit(table: Table, name: str, numbers: dict[str, int]) -> str:
    unit = "".join(table.layout.units[numbers[name] : numbers[name] + 1]).strip("()[]-")
    return f"{name} ({unit})" if unit else name


def _label(table: Table, name: str, clocks: dict[str, int]) -> str:
    """Return a clock's name with its unit, which a note above the table may state."""
    label = _with_unit(table, name, clocks)
    notes = (line for i, line in enumerate(table.layout.preamble) if i != table.layout.header)
    stated = _STATED_UNIT.search("".join(notes))
    is_bare = re.fullmatch(r"(?i)t|(date|time|stamp|elapsed|[ _\d])+", label)
    return f"{label} ({stated[1]})" if stated and is_bare else label


def _read_clocks(table: Table, clocks: dict[str, int], options: Options) -> np.ndarray:
    """Return GPS seconds from the finest clock, dated by another if it only counts from a start."""
    texts = {name: table.texts[i] for name, i in clocks.items() if i in table.texts}
    firsts = {name: next(filter(pd.notna, text)) for name, text in texts.items()}
    days = [name for name in texts if ":" not in firsts[name]]
    hours = [name for name in texts if re.match(r"\d+:", firsts[name])]
    labels = {name: _label(table, name, clocks) for name in clocks}
    names = [name for name in clocks if table.is_filled(clocks[name])]
    if days and hours:
        day, hour = days[0], hours[0]
        texts[day] = texts[hour] = texts[day].str.strip() + " " + texts[hour]
        labels[day] = labels[hour] = f"{labels[day]}, {labels[hour]}"
        names.remove(hour)
    names = [name for name in names if not VAGUE_ZONE.search(labels[name])] or names

    def read(name: str) -> np.ndarray:
        if name in texts:
            return text_to_gps(texts[name], labels[name], options.time_unit)
        if not table.is_filled(clocks[name]):
            raise ValueError(table.fault(clocks[name]) or f"its time column {name!r} is empty")
        return clock.numbers_to_gps(table.column(clocks[name]), labels[name], options.time_unit)

    if options.time_column or len(names) < 2:
        return read(options.time_column or [*names, *clocks][0])
    times = pd.DataFrame({name: read(name) for name in names})
    for one, other in pairwise(sorted(names, key=clocks.__getitem__)):
        is_twin = re.sub(r"[\W\d_]", "", one) == re.sub(r"[\W\d_]", "", other)
        if is_twin and clocks[other] - clocks[one] > 1 and not times[one].equals(times[other]):
            raise ValueError(
                f"the clocks {one!r} and {other!r} differ: put each in a file with its own "
                "channels, or choose one for all with --time-column"
            )
    counts, is_dated = times.nunique(), times.max() > 1e8
    best = max(
        names, key=lambda n: (counts[n], "gps" in n.lower(), clock.states_scale(n), is_dated[n])
    )
    for name in () if clock.states_scale(best) else names:
        ticks = np.diff(np.unique(times[name].dropna()))
        apart = times[name] - times[best]
        if len(ticks) and apart.max() - apart.min() > 2 * np.median(ticks):
            raise ValueError(
                f"the clocks {best!r} and {name!r} drift {apart.max() - apart.min():.6g} s apart: "
                "choose one with --time-column"
            )
    dater = counts[is_dated].idxmax() if is_dated.any() and not is_dated[best] else best
    shift = times[dater] - (times[best] if counts[dater] > 1 or dater == best else 0)
    return times[best].to_numpy() + shift.max()
