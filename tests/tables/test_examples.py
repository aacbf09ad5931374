from siameseduo.messages.outputs import KeptExample
from siameseduo.tables import read_table
from siameseduo.tables.examples import write_examples


def test_nested_features_and_ones_named_like_our_columns_read_back(tmp_path):
    features = {"motor": {"rpm": 1200}, "temp": "71.5", "label": 3, "id": 9}
    write_examples(tmp_path / "e.csv", [KeptExample("r1", "m", "leak", features, "p", 1e9, 2e9)])
    table = read_table(tmp_path / "e.csv")
    assert table.names == ["motor.rpm", "temp", "label", "id"]
    assert table.features.tolist() == [[1200, 71.5, 3, 9]]
    assert (table.ids, table.labels, table.times.tolist()) == (["r1"], ["leak"], [1e9])
