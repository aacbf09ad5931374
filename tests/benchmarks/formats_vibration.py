"""`evaluate` on a generated vibration fault, with windows and without."""

import argparse
import tempfile
from pathlib import Path

from siameseduo.tables import write_csv
from tests.cli.commands import json_of
from tests.model.vibration import WINDOW, vibration

SETTINGS = {
    "single samples": "",
    "windows, the usual summaries": f"[window]\nsize = {WINDOW}",
    "windows, RMS and 8 bands": f'[window]\nsize = {WINDOW}\nsummaries = ["rms"]\nbands = 8',
    "windows, raw": f'[window]\nsize = {WINDOW}\nsummaries = ["raw"]',
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="adaptive")
    method = parser.parse_args().method
    samples, times, labels = vibration(spells=200)
    with tempfile.TemporaryDirectory() as folder:
        data, config = Path(folder, "vibration.csv"), Path(folder, "settings.toml")
        write_csv(data, ["time", "accel", "label"], zip(times, samples[:, 0], labels, strict=True))
        for name, toml in SETTINGS.items():
            config.write_text(toml)
            found = json_of("evaluate", data, "--config", config, "--method", method)
            accuracy, used = found["balanced_accuracy"], found["labels_used"]
            print(f"{name:30} balanced accuracy {accuracy:.2f} with {used:.0f} labels")


if __name__ == "__main__":
    main()
