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

if TYPE_CHECKING:
    from siameseduo.settings import Settings
    from siameseduo.tables import TableOptions


@with_table_flags
@with_settings
def report(
    settings: "Settings",
    table_options: "TableOptions",
    since: Annotated[str, Option(help="A time, or so long ago.")] = "30d",
    ranges: Ranges = None,
    output: Annotated[Path, Option(metavar="OUT.html", help="The page.")] = Path("report.html"),
    model: AnyModel = None,
    as_json: flags.Json = False,
) -> None:
    """Write a page on the events that were raised: what was real, false and missed."""
    from siameseduo.kafka.models.control import Models
    from siameseduo.setup.work_orders import options_for_orders, read_orders, respelt
    from siameseduo.times import parse_moment
    from siameseduo_replay.incidents.period import Period
    from siameseduo_replay.output import check_writable, notices, print_grid, print_json

    start = parse_moment(since, "--since", time.time(), ago=True)
    check_writable(output, ranges)
    layout = options_for_orders(table_options, None, beside_history=False)
    orders = read_orders(ranges, layout) if ranges else None
    with deployment(settings) as (view, _):
        names, models = view.chosen(model), Models(settings)
        kept = [each for name in names for each in view.kept(name).values()]
        watched = {source for name in names for source in view.sources(name)}
        dropped = sum(view.ledger(name).counts.get("events_dropped", 0) for name in names)
        examples = [example for name in names for example in models.examples(name)]
    normal = {"normal", *(str(c) for name in names for c in settings.for_model(name).normal)}
    period = Period(start, kept, examples, watched, dropped)
    if orders is not None:
        period.compare(respelt(orders, watched), normal)
    period.write(output, model or settings.name)
    if as_json:
        print_json(period.summary())
    else:
        print_grid(["", ""], period.rows())
        notices.print(f"wrote {output}")
