"""Simulated pumps, whose faults a person can see in the signals."""

import numpy as np

from siameseduo.times import format_time

SIGNALS = ("current_a", "flow_m3h", "pressure_bar", "temperature_c", "vibration_mms")
_LEVELS = np.array([31.0, 118.0, 4.2, 58.0, 2.1])
_NOISE = np.array([0.35, 1.6, 0.05, 0.5, 0.16])
CHANGES = {
    "healthy": np.zeros(5),
    "cavitation": np.array([-1.6, -13.0, -0.45, 0.8, 1.7]),
    "bearing wear": np.array([1.4, -1.0, 0.0, 6.5, 1.5]),
    "blocked inlet": np.array([-3.2, -24.0, -0.3, 2.0, 0.3]),
}


class Pumps:
    def __init__(self, model="pumps", seed=0):
        self._model, self._rng = model, np.random.default_rng(seed)

    def reading(self, id, source, time, condition="healthy", severity=1.0):
        values = self._rng.normal(_LEVELS + severity * CHANGES[condition], _NOISE).round(2)
        about = {"id": id, "model": self._model, "source": source, "timestamp": format_time(time)}
        return about | {"features": dict(zip(SIGNALS, values.tolist(), strict=True))}

    def starters(self, time, each=8):
        return [
            self.reading(f"{condition}-{n}", f"pump-{n % 4 + 1}", time - 3600 * n, condition)
            | {"label": condition, "labelled_by": "commissioning"}
            for condition in CHANGES
            for n in range(each)
        ]
