"""A bearing fault that no single sample shows: the shaft's tone moves, at the same amplitude."""

import numpy as np

RATE, WINDOW = 1000, 64


def vibration(spells, seed=0, spell=4 * WINDOW):
    """Samples of one accelerometer, their times and their labels."""
    rng = np.random.default_rng(seed)
    faulty = np.repeat(np.arange(spells) % 2 == 1, spell)
    hertz = np.where(faulty, 170, 50) * np.repeat(rng.uniform(0.9, 1.1, spells), spell)
    samples = np.sin(np.cumsum(2 * np.pi * hertz / RATE)) + rng.normal(0, 0.5, len(hertz))
    labels = np.where(faulty, "bearing", "normal").tolist()
    return samples[:, None], 1_700_000_000 + np.arange(len(samples)) / RATE, labels
