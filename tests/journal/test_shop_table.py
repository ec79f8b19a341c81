"""Following a shop's own table."""

import pandas as pd
import pytest

from rir_plugin import Database
from rir_plugin.journal.shop_table import ShopTable
from support.journal import new_journal
from support.postgres import connected, execute, store

COLUMNS = ["customer_id", "sku", "created_at", "list_id"]


@pytest.fixture
def journal(tmp_path):
    with new_journal(f"sqlite:///{tmp_path}/live.db") as opened:
        yield opened


def insert(url, *items, time=1_700_000_900):
    store(
        url, "clicks", pd.DataFrame([[7, i, time, "a1"] for i in items], columns=COLUMNS), key=True
    )


def copied(table, journal):
    while table.copy_new_rows(journal):
        pass
    return [entry.item for entry in journal.entries(0, journal.head().position, 10**5)[0]]


def following(url):
    return ShopTable(Database(url), {}, {}, 1_700_000_500)


def test_it_starts_where_the_model_ends_and_goes_on_after_a_restart(database, journal):
    insert(database, "old", time=1_700_000_000)
    insert(database, *(later := [f"i{n}" for n in range(6000)]))
    assert copied(following(database), journal) == later
    insert(database, "a", None, "a", time=1_700_000_100)
    assert copied(table := following(database), journal) == [*later, "a", "a"]
    assert table.skipped == 1
    assert journal.entries(0, journal.head().position, 1)[0][0].list_id == "a1"


def test_a_row_that_commits_after_a_later_one_is_not_missed(postgres, journal):
    insert(url := postgres.new_database(), "a")
    table = following(url)
    assert copied(table, journal) == ["a"]
    with connected(url) as slow:
        slow.execute("BEGIN; INSERT INTO clicks VALUES (7, 'late', 1700000900)")
        insert(url, "b")
        assert copied(table, journal) == ["a", "b"]
        slow.execute("COMMIT")
    assert copied(table, journal) == copied(table, journal) == ["a", "b", "late"]


def test_keys_that_are_used_again(database, journal):
    insert(database, "a", "b", "c")
    assert copied(table := following(database), journal) == [*"abc"]
    execute(database, "DELETE FROM clicks WHERE sku > 'a'")
    insert(database, "d", "e")
    assert copied(table, journal) == [*"abcde"]
    is_sqlite = database.startswith("sqlite")
    execute(database, "DELETE FROM clicks" if is_sqlite else "TRUNCATE clicks RESTART IDENTITY")
    insert(database, "f")
    assert copied(table, journal) == [*"abcdef"]
