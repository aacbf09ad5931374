"""`siameseduo report`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from siameseduo.cli import flags
from siameseduo.cli.gathering import with_settings
from siameseduo.cli.remote import AnyModel, deployment
from siameseduo.cli.table_flags import with_table_flags
from siameseduo.cli.teach import Ranges
from siameseduo_replay.commands.flags import JudgeFlags, with_flag_groups

if TYPE_CHECKING:
    from siameseduo.settings import Settings
    from siameseduo.tables import TableOptions


@with_table_flags
@with_settings
@with_flag_groups
def report(
    settings: "Settings",
    table_options: "TableOptions",
    judge_flags: JudgeFlags,
    since: Annotated[str, Option(help="A time, or so long ago.")] = "30d",
    ranges: Ranges = None,
    output: Annotated[Path, Option(metavar="OUT.html", help="The page.")] = Path("report.html"),
    model: AnyModel = None,
    as_json: flags.Json = False,
) -> None:
    """Write a page on the events that were raised: what was real, false and missed."""
    from siameseduo.kafka.models.control import Models
    from siameseduo.model.labels.ranges import StoredRange
    from siameseduo.setup.work_orders import WorkOrder, options_for_orders, read_orders, respelt
    from siameseduo.times import parse_moment
    from siameseduo_replay.datasets.incidents import Incident
    from siameseduo_replay.reports.period import Period
    from siameseduo_replay.reports.terminal import check_writable, notices, print_grid, print_json

    start, rules = parse_moment(since, "--since", time.time(), ago=True), judge_flags.rules()
    check_writable(output, ranges)
    layout = options_for_orders(table_options, None, beside_history=False)
    orders = read_orders(ranges, layout) if ranges else []
    with deployment(settings) as (view, _):
        names, models = view.chosen(model), Models(settings)
        kept = [each for name in names for each in view.kept(name).values()]
        records = [each for name in names for each in view.sources(name).items()]
        named = [each for name in names for each in view.ranges(name).values()]
        dropped = sum(view.ledger(name).counts.get("events_dropped", 0) for name in names)
        examples = [example for name in names for example in models.examples(name)]
    # An earlier release kept no time of a source's first reading, and a source may be forgotten.
    firsts = [(source, record.first_time or 0.0) for source, record in records]
    firsts += [(each.event.source, each.event.since) for each in kept]
    watched = dict(sorted(firsts, key=lambda first: -first[1]))
    normal = {"normal", *(str(c).casefold() for n in names for c in settings.for_model(n).normal)}
    spans: list[WorkOrder | StoredRange] = [*respelt(orders, watched), *named]
    faults = [
        Incident(span.source, span.start, span.end, label=span.label)
        for span in spans
        if span.label and span.label.casefold() not in normal
    ]
    period = Period(start, kept, examples, dropped)
    if ranges or faults:
        period.compare(faults, watched, rules)
    period.write(output, model or settings.name)
    if as_json:
        print_json(period.summary())
    else:
        print_grid(["", ""], period.rows())
        notices.print(f"wrote {output}")
