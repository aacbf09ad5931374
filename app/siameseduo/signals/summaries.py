"""What a model is told of a window."""

from collections.abc import Callable

import numpy as np

from siameseduo.learning.method import Floats
from siameseduo.settings.model import WindowSettings


def summary_names(window: WindowSettings) -> list[str]:
    names = [name for name in dict.fromkeys(window.summaries) if name != "raw"]
    bands = [f"band{band + 1}" for band in range(window.bands)]
    steps = range(window.size or 0) if "raw" in window.summaries else ()
    return [*names, *bands, *map(str, steps)]


def split_name(name: str) -> tuple[str, str]:
    """A windowed feature's field and summary."""
    field, _, summary = name.rpartition(":")
    return (field, summary) if field else (name, "")


def summarise(values: Floats, times: Floats, window: WindowSettings) -> Floats:
    """From values by (window, field, reading) to (window, field, summary).

    A missing value is passed over; a field with none at all has no summaries.
    """
    with np.errstate(all="ignore"):
        known = ~np.isnan(values)
        count = known.sum(-1)

        def mean_of(each: Floats) -> Floats:
            return np.asarray(np.where(known, each, 0).sum(-1) / count)

        mean = mean_of(values)
        centred = np.where(known, values - mean[..., None], 0)

        def slope() -> Floats:
            steps = np.arange(times.shape[-1], dtype=np.float64)
            clock = steps if window.size else (times - times[:, :1])[:, None]
            clock = clock - mean_of(clock)[..., None]
            return mean_of(clock * centred) / mean_of(clock**2)

        ways: dict[str, Callable[[], Floats]] = {
            "mean": lambda: mean,
            "std": lambda: np.sqrt(mean_of(centred**2)),
            "min": lambda: np.fmin.reduce(values, -1),
            "max": lambda: np.fmax.reduce(values, -1),
            "slope": slope,
            "rms": lambda: np.sqrt(mean_of(values**2)),
        }
        parts = [
            ways[name]()[..., None] for name in dict.fromkeys(window.summaries) if name in ways
        ]
        if window.bands:
            parts.append(_band_energies(centred, window.bands) / count[..., None])
        if "raw" in window.summaries:
            parts.append(values)
        summaries = np.concatenate(parts, -1)
    return np.where(np.isinf(summaries), np.nan, summaries)


def _band_energies(centred: Floats, bands: int) -> Floats:
    """The sum of squares, shared among bands of equal width up to half the sampling rate."""
    length = centred.shape[-1]
    power = 2 * np.abs(np.fft.rfft(centred)) ** 2 / length
    if length % 2 == 0:
        power[..., -1] /= 2  # the highest frequency has no mirror image
    edges = np.arange(bands + 1) * length // (2 * bands)
    return np.diff(np.cumsum(power, -1)[..., edges], axis=-1)
