"""Every ordinary way of saving each format gives the same events."""

import csv
import decimal
import json
import uuid
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from pandas.testing import assert_frame_equal

from rir_plugin import read_events, read_interactions
from support.logs import pairs

LOG = pd.DataFrame(
    {
        "user": ["007", "7", "Zoë", "7"],
        "item": ["tea, green", "a:b", 'the "best"', "two\nlines"],
        "quantity": [1.5, 2.0, 3.0, 1200.0],
        "time": pd.to_datetime(["2024-03-02 09:30", "2024-03-13 21:05"] * 2),
    }
)
EXPECTED = LOG.assign(time=[1709371800.0, 1710363900.0] * 2).rename(columns={"quantity": "value"})


def zipped_on_a_mac(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("export/", "")
        archive.writestr("export/log.csv", LOG.to_csv(index=False))
        archive.writestr("__MACOSX/export/._log.csv", "\0\5")


def through_arrow(path):
    with pa.output_stream(str(path)) as stream:
        stream.write(LOG.to_csv(index=False).encode())


def as_spark_does(path):
    path.mkdir()
    for number, part in enumerate((LOG[:1], LOG[:0], LOG[1:])):
        table = pa.Table.from_pandas(part, pa.Schema.from_pandas(LOG, False))
        name = f"part-{number:05}-c000.snappy.parquet"
        pyarrow.parquet.write_table(table, path / name, use_deprecated_int96_timestamps=True)
        (path / f".{name}.crc").write_text("crc")
    (path / "_SUCCESS").touch()


def beside_other_sheets(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["March"], "By": ["Sales"]}).to_excel(book, sheet_name="Notes")
        LOG.to_excel(book, sheet_name="Orders", index=False, startrow=2, startcol=1)
        book.sheets["Orders"]["A1"] = "Orders in March"


WRITERS = {
    **{
        f"log.csv{packing}": lambda path: LOG.to_csv(path, index=False)
        for packing in ("", ".gz", ".bz2", ".xz", ".zip", ".tar", ".tar.gz")
    },
    "LOG.CSV.GZ": lambda path: LOG.to_csv(path, compression="gzip"),
    "log.csv.zst": through_arrow,
    "log.csv.lz4": through_arrow,
    "mac.zip": zipped_on_a_mac,
    "quoted.csv": lambda path: LOG.to_csv(path, quoting=csv.QUOTE_ALL, lineterminator="\r\n"),
    "european.csv": lambda path: LOG.to_csv(path, sep=";", decimal=",", date_format="%d.%m.%Y %R"),
    "bare.csv": lambda path: LOG.to_csv(path, index=False, header=False),
    "bare.tsv": lambda path: LOG.to_csv(path, sep="\t", index=False, header=False),
    "log.jsonl": lambda path: LOG.to_json(path, orient="records", lines=True, date_format="iso"),
    "log.ndjson.gz": lambda path: LOG.to_json(path, orient="records", lines=True),
    "log.json": lambda path: LOG.to_json(path, orient="records", indent=2, force_ascii=False),
    "log.xlsx": LOG.to_excel,
    "sheets.xlsx": beside_other_sheets,
    "log.parquet": LOG.to_parquet,
    "indexed.parquet": LOG.set_index(["user", "item"]).to_parquet,
    "log.parquet.gzip": lambda path: LOG.to_parquet(path, compression="gzip"),
    "spark": as_spark_does,
    "by_user": lambda path: LOG.to_parquet(path, partition_cols=["user"]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_events(tmp_path, name):
    WRITERS[name](tmp_path / name)
    found = read_events(tmp_path / name).to_frame().sort_values("value", ignore_index=True)
    assert_frame_equal(found, EXPECTED, check_like=True, check_dtype=False)


@pytest.mark.parametrize("name", ["log.csv.gz", "log.csv.xz", "mac.zip", "log.xlsx", "log.parquet"])
def test_half_a_file_is_refused_by_name(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises((ValueError, OSError), match=name):
        read_events(path)


@pytest.mark.parametrize(
    "column",
    [
        *(pa.array([17850, 3], kind) for kind in ("int16", "uint64", "float32", "float64")),
        *(pa.array(["17850", "3"], k) for k in ("large_string", "binary", pa.string_view())),
        pa.array([decimal.Decimal("17850.00"), decimal.Decimal(3)], pa.decimal128(38, 10)),
        pa.array([17850, 3]).dictionary_encode(),
        pa.RunEndEncodedArray.from_arrays([1, 2], ["17850", "3"]),
        pa.array(["17850.0", "3.00"]),
        pa.array(["1.785E4", "3e+00"]),
    ],
    ids=lambda column: str(column.type),
)
def test_a_number_is_one_id_in_every_type(column):
    assert set(pairs(read_interactions(pa.table({"user": column, "item": column})))) == {
        ("17850", "17850"),
        ("3", "3"),
    }


def test_codes_versions_and_uuids_keep_their_spelling():
    codes, key = ["007", "1.0", "1.1", "12E45", "7"], uuid.UUID(int=2**127 + 255)
    table = pa.table({"user": pa.array([key.bytes] * 5, pa.binary(16)), "item": codes})
    found = read_interactions(table)
    assert (found.user_ids.tolist(), found.item_ids.tolist()) == ([str(key)], codes)


def test_json_keeps_long_numbers_and_ignores_what_is_nested(read):
    rows = [{"user": 2**70, "item": "a", "page": {"x": [1]}}, {"item": 5, "user": "b"}]
    found = read("\n\n".join(map(json.dumps, rows)), "log.jsonl")
    assert set(pairs(found)) == {(str(2**70), "a"), ("b", "5")}
    with pytest.raises(ValueError, match="line 2 is not JSON"):
        read(json.dumps(rows[0]) + "\n{", "log.jsonl")


@pytest.mark.parametrize("text", ["5 9 7 8\n6\n4 7 9\n", "5,9,7,8\r\n6,,,\r\n4,7,9,\r\n"])
def test_lists_give_each_user_its_items_in_order(read, text):
    found = read(text, format="lists", with_times=True)
    assert found.matrix.toarray().tolist() == [[1, 0, 1], [1, 1, 1]]
    assert found.times.tolist() == [0, 1, 1, 2, 0]
    with pytest.raises(ValueError, match=r"--format lists|is empty"):
        read(text)


def test_a_choice_of_sheets_or_files_is_named(tmp_path):
    book = openpyxl.Workbook()
    for sheet, user in ((book.active, 1), (book.create_sheet("April"), 2)):
        sheet.append(["user", "item"])
        sheet.append([user, "tea"])
    book.save(tmp_path / "two.xlsx")
    with pytest.raises(ValueError, match="'April'; choose with --sheet"):
        read_events(tmp_path / "two.xlsx")
    assert read_events(tmp_path / "two.xlsx", sheet="April").user_ids.tolist() == ["2"]
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.csv", "1,2")
        archive.writestr("b.csv", "1,2")
    with pytest.raises(ValueError, match=r"2 files, not one: a\.csv, b\.csv"):
        read_events(tmp_path / "two.zip")


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", " "])
@pytest.mark.parametrize("row", ["u:{0},sku:{0}:x", "{0},{0},2,2024-03-01T10:1{0}:00"])
def test_with_no_header_a_colon_stays_in_its_cell(read, separator, row):
    rows = [row.format(n).split(",") for n in range(3)]
    found = read("".join(separator.join(cells) + "\n" for cells in rows))
    assert set(pairs(found)) == {(cells[0], cells[1]) for cells in rows}


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("place", [0, 300])
def test_a_long_cell_changes_nothing(read, separator, place):
    notes = np.full(301, "", object)
    notes[place] = 'said "so"\n' * 14_000
    frame = pd.DataFrame({"user": range(301), "item": f'a{separator} "b"', "review": notes})
    found = read(frame.to_csv(sep=separator, index=False))
    assert (found.matrix.nnz, found.item_ids.tolist()) == (301, [frame["item"][0]])
