"""The web server with no broker. It is always on loopback, whatever address its settings name."""

import asyncio
import threading
from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import expect

from siameseduo.console.routes import BODY_BYTES
from siameseduo.errors import InputError
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.model.model import Model
from siameseduo.settings import load_settings
from siameseduo.settings.console import ROLES
from siameseduo.settings.model import ModelSettings
from siameseduo.storage.packing import pack
from siameseduo.worker import web
from siameseduo.worker.health.metrics import NAMED_MODELS, Metrics
from siameseduo.worker.health.probes import Health

TOKEN = "correct-horse-battery-stäple"
PRIVATE = ["/", "/static/main.js", "/openapi.json", "/api/models"]
PROBES = ["/healthz", "/readyz", "/metrics"]
LABEL = {"id": "r1", "label": "hot"}


@pytest.fixture
def serve():
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    def wait(job):
        return asyncio.run_coroutine_threadsafe(job, loop).result()

    def client(address="127.0.0.1:0", health=None, follower=None, **console):
        settings = load_settings(web=address, console=console)
        if follower is None:
            (follower := StateFollower(settings)).caught_up = True
        parts = follower, health or Health(120), Metrics()
        runner, url = wait(web.serve(web.application(settings, None, *parts), "127.0.0.1:0"))
        stack.callback(lambda: wait(runner.cleanup()))
        return stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=60))

    with ExitStack() as stack:
        yield client
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


def statuses(client, paths, **options):
    return {client.get(path, **options).status_code for path in paths}


def test_loopback_needs_no_token_but_only_answers_to_its_own_names(serve):
    client = serve()
    for host in ["localhost:1", "127.0.0.1", "[::1]:6066", "[::1]"]:
        assert statuses(client, PRIVATE + PROBES, headers={"Host": host}) == {200}
    for host in ["other.example", "localhost.other.example", "127.0.0.1.other.example:80", ""]:
        assert statuses(client, PRIVATE + PROBES, headers={"Host": host}) == {403}


@pytest.mark.parametrize("proxy", [{"hosts": ["Plant.example"]}, {"path": "/learn"}])
def test_set_up_for_a_proxy_it_is_off_until_it_can_tell_who_asks(serve, proxy):
    page = proxy.get("path", "") + "/"
    client = serve(**proxy)
    assert "console.user_header" in client.get(page).json()["error"]
    assert statuses(client, PROBES) == {200}
    assert statuses(serve(**proxy, token=TOKEN), [page], auth=("", TOKEN)) == {200}
    assert statuses(serve(**proxy, user_header="X-User"), [page], headers={"X-User": "a"}) == {200}


def test_a_proxy_that_the_settings_do_not_name_gets_no_open_console(serve):
    forwarded = {"X-Forwarded-For": "192.0.2.7"}
    assert statuses(serve(), PRIVATE, headers=forwarded) == {403}
    client = serve(token=TOKEN, hosts=["Plant.example"])
    forwarded["Host"] = "plant.example:8443"
    assert statuses(client, PRIVATE, headers=forwarded, auth=("", TOKEN)) == {200}


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0", "worker.example:0"])
def test_elsewhere_it_is_off_without_a_token(serve, address):
    client = serve(address)
    assert statuses(client, PRIVATE) == {404}
    assert "console.token" in client.post("/api/labels", json=LABEL).json()["error"]
    assert statuses(client, PROBES, headers={"Host": "worker-1:6066"}) == {200}


def test_probes_and_metrics_can_be_served_alone(serve):
    client = serve(enabled=False)
    assert (statuses(client, PRIVATE), statuses(client, PROBES)) == ({404}, {200})


@pytest.mark.parametrize("address", ["0.0.0.0:0", "127.0.0.1:0"])
def test_a_token_is_needed_once_set(serve, address, tmp_path):
    (file := tmp_path / "token").write_text(f"\ufeff{TOKEN}\r\n", "utf-8")
    client = serve(address, token_file=file)
    assert statuses(client, PROBES) == {200}
    assert statuses(client, PRIVATE, auth=("anyone", TOKEN)) == {200}
    assert statuses(client, PRIVATE, headers={"Authorization": f"Bearer {TOKEN}".encode()}) == {200}
    assert statuses(client, PRIVATE, auth=(TOKEN, "")) == {401}
    for wrong in [b"", b"Bearer", b"Bearer " + TOKEN.encode()[:-1], b"Basic !", b"Bearer \xff"]:
        assert statuses(client, PRIVATE, headers={"Authorization": wrong}) == {401}
    assert client.post("/api/labels", json=LABEL).headers["WWW-Authenticate"].startswith("Basic")


def test_another_sites_page_can_link_to_it_and_no_more(serve):
    client = serve(hosts=["plant.example"], token=TOKEN)
    client.auth = "", TOKEN
    for headers in [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "https://plant.example:8443"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ]:
        assert statuses(client, PRIVATE, headers=headers) == {403}
        assert client.post("/api/labels", json=LABEL, headers=headers).status_code == 403
    for origin in [str(client.base_url), "https://plant.example"]:
        assert statuses(client, PRIVATE, headers={"Origin": origin}) == {200}
    page = client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


def test_bodies_are_small_json(serve):
    client = serve()

    def post(body, type="application/json"):
        return client.post("/api/labels", content=body, headers={"Content-Type": type}).status_code

    assert post(b'{"id": "r1", "label": "hot"}') == 404  # gets as far as looking for its model
    assert post(b'{"id": "r1", "label": "hot"}', "text/plain") == 415
    assert post(b" " * (BODY_BYTES + 1)) == post(iter([b" " * BODY_BYTES] * 2)) == 413
    assert {post(body) for body in [b"", b"[]", b"\xff", b"[" * 9999, b'{"id": "\\ud800"}']} == {
        400
    }


def test_a_path_moves_the_console_and_not_the_probes(serve):
    client = serve(path="/plant/learn/", token=TOKEN)
    client.auth = "", TOKEN
    assert statuses(client, PRIVATE) == {404}
    assert statuses(client, ["/plant/learn" + path for path in PRIVATE] + PROBES) == {200}
    assert client.get("/plant/learn", follow_redirects=True).url.path == "/plant/learn/"


def test_probes_tell_a_recovering_worker_from_a_stuck_one(serve):
    client = serve(health=(health := Health(120)))

    def verdicts():
        ready = "siameseduo_ready 1.0" in client.get("/metrics").text
        return client.get("/healthz").status_code, client.get("/readyz").status_code, ready

    health.waiting("joining the consumer group")
    assert verdicts() == (200, 503, False)
    assert client.get("/api/models").json()["unready"] == ["joining the consumer group"]
    health.ready("joining the consumer group")
    assert verdicts() == (200, 200, True)
    health.progress("writing to Kafka", patience=0)
    assert verdicts() == (503, 503, False)


def test_a_worker_that_is_still_reading_the_state_says_so_and_denies_nothing(serve, visit):
    follower = StateFollower(load_settings())
    parts = {part: pack(state) for part, state in Model("m", ModelSettings()).parts().items()}
    follower._assembler.models["half read"] = parts
    client = serve(follower=follower)
    undo = {"model": "not read yet", "undo": "e1", "edit_id": "undo e1"}
    assert client.post("/api/undos", json=undo).status_code == 503
    assert statuses(client, ["/api/problems", "/api/events", "/api/coverage"]) == {503}
    page = visit(str(client.base_url))
    expect(page.get_by_role("main")).to_contain_text("This worker is starting")


def test_a_damaged_model_hides_neither_the_others_nor_the_metrics(serve):
    follower = StateFollower(load_settings())
    sound = {part: pack(state) for part, state in Model("sound", ModelSettings()).parts().items()}
    follower._assembler.models |= {"damaged": dict.fromkeys(sound, b"junk"), "sound": sound}
    follower.caught_up = True
    client = serve(follower=follower)
    assert [each["name"] for each in client.get("/api/models").json()["models"]] == [
        "damaged",
        "sound",
    ]
    assert "is damaged" in client.get("/api/model?model=damaged").json()["error"]
    assert client.get("/api/model?model=sound").json()["version"] == 0
    assert 'siameseduo_model_version{model="sound"} 0' in client.get("/metrics").text


def test_open_events_are_counted_for_models_past_those_that_have_series_of_their_own(serve):
    follower = StateFollower(load_settings())
    parts = {part: pack(state) for part, state in Model("m", ModelSettings()).parts().items()}
    follower._assembler.models |= {f"m{number}": parts for number in range(NAMED_MODELS + 1)}
    follower.caught_up = True
    metrics = serve(follower=follower).get("/metrics").text
    assert 'siameseduo_open_events{model="(other)",type="anomaly"} 0' in metrics


def test_settings_that_cannot_be_right_are_named(monkeypatch):
    for console, cause in [
        ({"token": "secret"}, "at least 16"),
        ({"token": ""}, "at least 16"),
        ({"hosts": ["https://plant.example"]}, "console.hosts"),
        ({"path": "learn"}, "console.path"),
    ]:
        with pytest.raises(InputError, match=cause) as error:
            load_settings(console=console)
        assert "secret" not in str(error.value)
    monkeypatch.setenv("SIAMESEDUO_CONSOLE__TOKEN", "1234567890123456")
    assert load_settings().console.token.get_secret_value() == "1234567890123456"


PEOPLE = {role: {"token": f"the-token-of-one-{role}", "role": role} for role in ROLES}


def writing_routes(client, **options):
    paths = client.get("/openapi.json", **options).json()["paths"]
    return [(method, path) for path in paths for method in paths[path] if method != "get"]


def test_a_viewer_is_refused_on_every_route_that_writes(serve):
    client = serve("0.0.0.0:0", people=PEOPLE, token=TOKEN)
    viewer, labeller, admin = (("any name", PEOPLE[role]["token"]) for role in ROLES)
    routes = writing_routes(client, auth=viewer)
    assert {("post", "/api/labels"), ("post", "/api/mutes")} < set(routes)
    for route in routes:
        found = [
            client.request(*route, json={"no such field": 1}, auth=auth).status_code
            for auth in (None, viewer, labeller, admin, ("", TOKEN))
        ]
        # A 400 is about the body, so that person was let in.
        assert found == [401, 403, 403 if "retirements" in route[1] else 400, 400, 400], route
    assert client.get("/api/me", auth=viewer).json() == {
        "name": "viewer",
        "role": "viewer",
        "signed_in": "token",
    }


def test_a_proxys_user_header_names_the_person(serve):
    people = {"Night": {"role": "labeller"}}
    client = serve("0.0.0.0:0", user_header="X-User", token=TOKEN, people=people)

    def me(*names, auth=("", TOKEN)):
        return client.get("/api/me", headers=[("X-User", name) for name in names], auth=auth)

    assert me("night").json() == {"name": "Night", "role": "labeller", "signed_in": "proxy"}
    assert me("day").json() == {"name": "day", "role": "viewer", "signed_in": "proxy"}
    assert [me().status_code, me("day", "night").status_code] == [403, 403]
    assert me("night", auth=None).status_code == 401
    as_viewer = {"headers": {"X-User": "day"}, "auth": ("", TOKEN)}
    for route in writing_routes(client, **as_viewer):
        assert client.request(*route, json={}, **as_viewer).status_code == 403
    # Anyone can send a header, so with no token the console stays off.
    assert serve("0.0.0.0:0", user_header="X-User").get("/api/me").status_code == 404
