import json
import time
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from openapi_spec_validator import validate

from tests.brokers.deployment import eventually
from tests.console.hosts import events, in_a_fault
from tests.console.pumps import CHANGES, Pumps
from tests.console.site import running_site

SETTINGS = f"""
[models.strict]
classes = {json.dumps(list(CHANGES))}
[models.paper]
method = "siameseduo"
"""


@pytest.fixture(scope="module")
def site(kafka, tmp_path_factory):
    with running_site(kafka, tmp_path_factory.mktemp("site"), toml=SETTINGS) as site:
        yield site


def get(site, path, **fields):
    return site.api.get(path, params=fields).raise_for_status().json()


def test_every_operation_answers_as_described(site):
    described = site.api.get(f"{site.urls[0]}/openapi.json").json()
    validate(described)
    id, entry = next(iter(site.model("default").items()))
    start, *_, end = entry.question["trend"]["timestamps"]
    event = eventually(lambda: get(site, "events", model="default")["events"])[0]["id"]
    faults = [
        {"source": name, "timestamp": at, "features": row}
        for name, at, row in in_a_fault("db") + in_a_fault("db-2")
    ]
    site.deployment.send("readings", [each | {"model": "hosts"} for each in faults], key="db")
    anomaly, other = events(site, "hosts", 2)
    fields = {
        "post_acceptances": {"id": anomaly["id"], "accepted_by": "test"},
        "get_problem": {"id": anomaly["problem"]},
        "post_splits": {"problem": anomaly["problem"], "split": [other["id"]], "edit_id": "split"},
        "post_merges": {"problem": anomaly["problem"], "merge": other["id"]},
        "post_ignores": {"model": "hosts", "source": "db", "signal": "memory"},
        "get_nearest": {"id": id},
        "post_claims": {"opened_by": "test"},
        "delete_claims": {"id": id, "released_by": "test"},
        "post_labels": {"id": id, "label": "healthy"},
        "post_ranges": {"source": "pump-7", "from": start, "to": end, "label": "healthy"},
        "post_pins": {"id": "healthy-0", "pinned": True, "edit_id": "pin"},
        "post_undos": {"undo": "pin", "edit_id": "unpin"},
        "get_source": {"source": "pump-7"},
        "get_signals": {"source": "pump-7"},
        "get_levels": {"model": "hosts", "source": "db", "signal": "memory"},
        "get_chart": {"source": "pump-7"},
        "get_signal_list": {"source": "pump-7"},
        "get_edit": {"edit_id": "pin"},
        "get_event": {"id": event},
        "post_reviews": {"id": event, "verdict": "real"},
        "post_acknowledgements": {"id": event, "acknowledged_by": "test"},
        "post_mutes": {"source": "pump-*", "muted_until": "1h"},
        "post_changes": {"source": "pump-*", "change_until": "1h"},
        "post_retirements": {"source": "pump-7", "retired_by": "test"},
    }
    eventually(lambda: site.api.get("levels", params=fields["get_levels"]).is_success)
    for path, methods in described["paths"].items():
        for method, operation in methods.items():
            given = fields.pop(operation["operationId"], {})
            where = "json" if "requestBody" in operation else "params"
            response = site.api.request(method, site.urls[0] + path, **{where: given})
            assert response.status_code == 200, (method, path, response.text)
            schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
            jsonschema.validate(response.json(), schema | {"components": described["components"]})
    assert not fields
    (listed,) = eventually(lambda: get(site, "ranges")["ranges"])
    assert (listed["from"], listed["to"], listed["label"]) == (start, end, "healthy")


def test_a_crowd_never_shares_a_query_and_a_release_frees_one(site):
    queries = site.model("crowd")
    few = sorted(queries)[:3]

    def claim(who, **fields):
        fields = {"model": "crowd", "opened_by": who, "skip": sorted(queries)[3:]} | fields
        return site.api.post("claims", json=fields).raise_for_status().json()

    with ThreadPoolExecutor(4) as people:
        claims = dict(zip("abcd", people.map(claim, "abcd"), strict=True))
    holders = {got["query"]["id"]: who for who, got in claims.items() if got["query"]}
    (unlucky,) = [who for who, got in claims.items() if not got["query"]]
    assert sorted(holders) == few
    assert claim(unlucky) == {"query": None, "held_by_others": 3, "skipped": len(queries) - 3}
    assert claim(unlucky, id=few[0])["query"] is None
    assert claim(holders[few[0]])["query"]["id"] == few[0]

    release = {"model": "crowd", "id": few[0], "released_by": holders[few[0]]}
    site.api.delete("claims", params=release).raise_for_status()
    assert eventually(lambda: claim(unlucky)["query"])["id"] == few[0]


def test_open_events_and_the_mix_of_classes(site):
    site.model(model := "watched")
    shown = eventually(lambda: (found := get(site, "model", model=model))["events"] and found)
    assert [(e["source"], e["type"]) for e in shown["events"]] == [("pump-7", "fault")]
    assert shown["normal"] == ["healthy"]
    assert sum(sum(minute["predicted"].values()) for minute in shown["mix"]) == shown["readings"]


@pytest.mark.parametrize("model", ["adaptive", "paper"])
def test_a_map_and_doubts_for_each_kind_of_method(site, model):
    site.model(model, questions=0)
    points = get(site, "memory", model=model)["points"]
    assert {point["label"] for point in points} == CHANGES.keys()
    assert max(abs(point[axis]) for point in points for axis in "xy") == 1
    doubts = [each["doubt"] for each in get(site, "labels", model=model)["examples"]]
    assert doubts == sorted(doubts, reverse=True)


def test_the_nearest_example_of_each_class(site):
    id, entry = list(site.model("near").items())[-1]
    twin = Pumps("near").reading("twin", "pump-1", time.time())
    twin["features"] = dict(zip(twin["features"], entry.features.tolist(), strict=True))
    site.deployment.send("labels", [twin | {"label": "cavitation"}])
    site.kept("near", id="twin")
    found = get(site, "nearest", model="near", id=id)["examples"]
    assert sorted(each["label"] for each in found) == sorted(CHANGES)
    assert (found[0]["id"], found[0]["distance"]) == ("twin", 0)


def test_dead_letters_are_counted_by_cause(site):
    site.deployment.send("readings", [b"{", b"{", b"{"], key="one")
    site.deployment.send("labels", [{"id": "x"}])

    def counts():
        return [group["count"] for group in get(site, "traffic")["dead_letters"]]

    eventually(lambda: counts() == [3, 1], pause=0.5)
    assert "not JSON" in get(site, "traffic")["dead_letters"][0]["cause"]
    eventually(lambda: not any(get(site, "traffic")["lag"].values()), pause=0.5)


def test_what_a_worker_would_refuse_is_refused_at_once(site):
    id = next(iter(site.model("strict")))
    span = {"source": "pump-7", "from": "2026-01-02T00:00:00Z", "to": "2026-01-01T00:00:00Z"}
    before = len(site.deployment.records("labels"))
    for path, fields, status, cause in [
        ("labels", {"id": id, "label": "cavitaton"}, 400, "the nearest is 'cavitation'"),
        ("labels", {"id": id, "label": " "}, 400, "label is empty"),
        ("labels", {"id": id}, 400, "label: Field required"),
        ("labels", {"id": id, "label": "x" * 257}, 400, "at most 256"),
        ("labels", {"id": "never", "label": "healthy"}, 404, "no query or example 'never'"),
        ("labels", {"id": id, "label": "healthy", "model": "other"}, 404, "no model 'other'"),
        ("ranges", span | {"label": "healthy"}, 400, "ends before it begins"),
        ("ranges", span | {"label": "healthy", "to": "noon"}, 400, "not an RFC 3339 time"),
    ]:
        response = site.api.post(path, json={"model": "strict"} | fields)
        assert (response.status_code, cause in response.json()["error"]) == (status, True), cause
    assert len(site.deployment.records("labels")) == before
