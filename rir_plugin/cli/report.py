"""Show what a server's lists have earned: their rates, and the lift over the control group."""

import argparse
import json

from ..io.addresses import Database
from ..io.atomic import check_outputs, write_text
from . import options as shared
from . import process


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("events", metavar="JOURNAL", help="the file or URL that `rir serve --events` was given")
    add("-o", "--output", type=shared.output, metavar="HTML", help="also write a page with charts")
    add("--json", action="store_true", help="print JSON")


def run(options: argparse.Namespace) -> None:
    from ..experiments.earnings import earnings
    from ..experiments.earnings_report import as_page, as_text
    from ..journal.journal import Journal
    from ..journal.outcomes import all_tallies
    from ..recommender.folding import journal_named

    given = options.events if isinstance(options.events, Database) else Database(options.events)
    check_outputs([options.output], [given])
    if (database := journal_named(given, {})) is None:
        raise ValueError(f"{given} is no journal; rir serve --events makes one")
    with Journal(database) as journal:
        earned = earnings(all_tallies(journal))
    text = json.dumps(earned, indent=2) if options.json else as_text(earned)
    if options.output:
        write_text(options.output, as_page(earned))
        process.report(text, options.output)
    else:
        print(text)
