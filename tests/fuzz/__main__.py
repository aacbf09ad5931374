"""Fuzz one parser: `./run --group fuzz python -m tests.fuzz TARGET [LIBFUZZER FLAGS]`."""

import logging
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["siameseduo"], exclude=["siameseduo.learning"]):
    import siameseduo.messages.formats.otlp  # noqa: F401
    from tests.fuzz.mutations import mutated
    from tests.fuzz.targets import TARGETS, seeds

WORDS = [
    "null",
    "true",
    "[]",
    "{}",
    "1e308",
    "-1",
    "Bad",
    "off",
    " GiB",
    "NaN",
    "#1",
    "DEATH",
    "9" * 20,
]


def mutate(data, most, seed):
    with suppress(ValueError):
        if seed % 4:
            return mutated(data, seed)[:most]
    return atheris.Mutate(data, most)


def main():
    if sys.argv[1:2] == [] or (name := sys.argv[1]) not in TARGETS:
        sys.exit(f"{__doc__}\nThe targets are {', '.join(TARGETS)}.")
    logging.disable(logging.WARNING)
    warnings.simplefilter("error", RuntimeWarning)
    (corpus := Path(tempfile.mkdtemp()) / "corpus").mkdir()
    for number, seed in enumerate(seeds(name)):
        (corpus / str(number)).write_bytes(seed)
    (words := corpus.parent / "words").write_text("".join(f'"{word}"\n' for word in WORDS))
    flags = [
        f"-dict={words}",
        "-max_total_time=60",
        "-timeout=10",
        "-max_len=8000",
        "-len_control=0",
        *sys.argv[2:],
        str(corpus),
    ]
    atheris.Setup([sys.argv[0], *flags], TARGETS[name], custom_mutator=mutate)
    atheris.Fuzz()


main()
