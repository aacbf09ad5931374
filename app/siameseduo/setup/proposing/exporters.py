"""What is known of the usual exporters: their counters, their own metrics, and useful limits."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable
from typing import Any

from siameseduo.messages import roles
from siameseduo.messages.formats import series
from siameseduo.settings.formulas import Formula
from siameseduo.setup.proposing.proposal import Proposal
from siameseduo.setup.proposing.series import SeriesSample

NO_SIGNALS = ("_info", "_created")  # endings, by Prometheus's conventions

# About the scrape, or the inner workings of a runtime. `up` is about the target, so it is watched.
_OF_THE_SCRAPE = (
    *("scrape_*", "promhttp_*", "node_scrape_collector_*", "*_exporter_collector_*"),
    *("*_exporter_scrape*", "go_gc_*", "go_memstats_*", "go_sched_*", "python_gc_*"),
)
# About the process that was scraped. For an application, these are how a leak shows.
_OF_THE_PROCESS = (
    *("go_*", "process_cpu_seconds_total", "process_*_memory_*", "process_*_fds"),
    "process_network_*_bytes_total",
)
# A source with any of these is an exporter: a process that reports on something else.
_OF_AN_EXPORTER = (
    *("*_exporter_*", "node_cpu_*", "node_load*", "node_memory_*", "node_filesystem_*"),
    *("node_scrape_*", "windows_*", "probe_success", "snmp_scrape_*", "cadvisor_*", "kube_*"),
    *("mysql_up", "pg_up", "redis_up", "nginx_up"),
)
# node_exporter passes these counters of the kernel on with no type, and no `_total`.
_UNTYPED_COUNTERS = ("node_vmstat_pg*", "node_vmstat_pswp*", "node_vmstat_oom_*", "node_netstat_*")
_UNTYPED_GAUGES = ("*_CurrEstab", "*_Forwarding", "*_DefaultTTL", "*_MaxConn", "*_Tcp_Rto*")

# For node_exporter. The file systems that are left out are read-only images, and always full.
_DISKS = "{fstype!=squashfs, fstype!=iso9660, fstype!=erofs}"
_USED = "100 * (1 - node_{} / node_{})".format
_DERIVED = {
    "disk_used_percent": _USED(f"filesystem_avail_bytes{_DISKS}", "filesystem_size_bytes"),
    "inodes_used_percent": _USED(f"filesystem_files_free{_DISKS}", "filesystem_files"),
    "memory_used_percent": _USED("memory_MemAvailable_bytes", "memory_MemTotal_bytes"),
    "cpu_busy_percent": "100 * (1 - avg(rate(node_cpu_seconds_total{mode=idle})))",
}
_FULLNESS = ["disk_used_percent", "inodes_used_percent"]
_RULES: list[dict[str, Any]] = [
    {"signals": _FULLNESS, "above": 90, "hold": "5m"},
    {"signals": _FULLNESS, "above": 97, "hold": "5m", "severity": "critical"},
    {"signals": ["memory_used_percent"], "above": 95, "hold": "15m"},
    {"signals": ["up"], "below": 1, "hold": "5m", "severity": "critical"},
    {"signals": list(_DERIVED), "direction": "up"},
]


def is_counter_by_convention(metric: str, metrics: Container[str]) -> bool:
    """Whether Prometheus's naming makes it a counter. A lone `_count` may be a number of things.

    >>> metrics = ["wait_sum", "wait_count", "thread_count", "node_vmstat_oom_kill"]
    >>> [is_counter_by_convention(metric, metrics) for metric in metrics]
    [True, True, False, True]
    """
    stem, _, ending = metric.rpartition("_")
    if ending in ("count", "sum") and f"{stem}_count" in metrics and f"{stem}_sum" in metrics:
        return True
    is_untyped = roles.matches(metric, _UNTYPED_COUNTERS)
    return ending == "total" or (is_untyped and not roles.matches(metric, _UNTYPED_GAUGES))


def is_telegrafs_own(proposal: Proposal, model: str) -> bool:
    """Whether a model holds one of the measurements that Telegraf makes of itself."""
    is_telegraf = proposal.input_settings().format in ("influx", "telegraf-json")
    return is_telegraf and model.startswith("internal_")


def own_metrics(proposal: Proposal, sample: SeriesSample) -> tuple[list[str], dict[str, list[str]]]:
    """Patterns for what exporters say of themselves: for every model, and more for some models.

    A process's metrics are left out only where no application's could be among them.
    """
    every = _metrics(sample.signals)
    has_conventions = any(name.startswith(("promhttp_", "go_gc_", "node_")) for name in every)
    if not (has_conventions or proposal.input_settings().format in series.FORMATS):
        return [], {}
    are_exporters: dict[str, list[bool]] = defaultdict(list)  # by model, for each process
    for (model, _), signals in sample.sources.items():
        if _fitting(_OF_THE_PROCESS, metrics := _metrics(signals)):
            are_exporters[model].append(bool(_fitting(_OF_AN_EXPORTER, metrics)))
    of_scrape, of_process = _fitting(_OF_THE_SCRAPE, every), _fitting(_OF_THE_PROCESS, every)
    if all(map(all, are_exporters.values())):
        return [*(each for each in of_scrape if not each.startswith("go_")), *of_process], {}
    return of_scrape, {model: of_process for model, own in are_exporters.items() if all(own)}


def choose_limits(proposal: Proposal, sample: SeriesSample) -> None:
    """Propose the usual derived signals and limits, for those of their metrics that are there."""
    metrics = _metrics(sample.signals)
    derived = {
        name: text
        for name, text in _DERIVED.items()
        if all(operand.selector.metric in metrics for operand in Formula(text).operands)
    }
    if derived:
        proposal.choose("derived", derived, "")
    known = {*proposal.model_settings("default").derived}
    known |= metrics & {"up"} if proposal.input_settings().format in series.FORMATS else set()
    rules = [rule | {"signals": [s for s in rule["signals"] if s in known]} for rule in _RULES]
    if rules := [rule for rule in rules if rule["signals"]]:
        proposal.choose("rules", rules, "")


def _metrics(signals: Iterable[str]) -> set[str]:
    return {name.partition("{")[0] for name in signals}


def _fitting(patterns: Iterable[str], metrics: Collection[str]) -> list[str]:
    return [each for each in patterns if any(roles.matches(name, [each]) for name in metrics)]
