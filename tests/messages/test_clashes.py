"""Two series never share a signal unseen, and nothing but that is refused."""

import pytest
from opentelemetry.sdk.metrics import export

from siameseduo.messages.readings import ReadingDecoder
from siameseduo.settings.input import InputSettings
from tests.messages.producers import decoded, record
from tests.messages.telemetry import otlp_point, otlp_request, prometheus_sample

T = 1_750_000_000


def probes(turns, **settings):
    """For each (job, seconds after T): its source, or the cause for refusing it."""
    decoder = ReadingDecoder(InputSettings(format="prometheus", **settings))
    for job, second in turns:
        _, message = prometheus_sample("up", {"instance": "shop", "job": job}, 1, T + second)
        readings, refusals = decoder.decode([record(message)])
        yield readings[0].source if readings else refusals[0][1]


@pytest.mark.parametrize("offset", [0, 7])
def test_of_two_jobs_on_one_target_one_is_refused_until_the_source_tells_them_apart(offset):
    turns = [(job, 60 * n + late) for n in range(9) for job, late in (("a", 0), ("b", offset))]
    found = list(probes(turns))
    assert set(found[::2]) == {"shop"}
    assert all("add labels.job to input.source" in each for each in found[5::2])
    assert set(probes(turns, source=["labels.instance", "labels.job"])) == {"shop/a", "shop/b"}


def test_a_label_that_is_left_out_of_names_hides_no_second_series():
    decoder = ReadingDecoder(InputSettings(format="prometheus", exclude_labels=["path"]))
    samples = [prometheus_sample("hits", {"instance": "shop", "path": p}, 1, T)[1] for p in "ab"]
    [_], [(_, cause)] = decoder.decode(list(map(record, samples)))
    assert "two series give 'shop' the signal 'hits'" in cause and "labels.path" in cause


def test_a_job_that_is_renamed_takes_over_also_when_its_past_is_read_again():
    turns = [("old" if n < 5 else "new", 60 * n) for n in range(10)]
    assert set(probes(turns + turns)) == {"shop"}


def test_telegraf_s_interfaces_are_two_sources_and_a_source_that_merges_them_is_told():
    lines = "\n".join(f"net,source=sw,host=gw,ifName=eth{n} octets=5i {T}000000000" for n in (0, 1))
    assert [each.source for each in decoded(lines.encode())] == ["sw,ifName=eth0", "sw,ifName=eth1"]
    decoder = ReadingDecoder(InputSettings(source="tags.source"))
    [_], [(_, cause)] = decoder.decode([record(lines.encode())])
    assert "add tags.ifName to input.source" in cause


def test_a_telegraf_tag_that_comes_and_goes_is_one_series():
    lines = [f"fan,asset=a,state={'xy'[n % 2]} rpm=5 {T + n}000000000" for n in range(9)]
    assert len(decoded("\n".join(lines).encode(), {"source": "tags.asset"})) == 9


def test_the_containers_of_a_pod_have_signals_of_their_own():
    def names(container, **settings):
        resource = {"k8s.pod.name": "api-1", "k8s.container.name": container}
        request = otlp_request(resource, cpu=export.Gauge([otlp_point(T, 0.5)]))
        [reading] = decoded(request.SerializeToString(), {"format": "otlp", **settings})
        return reading.source, *reading.features

    assert names("proxy") == ("api-1", "cpu{k8s.container.name=proxy}")
    assert names("proxy", source="resource.k8s.container.name") == ("proxy", "cpu")


def test_lwm2m_paths_name_signals_and_the_key_names_the_device():
    pack = [{"bn": "/3303/0/", "n": "5700", "v": 21.5}, {"bn": "/3303/1/", "n": "5700", "v": 4}]
    [reading] = decoded(pack, {"format": "senml"}, key=b"fridge-2")
    assert (reading.source, reading.features) == (
        "fridge-2",
        {"3303/0/5700": 21.5, "3303/1/5700": 4},
    )
