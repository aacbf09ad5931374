import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from zipfile import ZipFile

import numpy as np
import pytest

from siameseduo.errors import InputError
from siameseduo.settings.model import ModelSettings
from siameseduo_replay.datasets import papers
from siameseduo_replay.datasets.loader import Preparation, StreamLoader
from siameseduo_replay.player.local import evaluate, learner_for

ARCHIVES = {"uwave": "UWaveGestureLibraryAll", "starlight": "StarLightCurves"}


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """A folder, served on loopback in place of the publishers."""
    (folder := tmp_path / "served").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    for name in ("UCR_URL", "KEYSTROKE_URL"):
        monkeypatch.setattr(papers, name, f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("SIAMESEDUO_OFFLINE")
    yield folder
    server.shutdown()
    server.server_close()


def rows_of(name):
    dataset = papers.DATASETS[name]
    features = np.random.default_rng(0).normal(size=(2 * dataset.classes, dataset.features))
    return features.round(3), [str(row % dataset.classes + 1) for row in range(len(features))]


def ucr_text(features, labels, suffix):
    rows = [(list(map(str, point)), label) for point, label in zip(features, labels, strict=True)]
    if suffix == "tsv":
        return "".join("\t".join([label, *values]) + "\n" for values, label in rows)
    head = f"@problemName P\n@univariate true\n@classLabel true {' '.join(labels)}\n@data\n"
    return head + "".join(f"{','.join(values)}:{label}\n" for values, label in rows)


@pytest.mark.parametrize(("name", "suffix"), [("uwave", "tsv"), ("starlight", "ts")])
def test_an_archive_is_fetched_once_and_its_halves_are_joined(publisher, name, suffix):
    (features, labels), archive = rows_of(name), ARCHIVES[name]
    half = len(labels) // 2
    with ZipFile(publisher / f"{archive}.zip", "w") as file:
        for part, rows in (("TRAIN", slice(half)), ("TEST", slice(half, None))):
            text = ucr_text(features[rows], labels[rows], suffix)
            file.writestr(f"{archive}_{part}.{suffix}", text)
    for _ in range(2):
        stream = papers.load(name)
        assert (stream.features.tolist(), stream.labels) == (features.tolist(), labels)
        shutil.rmtree(publisher, ignore_errors=True)


def test_keystroke_is_fetched_with_the_papers_budget(publisher):
    features, labels = rows_of("keystroke")
    lines = (",".join([*map(str, p), label]) for p, label in zip(features, labels, strict=True))
    (publisher / "keystroke.txt").write_text("\n".join(lines))
    data = StreamLoader("keystroke", Preparation(starters_per_class=1))
    assert data.stream(0, "adaptive").features.tolist() == features[4:].tolist()
    assert data.settings(ModelSettings()).budget == 0.1
    assert data.settings(ModelSettings(budget=0.01)).budget == 0.01


@pytest.mark.parametrize("served", [None, "<html>Please log in</html>"])
def test_a_failed_fetch_says_what_to_do_and_is_not_kept(publisher, tmp_path, served):
    if served:
        (publisher / "StarLightCurves.zip").write_text(served)
    with pytest.raises(papers.AbsentDataError, match=r"download http://127.*--data-dir"):
        papers.load("starlight")
    assert not list(tmp_path.glob("cache/**/*.zip"))


def test_emg_says_where_its_files_go_and_then_reads_them(tmp_path):
    with pytest.raises(papers.AbsentDataError, match=r"login.*DIR/emg/"):
        papers.load("emg", tmp_path)
    (tmp_path / "emg").mkdir()
    for gesture in range(4):
        rows = np.random.default_rng(gesture).integers(-99, 99, (3, 64))
        table = np.column_stack([rows, [gesture] * 3])
        np.savetxt(tmp_path / f"emg/{gesture}.csv", table, "%d", ",")
    assert papers.load("emg", tmp_path).labels == list("000111222333")


def test_a_file_of_another_shape_is_refused(tmp_path):
    (tmp_path / "keystroke.csv").write_text("a,label\n1.5,x\n2.5,y\n")
    with pytest.raises(InputError, match="10 features and 4 classes"):
        papers.load("keystroke", tmp_path)


@pytest.mark.parametrize("name", ARCHIVES)
def test_the_largest_networks_learn_generated_waves(name):
    data = StreamLoader(name, Preparation(starters_per_class=4), rows=papers.stand_in(name, 0))
    settings = data.settings(ModelSettings(method="siameseduo", budget=0.1))
    trace = evaluate(data.stream(0, "siameseduo").head(150), learner_for(settings, 0))
    assert np.mean(trace.predicted[-50:] == trace.truth[-50:]) > 0.8
