"""The resampling experiment (Figs. 8 and 9)."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from micpaper import paper
from micpaper.analysis.intervals import half_width
from micpaper.experiments.resampling import SCHEMES
from micpaper.report.figures import style
from micpaper.report.figures.style import GREY, INK, SERIES, styled
from micpaper.report.figures.tiles import key, panels
from micpaper.report.prose import settings, words
from micpaper.storage.results import parameters_of


def _name_schemes(ax: Axes, panel: xr.Dataset) -> None:
    """Label the x axis with each scheme's kind, rate and setting."""
    chosen = paper.RESAMPLING_SETTINGS[panel["noise"].item()]
    labels = [
        "{}\n{}\n{:g}, {:g}".format(name[:2], rate, *chosen[rate])
        for name in panel["scheme"].values
        for rate in [SCHEMES[name].scored]
    ]
    ax.set_xticks(range(len(labels)), labels, fontsize=8)
    ax.set_xlabel("scheme; N; α, c")


def _title(result: xr.Dataset) -> str:
    return f"{settings(result, ()) or 'MICe'} at noise level {parameters_of(result)['level']:g}"


@styled
def scheme_powers(result: xr.Dataset) -> Figure:
    """Draw Fig. 8's power for each way of matching rates, from the result ``resampling``."""
    figure, drawn = panels(result[["power", "low", "high"]], ["noise", "null"], small=False)
    for ax, panel in drawn:
        panel = panel.transpose("association", "scheme")
        powers, is_rough = panel["power"].values, half_width(panel, "power").values > 0.1
        ax.imshow(powers, cmap="Blues", vmin=0, vmax=1.15, aspect="auto")
        for (row, column), power in np.ndenumerate(powers):
            look = {"color": "white" if power > 0.65 else INK, "fontsize": 8.5}
            text = f"{power:.2f}{'*' if is_rough[row, column] else ''}"
            ax.text(column, row, text, look, ha="center", va="center")
        ax.set_yticks(range(len(powers)), map(words, panel["association"].values))
        _name_schemes(ax, panel)
    return key(figure, f"The power of {_title(result)}")


@styled
def scheme_scores(result: xr.Dataset) -> Figure:
    """Draw Fig. 8's scores of two associations and both nulls, from the result ``resampling``."""
    related = result["mice"].sel(association=["linear", "circle"]).rename(association="data")
    scores = xr.concat([related, result["null_mice"].rename(null="data")], "data")
    spread = scores.quantile([0.025, 0.25, 0.5, 0.75, 0.975], "trial").to_dataset(name="mice")
    figure, drawn = panels(spread, ["noise"], small=False)
    for ax, panel in drawn:
        for index, shade in enumerate((SERIES[0], SERIES[6], INK, GREY)):
            ends = panel["mice"].isel(data=index).transpose("quantile", "scheme")
            places = np.arange(ends.sizes["scheme"]) + 0.18 * (index - 1.5)
            ax.vlines(places, ends[0], ends[4], color=shade, linewidth=0.8)
            ax.vlines(places, ends[1], ends[3], color=shade, linewidth=3)
            ax.plot(places, ends[2], "_", color=shade, markersize=7, label=words(ends["data"]))
        style.logarithmic(ax, "y")
        ax.set_ylabel("score")
        _name_schemes(ax, panel)
    return key(figure, _title(result))


@styled
def downsampling(result: xr.Dataset) -> Figure:
    """Draw Fig. 9, the power at each rate of downsampling, from the result ``resampling``."""
    schemes = [name for name in result["scheme"].values if name.startswith("HD")]
    data = result[["power", "low", "high"]].sel(scheme=schemes)
    figure, drawn = panels(data, ["null", "noise"], height=2.4)
    for ax, panel in drawn:
        for name, shade, marker in style.looks(panel["association"]):
            cells, places = panel.sel(association=name), range(len(schemes))
            style.band(ax, places, cells, "power", shade, marker=marker, label=words(name))
        ax.set(ylabel="power", ylim=(-0.03, 1.05), yticks=(0, 0.5, 1))
        _name_schemes(ax, panel)
    return key(figure, _title(result))
