"""Show what is read from a file of interactions."""

import argparse
import json

from . import reading


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=reading.FILE_HELP)
    parser.add_argument("--json", action="store_true", help="print JSON")
    reading.add_input_options(parser)


def run(options: argparse.Namespace) -> None:
    found = reading.read(options, options.file, quiet=True).whole
    values = found.matrix.data
    summary = found.summary | {
        "lowest_value": float(values.min()),
        "highest_value": float(values.max()),
        "first_users": found.user_ids[:5].tolist(),
        "first_items": found.item_ids[:5].tolist(),
    }
    if options.json:
        print(json.dumps(summary, indent=2))
        return
    for name, value in summary.items():
        if isinstance(value, dict):
            value = ", ".join(f"{role} = {column!r}" for role, column in value.items())
        elif isinstance(value, list):
            value = ", ".join(map(repr, value))
        elif value and not isinstance(value, str):
            value = f"{value:,}"
        if value:
            print(f"{name.replace('_', ' ') + ':':26}{value}")
