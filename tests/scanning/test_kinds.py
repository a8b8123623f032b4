"""Power and false alarms, on simulated kinds and on real recordings."""

import numpy as np
import pytest

from micpaper import read_channels, results
from micpaper.channels.series import Channel
from micpaper.experiments.calibration import weakest_found
from micpaper.experiments.scan_example import sea_floor
from micpaper.experiments.scan_kinds import COUPLED, UNCOUPLED, Strain, memory
from micpaper.scanning.columns import p_values_of
from micpaper.scanning.fills import fills
from micpaper.simulation.backgrounds import embedded_recording
from micpaper.simulation.signals import generator


@pytest.fixture(scope="module")
def strain():
    return Strain.of(embedded_recording())


def p_of(pairs):
    return np.array([p_values_of(*pair)["p_value"] for pair in pairs])


@pytest.mark.parametrize("kind", COUPLED)
def test_each_coupled_kind_is_found(kind, strain):
    rng = generator("test", kind)
    assert np.median(p_of(COUPLED[kind](rng, strain) for _ in range(5))) <= 0.0005


@pytest.mark.parametrize("kind", UNCOUPLED)
def test_each_uncoupled_kind_is_quiet(kind, strain):
    rng = generator("test", kind)
    p = p_of(UNCOUPLED[kind](rng, strain) for _ in range(30))
    assert (p <= 0.05).sum() <= 5
    assert p.min() > 1e-4


def test_mains_that_wanders_for_minutes_is_quiet_in_its_faint_harmonics():
    rng, size, pairs = generator("mains"), 256 * 1024, []
    for _ in range(4):
        turns = np.cumsum(50 + 0.03 * memory(rng, size, 30 * 1024)) / 1024
        hum = sum(np.sin(2 * np.pi * (k * turns + rng.random())) / k for k in (1, 2, 3, 5))
        pairs.append([Channel(rng.normal(size=size) + loud * hum, 0, 1024) for loud in (0.3, 3)])
    assert p_of(pairs).min() > 0.005


@pytest.mark.parametrize("lost", [0.3, 0.5])
def test_a_month_with_a_daily_cycle_and_many_outages_is_quiet(lost):
    rng, days, pairs = generator("outages"), np.arange(30 * 1440) / 1440, []
    for _ in range(25):
        cycles = 5 * np.sin(2 * np.pi * (days + rng.random((2, 1))))
        target, channel = (cycle + memory(rng, len(days), 30) for cycle in cycles)
        trouble = np.convolve(memory(rng, len(days), 300), np.hanning(121), "same")
        target[trouble > np.quantile(trouble, 1 - lost)] = np.nan
        pairs.append([Channel(target, 0, 1 / 60), Channel(channel, 0, 1 / 60)])
    assert (p_of(pairs) <= 0.05).sum() <= 3


def test_rounding_is_not_taken_for_a_frozen_logger():
    values = 20 + memory(generator("rounded"), 4320, 120).round(2)
    assert not fills(values, 0.5).any()
    values[100:108] = values[100]
    assert np.flatnonzero(fills(values, 0.5)).tolist() == list(range(100, 108))


def test_the_shipped_calibration_has_power_and_few_false_alarms():
    rates = results("calibration")
    ours = rates["share"].sel(test="the scan")
    assert ours.sel(level=0.0005, case=rates["is_coupled"]).min() >= 0.8
    assert ours.sel(level=0.05, case=~rates["is_coupled"]).max() <= 0.07
    scan, coherence = weakest_found(rates).values
    assert scan <= coherence / 2


def test_the_sea_floor_couples_in_the_known_bands_and_not_once_slid(outside_data):
    result = sea_floor(next((outside_data / "seismometer").iterdir()))
    assert set(result["channel"][result["finding"] == "direct coupling"].values) == {
        "BDH",
        "BH1",
        "BH2",
    }
    for name, known in {"BDH": (0.005, 0.08), "BH1": (0.04, 0.08), "BH2": (0.04, 0.08)}.items():
        found = result.sel(channel=name)
        assert found["p_value"] <= 0.001
        assert [found["band_low"], found["band_high"]] == pytest.approx(known, rel=0.5)


def test_the_far_tail_holds_on_real_series_slid_against_each_other(outside_data):
    files, rng = read_channels(outside_data / "seismometer"), generator("slid")
    waves = np.array([files.read(name).values for name in files])
    trends = np.diff(waves, append=0).reshape(len(waves), -1, 60).std(axis=2)
    pairs = []
    for values, size, rate in [(waves, 8000, 1), (trends, 1400, 1 / 60)] * 200:
        slides = rng.uniform(0.1, 0.4) + np.array([0, rng.uniform(0.1, 0.9)])
        slid = (np.roll(rng.choice(values), int(s * values.shape[1]))[:size] for s in slides)
        pairs.append([Channel(one, 0, rate) for one in slid])
    p = p_of(pairs)
    assert (p <= 0.05).mean() <= 0.07
    assert p.min() > 1e-4
