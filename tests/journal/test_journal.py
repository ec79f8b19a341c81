"""The journal's order, its folding into a model, its pruning, and its kept file."""

import json
import shutil
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from rir_plugin import Database, Recommender, read_events
from rir_plugin.history.forgotten import Forgotten
from rir_plugin.journal import forgetting, pruning
from rir_plugin.journal.journal import Journal
from support.journal import arrival, new_journal
from support.paths import SAVED
from support.postgres import execute, store
from support.shop import shop_log

LOG = shop_log(60, 36, 1500)


@pytest.fixture
def journal(database, rir):
    LOG.to_csv("log.csv", index=False)
    rir("fit log.csv --factors 4 -o model")
    with new_journal(database) as opened:
        yield opened


def events_of(user, path="model"):
    frame = Recommender.load(path).interactions.events.to_frame()
    return sorted(frame[frame["user"] == user]["item"])


def test_a_reader_misses_nothing_that_writers_commit_side_by_side(journal, database):
    def write(name):
        with Journal(Database(database)) as writing:
            for number in range(60):
                writing.append([arrival(name, f"{number}-{n}") for n in range(number % 3 + 1)])

    writers = [threading.Thread(target=write, args=[name]) for name in "abc"]
    read, position = [], 0
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers) or position < journal.head().position:
        entries, position = journal.entries(position, journal.head().position, 7)
        read += [(entry.user_id, entry.item) for entry in entries]
    assert len(read) == len(set(read)) == 360


def test_any_text_comes_back_as_it_went(journal):
    texts = ["007", "1e5", "null", "'; DROP TABLE rir_events; --", '"\\%s?', "é😀\n", "[1]"]
    sent = [
        arrival(text, text, 1.7e9 + 1e-6, kind=text, value=0.1, order_id=text) for text in texts
    ]
    assert journal.append([*sent, sent[0]]) == [True] * len(texts) + [False]
    entries = journal.entries(0, journal.head().position, 99)[0]
    assert [entry[1:] for entry in entries] == [one.entry[1:] for one in sent]


def test_an_event_counts_once_though_an_export_has_it_too(journal, database, rir):
    user, item, moment, kind = LOG.iloc[-1]
    journal.append(
        [arrival(user, item, float(moment), kind=kind), arrival("zoe", "001", value=2.0)]
    )
    rir(f"update model {database}")
    assert "skipped known events: 1" in rir.messages
    assert "unchanged" in rir(f"update model {database}")
    shop = Recommender.load("model").update(database)
    assert len(shop.interactions.events) == len(LOG) + 1
    assert "always count once" in rir(f"update model {database} --again", 1)


def test_pruning_loses_nothing_that_a_later_fit_needs(journal, database, rir):
    journal.append([arrival("zoe", "001", kind="view"), arrival("zoe", "001", kind="view")])
    rir(f"update model {database}")
    assert len(read_events(database)) == 2
    rir(f"update model {database} --keep-days 0")
    assert "pruned events: 2" in rir.messages and not execute(database, "SELECT * FROM rir_events")
    journal.append([arrival("zoe", "002")])
    for _ in range(2):
        assert "taken over from the earlier model: 2" in rir("fit log.csv --factors 4 -o model")
    rir(f"update model {database} --refit")
    assert events_of("zoe") == ["001", "001", "002"]
    rir("fit log.csv --factors 4 -o other")
    rir(f"update other {database}")
    assert "has pruned events that this model never got" in rir.messages


@pytest.mark.parametrize("has_id", [True, False])
def test_a_batch_that_is_sent_again_after_its_pruning_counts_once(journal, database, rir, has_id):
    """A server may die between its commit and its answer, and an update may run meanwhile."""
    start = float(LOG["time"].max())
    for attempt in range(2):
        # An event with no time of its own gets that of its arrival.
        entry = arrival("zoe", "001", start + attempt * has_id, event_id="e1" if has_id else None)
        journal.append([entry._replace(identity="the same")])
        rir(f"update model {database} --keep-days 0 --no-refit")
        assert not execute(database, "SELECT * FROM rir_events")
    assert events_of("zoe") == ["001"]
    execute(database, "UPDATE rir_erased SET time = 0")
    pruning.prune(journal, 0)
    assert not execute(database, "SELECT * FROM rir_erased")


def test_pruning_waits_for_another_host_until_it_is_gone(journal, database, rir):
    shutil.copy("model", "theirs")
    pruning.register(journal, "theirs", 0)
    journal.append([arrival("zoe", "001")])
    rir(f"update model {database} --keep-days 0")
    rir(f"update theirs {database} --keep-days 0")
    assert events_of("zoe", "theirs") == ["001"] and "pruned events: 1" in rir.messages
    journal.append([arrival("zoe", "002")])
    execute(database, "UPDATE rir_readers SET seen = 0")
    rir(f"update model {database} --keep-days 0")
    assert "pruned events: 1" in rir.messages


def test_a_journal_from_a_backup_hands_out_no_position_again(journal, database, rir):
    journal.append([arrival("zoe", "001")])
    rir(f"update model {database}")
    execute(database, "DELETE FROM rir_events", "UPDATE rir_journal SET position = 0")
    journal.append([arrival("zoe", "002")])
    rir(f"update model {database}")
    assert events_of("zoe") == ["001", "002"]


def test_a_newer_format_is_refused(journal, database, rir):
    execute(database, "UPDATE rir_journal SET format = 2")
    assert "upgrade rir-plugin" in rir(f"update model {database}", 1)
    assert "upgrade rir-plugin" in rir(f"report {database}", 1)


def test_a_journal_of_format_1_and_its_model_open_whole(rir):
    """They never change. The model has folded in ann's first event, which is pruned."""
    for name in ("v1-journal.db", "v2-journalled.npz"):
        shutil.copyfile(SAVED / name, name)
    expected = json.loads((SAVED / "v1-journal.json").read_text())
    assert json.loads(rir("report v1-journal.db --json"))["scenarios"] == expected
    rir("update v2-journalled.npz v1-journal.db --keep-days 0")
    assert json.loads(rir("report v1-journal.db --json"))["scenarios"] == expected
    LOG.to_csv("log.csv", index=False)
    rir("fit log.csv --factors 4 -o v2-journalled.npz")
    assert events_of("ann", "v2-journalled.npz") == ["001", "002", "002"]
    assert events_of("u1", "v2-journalled.npz") == []
    assert Path("v2-journalled.npz.journals").exists()


def test_an_erased_event_with_an_id_is_not_taken_again(journal):
    journal.append([first := arrival("ann", "001", event_id="e1")])
    forgetting.mark(journal, Forgotten.from_users(np.array(["ann"]), np.array([time.time()])))
    forgetting.erase(journal)
    later = arrival("ann", "001", time.time() + 1, event_id="e1")
    assert journal.append([later._replace(identity=first.identity), later]) == [False, True]


def test_an_event_that_comes_again_after_pruning_counts_once_in_a_fit(journal, database, rir):
    for _ in range(2):
        journal.append([arrival("zoe", "001", 1.71e9)])
        rir(f"update model {database} --keep-days 0")
    rir("fit log.csv --factors 4 -o model")
    assert events_of("zoe") == ["001"]


def test_a_journal_beside_the_fitted_table_is_read_with_it(journal, database, rir):
    store(database, "orders", LOG[:-1])
    rir(f"fit {database} --factors 4 -o model")
    store(database, "orders", LOG[-1:])
    journal.append([arrival("zoe", "001")])
    rir(f"update model {database}")
    assert len(Recommender.load("model").interactions.events) == len(LOG) + 1
