"""Logs and item tables from SQLite, PostgreSQL and standard input."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from rir_plugin import RIR, Database, Recommender, read_events
from rir_plugin.cli import main
from support.postgres import PASSWORD, execute, store
from support.shop import shop_export, shop_items, shop_log

pytestmark = pytest.mark.filterwarnings("ignore")


def test_a_table_and_a_query_give_the_frames_events(database):
    store(database, "orders", export := shop_export())
    expected = read_events(export)
    for rows in ({}, {"table": "ORDERS"}, {"query": "SELECT * FROM orders -- all\n;"}):
        events = read_events(database, **rows)
        assert_frame_equal(events.to_frame(), expected.to_frame())
        assert (events.order_ids == expected.order_ids).all()
        assert len(events.guests) == len(expected.guests)


def test_every_command_reads_a_database_and_keeps_no_password(database, rir):
    store(database, "orders", shop_log(events=1500))
    store(database, "products", shop_items())
    printed = ""
    for command in [
        f"fit {database} --table orders --item-table products --factors 8 -o model",
        f"inspect {database} --table orders --json",
        f"evaluate {database} --table orders --model rir",
        f"evaluate model --test={database} --table orders",
        f"tune {database} --table orders --model rir --trials 1 -o tuned.yaml",
        f"benchmark {database} --table orders --models rir --report r.html --json r.json",
        f"recommend model --user u1 --item-features {database} --item-table products --cap brand=1",
        f"update model {database} --item-table products --replace-items",
    ]:
        printed += rir(command) + rir.messages
    assert "skipped known events: 1,500" in printed
    assert Recommender.load("model").item_features["price"].dtype == float
    assert Path("model").stat().st_mode & 0o777 == 0o600
    written = b"".join(Path(n).read_bytes() for n in ("model", "tuned.yaml", "r.html", "r.json"))
    assert PASSWORD not in printed and PASSWORD.encode() not in written
    assert PASSWORD not in str(Recommender.load("model").interactions.origin)


def test_a_table_with_no_times_counts_once_as_it_grows(database):
    store(database, "likes", pd.DataFrame({"user": list("aab"), "item": list("xyx")}))
    shop = Recommender(RIR(2)).fit(database)
    store(database, "likes", pd.DataFrame({"user": list("ab"), "item": list("xy")}))
    assert shop.update(database).update(database).interactions.matrix.toarray().tolist() == [
        [2, 1],
        [1, 1],
    ]


def test_a_name_stays_a_name_and_a_query_only_reads(database, tmp_path):
    store(database, odd := '"a ""b""; DROP TABLE orders; --"', shop_log(events=5))
    store(database, "orders", shop_log(events=9))
    assert len(read_events(database, table=odd[1:-1].replace('""', '"'))) == 5
    with pytest.raises(ValueError, match=r"has no table 'orders WHERE 1=1'.*'orders'"):
        read_events(database, table="orders WHERE 1=1")
    with pytest.raises(ValueError, match="give --table or --query"):
        read_events(database)
    for query in [
        "DELETE FROM orders RETURNING *",
        "SELECT * FROM orders; DELETE FROM orders",
        "SELECT 1) AS a; COMMIT; DELETE FROM orders; SELECT * FROM (SELECT 1",
        "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone",
        f"VACUUM INTO '{tmp_path}/copy'",
        f"ATTACH '{tmp_path}/copy' AS other",
    ]:
        with pytest.raises(ValueError):
            read_events(database, query=query)
    assert execute(database, "SELECT count(*) FROM orders") == [(9,)]
    assert not (tmp_path / "copy").exists()


def test_postgres_types_and_a_function_that_writes(postgres):
    url, who = postgres.new_database(), "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    execute(
        url,
        "CREATE SCHEMA sales; CREATE TYPE act AS ENUM ('view', 'buy')",
        "CREATE TABLE sales.log (user_id uuid, sku numeric(30), event act, quantity numeric(9, 2),"
        " created_at timestamptz, extra jsonb, wait interval, source inet)",
        f"INSERT INTO sales.log VALUES ('{who}', {10**25 + 1}, 'buy', 1.5, '2024-01-01 01:00+01',"
        " '{}', '1 day', '127.0.0.1')",
        "CREATE TABLE products (sku numeric(30), price money, tags varchar[], weight numeric)",
        f"INSERT INTO products VALUES ({10**25 + 1}, 4.5, '{{a,b}}', 0.25)",
        "CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM products; SELECT 1' LANGUAGE sql",
    )
    row = [who, str(10**25 + 1), 1704067200, 1.5, "buy"]
    assert read_events(url, table="sales.log").to_frame().to_numpy().tolist() == [row]
    with pytest.raises(ValueError, match="read-only"):
        read_events(url, query="SELECT wipe() AS user, 1 AS item")
    shop = Recommender(RIR(1)).fit(
        url, table="sales.log", item_features=Database(url, table="public.products")
    )
    _, price, tags, weight = shop.item_features.iloc[0]
    assert (price, tags, weight) == (4.5, "a|b", 0.25)


def test_sqlite_cells_of_mixed_types(tmp_path):
    execute(
        url := f"sqlite:///{tmp_path}/a b?.data",
        "CREATE TABLE log (user, item, plays)",
        f"INSERT INTO log VALUES (7, {2**62 + 1}, 1), ('007', 2.0, '2'), (7.0, 'x', 2.5)",
    )
    rows = [["7", str(2**62 + 1), 1], ["007", "2", 2], ["7", "x", 2.5]]
    assert read_events(url).to_frame().to_numpy().tolist() == rows
    assert main(["inspect", f"{tmp_path}/a b?.data"]) == 0


def test_a_missing_file_is_not_made_and_a_database_is_not_replaced(rir):
    assert "No such file" in rir("inspect sqlite:///none.db", 1) and not Path("none.db").exists()
    store("sqlite:///shop.db", "orders", shop_log(events=9))
    assert "named twice" in rir("fit sqlite:///shop.db -o shop.db", 1)
    assert "it is no database" in rir("inspect plays.csv --table orders", 1)


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://shop:hunter2@127.0.0.1:{port}/postgres",
        "postgresql+psycopg://shop@127.0.0.1:{port}/postgres?password=hunter2",
        "postgresql://shop:a@hunter2@127.0.0.1:{port}/postgres",
        "postgresql://shop:hunter2/x@127.0.0.1:{port}/postgres",
        "postgresql://shop:%zzhunter2@127.0.0.1:{port}/postgres",
        "postgresql://shop@127.0.0.1:{port}/postgres?password=a&hunter2",
        "postgresql://shop:hunter2@127.0.0.1:{port}/postgres?nonsense=1",
        "postgresql:/shop:hunter2@127.0.0.1:{port}/postgres",
        "mysql://shop:hunter2@127.0.0.1:{port}/shop",
        "host=127.0.0.1 port={port} password=hunter2",
    ],
)
def test_no_message_has_a_password(postgres, address, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    address = address.format(port=postgres.port)
    for arguments in (["inspect", address], ["recommend", address, "--all"], ["doctor", address]):
        try:
            status = main(arguments)
        except SystemExit as refusal:
            status = refusal.code
        assert status and "hunter2" not in "".join(capsys.readouterr())
    if "://" in address:
        with pytest.raises((ValueError, OSError)) as error:
            read_events(address)
        assert "hunter2" not in str(error.value)


def test_a_missing_driver_names_the_extra(monkeypatch, rir):
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql", None)
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql.dbapi", None)
    assert "[postgres]" in rir("inspect postgresql://127.0.0.1/shop", 1)


def test_standard_input_and_a_pipe(tmp_path, rir):
    log = shop_log(events=500)
    command = [sys.executable, "-m", "rir_plugin.cli", "fit", "-", "-o", "model", "--model", "rir"]
    subprocess.run([*command, "--format", "parquet"], input=log.to_parquet(), check=True)
    assert Recommender.load("model").user_ids.tolist() == sorted(set(log["user"]))
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[log.to_csv(index=False, sep=";")]).start()
    assert_frame_equal(read_events(pipe).to_frame(), read_events(log).to_frame())
    assert "only once" in rir("fit - --item-features - -o model", 1)
