"""Name the series in a file's groups."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

from micpaper.channels.series import Contents, Piece, Span

DETECTOR = re.compile(r"H[12]|[LVKG]1")


def by_channel(found: dict[str, tuple[str, Piece]], span_of: Callable[[str], Span]) -> Contents:
    """Name series by their paths, but join those of one name whose groups follow in time."""
    names, namesakes = {}, defaultdict(list)
    for key, (name, _) in found.items():
        group = key.rpartition("/")[0]
        names[key] = re.sub(r"[^/]*\d{9}[^/]*/", "", key)  # a group named by its GPS time
        namesakes[name, *DETECTOR.findall(group)].append(key)
    for (name, *detector), keys in namesakes.items():
        spans = sorted(map(span_of, keys)) if len(keys) > 1 else []
        if spans and all(one[1] < other[0] for one, other in pairwise(spans)):
            names |= dict.fromkeys(keys, name if ":" in name else "/".join([*detector, name]))
    contents = defaultdict(list)
    for key, name in names.items():
        contents[name].append(found[key][1])
    return dict(contents)
