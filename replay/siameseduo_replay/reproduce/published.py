"""Figures from Malialis, Filippou, Panayiotou and Polycarpou, Neurocomputing 637 (2025)."""

from siameseduo.learning.registry import PAPER_METHODS

# A mean, and its deviation if we have it.
Figure = tuple[float, float | None]
Figures = dict[tuple[str, str], Figure]
TABLE_7_AT = 10_000


def _table(rows: dict[str, list[float]], deviations: dict[str, list[float | None]]) -> Figures:
    return {
        (data, method): (mean, deviation)
        for data, means in rows.items()
        for method, mean, deviation in zip(
            PAPER_METHODS, means, deviations.get(data, [None] * 4), strict=True
        )
    }


TABLE_7 = _table(
    {
        "sea-abrupt": [0.01, 0.00, 0.06, 0.68],
        "circles-abrupt": [0.05, 0.95, 0.90, 0.94],
        "blobs-abrupt": [0.02, 0.51, 0.16, 0.56],
    },
    {
        "sea-abrupt": [0.03, 0.00, 0.11, 0.07],
        "circles-abrupt": [0.11, 0.01, 0.01, 0.01],
        "blobs-abrupt": [0.06, 0.07, 0.20, 0.06],
    },
)
TABLE_8 = _table(
    {
        "keystroke": [0.528, 0.883, 0.899, 0.917],
        "digits": [0.000, 0.528, 0.804, 0.873],
        "uwave": [0.428, 0.537, 0.532, 0.555],
        "starlight": [0.289, 0.769, 0.789, 0.781],
        "emg": [0.583, 0.628, 0.587, 0.592],
    },
    {
        "keystroke": [None, None, None, 0.003],
        "digits": [None, None, None, 0.006],
        "uwave": [None, None, None, 0.006],
        "starlight": [None, None, None, 0.009],
        "emg": [None, None, None, 0.006],
    },
)
TABLE_9 = _table(
    {
        "keystroke": [0.922, 0.962, 0.976, 0.983],
        "digits": [0.641, 0.968, 0.975, 0.984],
        "uwave": [0.848, 0.870, 0.868, 0.827],
        "starlight": [0.874, 0.919, 0.924, 0.922],
        "emg": [0.842, 0.854, 0.817, 0.783],
    },
    {},
)
