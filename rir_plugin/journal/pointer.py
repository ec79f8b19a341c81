"""The file beside a model that names its journals, so that forgetting can reach them."""

import contextlib
import json
import os
from pathlib import Path

from ..io.addresses import Database
from ..io.atomic import write_text


def journals_of(model_path: str) -> list[Database]:
    with contextlib.suppress(FileNotFoundError):
        return [*map(Database, json.loads(_beside(model_path).read_text("utf-8")))]
    return []


def address_of(journal: Database) -> str:
    """A form that holds in any folder, and has no password."""
    return str(journal) if journal.path is None else str(journal.path.resolve())


def remember(model_path: str, journal: Database) -> None:
    known = [*map(address_of, journals_of(model_path))]
    if (address := address_of(journal)) not in known:
        write_text(_beside(model_path), json.dumps([*known, address]) + "\n")


def _beside(model_path: str) -> Path:
    return Path(os.path.realpath(model_path) + ".journals")
