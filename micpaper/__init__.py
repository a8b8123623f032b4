"""Reproduce, check and apply a paper on choosing the parameters (alpha, c) of MICe."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from micpaper import minepy as minepy
    from micpaper import plot as plot
    from micpaper.analysis.intervals import aupc as aupc
    from micpaper.channels.rates import match_rates as match_rates
    from micpaper.channels.reading import read_channels as read_channels
    from micpaper.channels.strain import load_strain as load_strain
    from micpaper.estimator.scores import best_grid as best_grid
    from micpaper.estimator.scores import mice as mice
    from micpaper.estimator.scores import mine as mine
    from micpaper.estimator.scores import tice as tice
    from micpaper.experiments.power import power as power
    from micpaper.recommendation import recommend as recommend
    from micpaper.scanning.scan import scan as scan
    from micpaper.storage.results import results as results

__version__ = "0.3.0"

# Each name loads its module on first use, so that a program waits only for the libraries it needs.
_MODULES = {
    "mice": "estimator.scores",
    "tice": "estimator.scores",
    "mine": "estimator.scores",
    "best_grid": "estimator.scores",
    "power": "experiments.power",
    "aupc": "analysis.intervals",
    "results": "storage.results",
    "recommend": "recommendation",
    "load_strain": "channels.strain",
    "read_channels": "channels.reading",
    "match_rates": "channels.rates",
    "scan": "scanning.scan",
}
_PUBLIC_MODULES = ("minepy", "plot")
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name in _PUBLIC_MODULES:
        return import_module(f"micpaper.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module 'micpaper' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"micpaper.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, *_PUBLIC_MODULES]
