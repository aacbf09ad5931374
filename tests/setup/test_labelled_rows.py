import pytest

from siameseduo.errors import InputError
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.labelled_rows import labels_from_file
from siameseduo.signals.schema import Schema
from siameseduo.tables import TableOptions

WINDOW = {"size": 2, "summaries": ["max"]}


@pytest.fixture
def labels(tmp_path):
    def labels(text, first=None, options=None, **settings):
        (path := tmp_path / "f.csv").write_text(text)
        model = ModelSettings(**settings)
        schema = first and Schema.for_readings(first, model)
        return labels_from_file(path, TableOptions(**options or {}), "pumps", model, schema)

    return labels


def ids(labels):
    return [label["id"] for label in labels]


def test_a_reading_keeps_its_id_through_edits_and_no_other_has_it(labels):
    first = ids(labels("id,a,b,label\n1,1.5,2,x\n2,1.5,2,x\n3,7,8,y\n"))
    assert len(set(first)) == 3
    assert ids(labels("b,a,label\n8,7,corrected\n9,9,\n")) == first[2:]
    assert not set(first) & set(ids(labels("id,a,b,label\n1,4,4,x\n")))


def test_an_export_is_taught_with_its_ids_times_and_notes(labels):
    text = (
        "id,source,timestamp,labelled_at,labelled_by,pinned,seq,temp,label\n"
        "12,'=p,2024-03-19T14:05:00.000000Z,2024-03-20T00:00:00.000000Z,shift 2,True,3,1.5,x\n"
    )
    assert labels(text, {"temp": 1, "seq": 1}, include=["temp", "seq"]) == [
        {
            "id": "12",
            "model": "pumps",
            "label": "x",
            "features": {"seq": 3, "temp": 1.5},
            "source": "=p",
            "timestamp": "2024-03-19T14:05:00.000000Z",
            "labelled_by": "shift 2",
            "pinned": True,
        }
    ]


def test_pinned_may_be_a_word_or_a_number(labels):
    text = "a,pinned,label\n1.5,Yes,x\n2.5,1.0,x\n3.5,0.0,x\n"
    assert [label["pinned"] for label in labels(text)] == [True, True, False]


def test_a_model_of_lists_takes_a_file_by_position(labels):
    assert labels("1.5,2.5,x\n3.5,4.5,y\n")[0]["features"] == [1.5, 2.5]
    assert labels("b,a,label\n1,2,x\n", [0, 0])[0]["features"] == [1, 2]


def test_readings_are_made_into_windows_and_windows_are_taken_as_they_are(labels):
    text = "source,v,label\np,1,a\nq,9,a\np,2,b\nq,3,c\n"
    found = [(each["features"], each["label"]) for each in labels(text, window=WINDOW)]
    assert found == [({"v:max": 2}, "b"), ({"v:max": 9}, "c")]
    assert labels("v:max,label\n2,b\n", window=WINDOW)[0]["features"] == {"v:max": 2}


@pytest.mark.parametrize(
    ("text", "given", "words"),
    [
        ("a,b\n1.5,2.5\n", {}, "give --label-column"),
        ("a,label\n1,leak\n2,leek\n", {"classes": ["leak"]}, "row 2: .* nearest is 'leak'"),
        ("a,label\n1,x\n", {"first": {"temp": 1}}, "none of the model's features"),
        ("a,label\n1,x\n", {"window": {"seconds": 5}}, "give --time-column"),
        ("n,a,label\n1,1,x\n1,2,x\n", {"options": {"id_column": "n"}}, "different value"),
    ],
)
def test_a_file_that_would_be_refused_sends_nothing(labels, text, given, words):
    with pytest.raises(InputError, match=words):
        labels(text, **given)


def test_a_label_s_time_needs_its_zone(labels):
    text = "time,temp,label\n2024-07-01 12:00,1.5,hot\n"
    with pytest.raises(InputError, match=r"line 2: .* has no time zone; give --timezone"):
        labels(text)
    [label] = labels(text, options={"timezone": "Europe/Oslo"})
    assert label["timestamp"] == "2024-07-01T10:00:00.000000Z"
    assert "timestamp" not in labels("time,temp,label\n0.5,1.5,hot\n")[0]


def test_machines_are_not_merged_for_want_of_a_flag(labels):
    text = "Machine,v,label\np,1,a\nq,9,a\np,2,b\nq,3,c\n"
    found = [(each["source"], each["features"]) for each in labels(text, window=WINDOW)]
    assert found == [("p", {"v:max": 2}), ("q", {"v:max": 9})]
    assert ids(labels(text)) == ids(labels(text, options={"source_column": "none"}))
