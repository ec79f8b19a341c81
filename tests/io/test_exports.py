"""Logs in the shapes that shops and analytics tools write: nothing is misread or dropped."""

import datetime
import json
import re
import struct
import uuid
import zipfile
import zlib
from pathlib import Path

import inflate64
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rir_plugin import RIR, Recommender, read_events, read_interactions
from rir_plugin.cli import main
from support.logs import pairs

NOON = 1709294400  # of 1 March 2024


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def events(text, name="log.csv", **options):
    Path(name).write_text(text)
    return read_events(name, **options)


def columns(text):
    return events(text).summary["columns"]


@pytest.mark.parametrize("nothing", ["", "NULL", "(not set)"])
@pytest.mark.parametrize("empty", ["Device ID", "user_id", "Customer Email"])
def test_an_empty_column_is_never_the_user(empty, nothing):
    assert columns(f"{empty},Email,sku\n{nothing},a@x,1\n{nothing},b@x,2\n")["user"] == "Email"


def test_a_day_of_guests_keeps_the_fits_column():
    events("customer_id,email,sku\n1,a@x,tea\n2,b@x,jam\n")
    shop = Recommender(RIR(2)).fit("log.csv", False)
    Path("next.csv").write_text("customer_id,email,sku\n,c@x,tea\n")
    assert shop.update("next.csv").user_ids.tolist() == ["1", "2"]


@pytest.mark.parametrize(
    ("names", "rows", "chosen"),
    [
        ("event_date,event_timestamp", f"20240301,{NOON}000000;20240302,{NOON + 86400}000000", 1),
        ("event_date,event_timestamp", f"20240301,{NOON};20240301,{NOON + 50_000}", 1),
        ("date,placed_at", "02/03/2024,2024-03-02 09:00;04/03/2024,2024-03-04 23:00", 1),
        ("date,placed_at", "2024-03-02,2024-03-02 23:10 -0500", 1),
        ("date,packed_at", "2024-03-02,2024-03-02 19:00;2024-03-04,2024-03-05 08:00", 0),
        ("date,updated_at", "2024-03-02,2024-05-02 19:00;2024-03-04,2024-05-02 19:00", 0),
    ],
)
def test_a_date_gives_way_only_to_its_own_times(names, rows, chosen):
    text = f"user,item,{names}\n" + "".join(f"a,b,{row}\n" for row in rows.split(";"))
    assert columns(text)["time"] == names.split(",")[chosen]


@pytest.mark.parametrize(
    ("name", "cells", "is_kind"),
    [
        ("type", "view buy view view", True),
        ("Interaction Type", "like share like like", True),
        ("action_type", "0 2 0 0", True),
        ("transaction_type", "Sale Return Sale Sale", True),
        ("type", "film film series series", False),
        ("product_type", "sale new new sale", False),
        ("payment_type", "card cash cash card", False),
        ("customer_type", "new return return new", False),
    ],
)
def test_a_type_of_few_words_is_the_kind_unless_it_is_of_something_else(name, cells, is_kind):
    rows = map(",".join, zip("abab", "xxyy", cells.split(), strict=True))
    assert ("kind" in columns("\n".join([f"user,item,{name}", *rows]))) == is_kind


def test_inspect_shows_every_role_and_the_kinds(capsys):
    events("USER_ID,ITEM_ID,EVENT_TYPE,EVENT_VALUE\na,1,WATCH,9\nb,2,Watch,2\n")
    assert main(["inspect", "log.csv"]) == 0
    shown = capsys.readouterr().out
    assert "value = 'EVENT_VALUE', time = none, kind = 'EVENT_TYPE'" in shown
    assert "WATCH = 2\n" in shown


def test_an_orders_name_is_its_id_and_a_persons_is_not():
    text = "Name,Email,Lineitem sku\n{},a@x,1\n{},b@x,2\n"
    assert events(text.format("#1001", "#1002")).summary["identities"] == {"order": "Name"}
    assert "identities" not in events(text.format("Ana", "Bo")).summary


def test_a_view_needs_no_quantity_and_does_not_replace_a_rating():
    text = "user_pseudo_id,item_id,event_name,{}\na,x,{},2\na,x,view,\nb,y,{},{}\nc,z,view,\n"
    read = events(text.format("quantity", "purchase", "purchase", 4))
    assert (read.values.tolist(), read.summary["events_without_a_value"]) == ([2, 1, 4, 1], 2)
    assert events(text.format("rating", "rate", "rate", 4)).values.tolist() == [2, 2, 4, 3]
    with pytest.raises(ValueError, match="line 4, column quantity is empty"):
        events(text.format("quantity", "purchase", "purchase", ""))


def test_a_nightly_file_has_its_days_where_the_fit_had_them():
    events("user,item,date\na,x,28/12/2023 09:10\nb,y,29/12/2023 09:10\n")
    Path("next.csv").write_text("user,item,date\na,y,02/01/2024 00:00\n")
    assert main(["fit", "log.csv", "-o", "m"]) == main(["update", "m", "next.csv"]) == 0
    latest = Recommender.load("m").interactions.events.times.max()
    assert pd.Timestamp(latest, unit="s") == pd.Timestamp("2024-01-02")


def test_nested_fields_have_dotted_names_and_a_list_gives_rows():
    records = [
        {"who": {"id": 1}, "tags": [], "events": [{"aid": 7, "ts": NOON, "type": "clicks"}] * 2},
        {"who": {"id": 2}, "tags": ["a"], "events": [{"aid": 8, "ts": NOON, "type": "orders"}]},
        {"who": {"id": 3}, "events": []},
    ]
    with pytest.raises(ValueError, match=r"'who.id'.*'events.aid'"):
        events("\n".join(map(json.dumps, records)), "log.jsonl")
    read = read_events("log.jsonl", user_column="who.id", item_column="events.aid")
    assert read.to_frame().to_numpy().tolist() == [
        *[["1", "7", NOON, "clicks"]] * 2,
        ["2", "8", NOON, "orders"],
    ]
    assert read.summary["skipped_records_with_an_empty_list"] == 1
    assert read.to_interactions().summary["target"] == "orders"
    with pytest.raises(ValueError, match="different lists"):
        read_events("log.jsonl", user_column="tags", item_column="events.aid")


def test_a_field_that_comes_late_is_read():
    lines = ['{"user": 1, "item": 2}'] * 1500 + ['{"user": 1, "item": 2, "event": "refund"}']
    assert events("\n".join(lines), "log.jsonl").kinds[-1] == "refund"


def part(path, user):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"user": [user], "item": ["x"]}), path)


def test_partitions_are_read_behind_links_and_without_a_suffix_but_once():
    part("log/day=1/000000_0", "a")
    part("elsewhere/0.parquet", "b")
    Path("log/day=2").symlink_to("../elsewhere")
    Path("log/latest").symlink_to("day=1")
    Path("log/day=1/up").symlink_to("..")
    Path("log/notes.txt").write_text("no table")
    read = read_events("log", kind_column="day")
    assert read.to_frame().to_numpy().tolist() == [["a", "x", "1"], ["b", "x", "2"]]
    assert read.summary["skipped_files_that_are_not_parquet"] == 1
    shop = Recommender(RIR(2)).fit("log", False)
    part("elsewhere/1.parquet", "c")
    assert "c" in shop.update("log").user_ids


@pytest.mark.parametrize("given", ["table", "table/data", "table/data/day=1", "."])
@pytest.mark.parametrize(
    ("mark", "name"),
    [
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("_delta_log/0.json", "Delta"),
        ("snapshot/snapshot-1", "Paimon"),
    ],
)
def test_a_table_that_keeps_deleted_files_is_refused(mark, name, given):
    part("table/data/day=1/0.parquet", "a")
    Path("table", mark).parent.mkdir()
    Path("table", mark).write_text("{}")
    with pytest.raises(ValueError, match=f"{name} table"):
        read_events(given)


def test_ids_in_a_range_index_are_read():
    Path("log").mkdir()
    for name, ids in (("0", pd.RangeIndex(5, 7)), ("1", pd.Index([9, 1]))):
        pd.DataFrame({"item": ["x", "y"]}, ids.rename("user")).to_parquet(f"log/{name}.parquet")
    for source in ("log/0.parquet", pq.read_table("log/0.parquet")):
        assert set(pairs(read_interactions(source))) == {("5", "x"), ("6", "y")}
    assert read_events("log").to_frame()["user"].tolist() == ["5", "6", "9", "1"]


def test_a_far_int96_date_does_not_wrap_round():
    end = datetime.datetime(9999, 12, 31, tzinfo=datetime.timezone.utc)
    Path("log").mkdir()
    table = pa.table({"user": ["a"], "item": ["x"], "time": [end]})
    pq.write_table(table, "log/0.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read_events("log").times == read_events("log/0.parquet").times == [end.timestamp()]


def test_a_uuid_that_is_valid_text_by_chance_stays_a_uuid():
    ids = [uuid.UUID(int=1), uuid.UUID(bytes=b"0123456789abcdef")]
    raw = pa.array([key.bytes for key in ids], pa.binary(16))
    typed = pa.ExtensionArray.from_storage(pa.uuid(), raw[1:])
    for column, wanted in ((raw, ids), (typed, ids[1:])):
        read = read_events(pa.table({"user": column, "item": ["x"] * len(column)}))
        assert read.user_ids.tolist() == [str(key) for key in wanted]


@pytest.mark.parametrize(
    ("row", "item"),
    [
        (r'a,"12\" pan"', '12" pan'),
        (r'a,"pan, 12\""', 'pan, 12"'),
        (r'a,"\"x\",y \\"', '"x",y \\'),
        (r'a,"C:\"', "C:\\"),
    ],
)
def test_sparks_escapes_are_read_and_a_plain_backslash_stays(row, item):
    assert events(f"user,item\n{row}\nb,c\\d\n").to_frame()["item"].tolist() == [item, "c\\d"]


def test_cet_has_its_summer_time():
    july = pd.Timestamp("2024-07-01 10:00", tz="UTC").timestamp()
    assert events("user,item,time\na,x,2024-07-01 12:00\n", time_zone="CET").times == [july]
    assert events("user,item,time\na,x,2024-07-01 12:00 CET\n").times == [july]
    twice = events("user,item,time\na,x,2024-10-27 02:30 CEST\na,x,2024-10-27 02:30 CET\n").times
    assert twice[1] - twice[0] == 3600


@pytest.mark.parametrize(
    ("line", "user", "item"),
    [
        ("fe80::{}:1,tea", "fe80::0:1", "tea"),
        ("a::{};b::c", "a::0", "b::c"),
        ("{}::7::4,5", "0", "7"),
    ],
)
def test_two_colons_inside_ids_are_no_separator(line, user, item):
    read = events("".join(line.format(n) + "\n" for n in range(4)), "log.dat")
    assert (read.user_ids[0], read.item_ids[0]) == (user, item)


def workbook(rows, change=str):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("plain.xlsx")
    with zipfile.ZipFile("plain.xlsx") as plain, zipfile.ZipFile("log.xlsx", "w") as changed:
        for name in plain.namelist():
            changed.writestr(name, change(plain.read(name).decode()))
    return read_events("log.xlsx")


def strict(part):
    usual = r"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006/"
    return re.sub(usual, r"purl.oclc.org/ooxml/\1/", part)


@pytest.mark.parametrize("change", [strict, lambda xml: xml.replace("</fills>", "<fill/></fills>")])
def test_a_strict_workbook_and_an_empty_fill_are_read(change):
    read = workbook([["user", "item", "time"], ["a", 7, datetime.datetime(2024, 3, 1, 12)]], change)
    assert read.to_frame().to_numpy().tolist() == [["a", "7", NOON]]


def test_a_formula_with_no_value_is_refused_where_it_is_read():
    def storing(value):
        return lambda part: re.sub("<v ?/>|<v></v>", f"<v>{value}</v>", part)

    rows = [["user", "item", "note"], ["a", "x", "=1+1"], ["=1+2", "x", ""]]
    assert len(workbook(rows[:2])) == 1
    assert workbook(rows, storing(3)).user_ids.tolist() == ["3", "a"]
    for change in (str, storing(0)):
        with pytest.raises(ValueError, match="line 3, column user has a formula with no stored"):
            workbook(rows, change)


def test_a_zip_that_is_packed_with_deflate64_is_read():
    text, deflater = b"user,item\n" + b"a,x\n" * 5000, inflate64.Deflater()
    with zipfile.ZipFile("log.zip", "w") as archive:
        archive.writestr("log.csv", deflater.deflate(text) + deflater.flush())
    packed = bytearray(Path("log.zip").read_bytes())
    for method in (8, packed.rindex(b"PK\1\2") + 10):  # in the member's header, and the directory's
        struct.pack_into("<H", packed, method, 9)
        struct.pack_into("<I", packed, method + 6, zlib.crc32(text))
        struct.pack_into("<I", packed, method + 14, len(text))
    Path("log.zip").write_bytes(packed)
    assert len(read_events("log.zip")) == 5000


@pytest.mark.parametrize(
    ("text", "role", "chosen"),
    [
        ("user,item,price_type\na,x,sale\na,y,regular\nb,x,regular\nb,y,sale", "kind", None),
        ("user,item,order_date,updated_at\na,x,2024-03-02,2024-03-02 23:00", "time", "order_date"),
        ("user,item,order_date,paid_at\na,x,2024-03-02,2024-03-02 11:00", "time", "order_date"),
        ("Email,sku,Device ID\na@x,1,7\nb@x,2,\nc@x,2,", "user", "Email"),
        ("user,item,product.rating\na,x,4.5", "value", None),
        (
            "user,item_id,product_id\n" + "".join(f"a,{n},{n % 9}\n" for n in range(60)),
            "item",
            "product_id",
        ),
        ("user,app_id,sku\n" + "".join(f"a,5,{n % 9}\n" for n in range(60)), "item", "sku"),
    ],
    ids=lambda part: str(part)[:30],
)
def test_a_column_that_only_looks_right_gets_no_role(text, role, chosen):
    assert columns(text).get(role) == chosen


def test_an_unrelated_list_gives_no_rows():
    order = {"user": 1, "item": 2, "placed_at": NOON, "refunds": []}
    refunded = order | {"refunds": [{"created_at": NOON + 5, "type": "sale", "order_id": 7}] * 2}
    read = events("\n".join(map(json.dumps, [order, order, refunded])), "log.jsonl")
    assert (read.times.tolist(), read.kinds) == ([NOON] * 3, None)


def test_clicks_whose_value_is_always_zero_count():
    text = "user,item,event_type,event_value\na,x,click,0\na,y,buy,9\nb,x,click,0\nb,y,buy,\n"
    assert events(text).values.tolist() == [1, 9, 1, 1]
