"""Figures from Malialis, Filippou, Panayiotou and Polycarpou, Neurocomputing 637 (2025)."""

from siameseduo.learning.registry import PAPER_METHODS

# A mean, and its deviation if we have it.
Figure = tuple[float, float | None]
Figures = dict[tuple[str, str], Figure]
TABLE_7_AT = 10_000


def _table(rows: dict[str, list[float | Figure]]) -> Figures:
    return {
        (data, method): figure if isinstance(figure, tuple) else (figure, None)
        for data, figures in rows.items()
        for method, figure in zip(PAPER_METHODS, figures, strict=True)
    }


TABLE_7 = _table(
    {
        "sea-abrupt": [(0.01, 0.03), (0.00, 0.00), (0.06, 0.11), (0.68, 0.07)],
        "circles-abrupt": [(0.05, 0.11), (0.95, 0.01), (0.90, 0.01), (0.94, 0.01)],
        "blobs-abrupt": [(0.02, 0.06), (0.51, 0.07), (0.16, 0.20), (0.56, 0.06)],
    }
)
TABLE_8 = _table(
    {
        "keystroke": [0.528, 0.883, 0.899, (0.917, 0.003)],
        "digits": [0.000, 0.528, 0.804, (0.873, 0.006)],
        "uwave": [0.428, 0.537, 0.532, (0.555, 0.006)],
        "starlight": [0.289, 0.769, 0.789, (0.781, 0.009)],
        "emg": [0.583, 0.628, 0.587, (0.592, 0.006)],
    }
)
TABLE_9 = _table(
    {
        "keystroke": [0.922, 0.962, 0.976, 0.983],
        "digits": [0.641, 0.968, 0.975, 0.984],
        "uwave": [0.848, 0.870, 0.868, 0.827],
        "starlight": [0.874, 0.919, 0.924, 0.922],
        "emg": [0.842, 0.854, 0.817, 0.783],
    }
)
