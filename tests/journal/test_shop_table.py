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


def test_keys_that_are_used_again_while_nothing_follows(database, journal):
    insert(database, "old", time=1_700_000_000)
    insert(database, "a", "b", "c")
    assert copied(following(database), journal) == [*"abc"]
    execute(database, "DELETE FROM clicks WHERE sku IN ('b', 'c')")
    insert(database, "d", "e", "f")
    assert copied(following(database), journal) == [*"abcdef"]


def test_it_rests_after_a_whole_price_among_others_and_skips_wild_rows(tmp_path, journal):
    made = "CREATE TABLE orders (user, item, time, quantity, price decimal(10, 2))"
    execute(url := f"sqlite:///{tmp_path}/shop.db", made)
    assert copied(table := following(url), journal) == []
    for rows in ["(1, 'x', 40000, 1, 1)", "(1, 'x', 4e9, 1, 1)", "(1, 'x', 1.71e9, 1e300, 1)"]:
        execute(url, f"INSERT INTO orders VALUES {rows}")
        assert copied(table, journal) == []
    execute(url, "INSERT INTO orders VALUES (1, 'a', 1.71e9, 1, 2.55), (1, 'b', 1.71e9, 1, 3.00)")
    assert copied(table, journal) == ["a", "b"] and table.skipped == 3
    head = journal.head()
    assert not table.copy_new_rows(journal) and journal.head() == head


def test_a_table_with_no_times_is_refused(database, journal):
    store(database, "likes", pd.DataFrame({"user": [1], "item": [2]}), key=True)
    with pytest.raises(ValueError, match="its rows have no time"):
        following(database).copy_new_rows(journal)
