import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from siameseduo.checks.classifier.reader import Rows
from siameseduo.messages.readings import Reading
from siameseduo.model.scoring import Scored
from siameseduo.times import FIRST, LAST, format_time
from siameseduo.worker.agents.predictions import encode_predictions


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.text(),
    st.lists(st.text(min_size=1), max_size=4, unique=True),
    st.lists(st.tuples(st.text(), st.floats(FIRST, LAST), st.booleans()), min_size=1, max_size=4),
    st.data(),
)
def test_the_template_says_what_json_would(model, classes, rows, data):
    chance = st.floats(0, 1, width=32)
    chances = np.array([[data.draw(chance) for _ in classes] for _ in rows], np.float32)
    readings = [Reading(name, model, name[::-1], time, []) for name, time, _ in rows]
    labels = [classes[row.argmax()] if classes else None for row in chances]
    novel = [row[2] for row in rows]
    scored = Scored(Rows(readings, chances, []), 7, classes, chances, labels, novel)

    assert [json.loads(value) for value in encode_predictions(model, scored)] == [
        {
            "id": reading.id,
            "model": model,
            "model_version": 7,
            "source": reading.source,
            "timestamp": format_time(reading.time),
            "label": label,
            "probabilities": pytest.approx(dict(zip(classes, row, strict=True)), abs=6e-7),
            "novel": strange,
        }
        for reading, label, row, strange in zip(
            readings, labels, chances.tolist(), novel, strict=True
        )
    ]
