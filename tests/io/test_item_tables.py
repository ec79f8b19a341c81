"""Item tables and lists of ids, as people save them."""

import numpy as np
import pandas as pd
import pytest

from rir_plugin.data.id_map import IdMap
from rir_plugin.io.item_tables import read_ids, read_item_table

CLEAN = {
    "name": ["Tea, green", "Jam"],
    "price": [1.5, None],
    "code": ["007", "12"],
    "sold": [True, False],
    "stock": [3, 0],
}
HEAD = "item,name,price,code,sold,stock\n"
BODY = 'a,"Tea, green",1.5,007,true,3\nb,Jam,,12,false,0\n'


def cells(table):
    return table.items.ids.tolist(), {name: c.to_pylist() for name, c in table.columns.items()}


@pytest.mark.parametrize(
    "text",
    [
        HEAD + BODY,
        "\ufeffProducts, as of today\n\n" + HEAD + "\n" + BODY + ",,,,,\n",
        HEAD + BODY + HEAD + BODY,
        HEAD + BODY + "Total,,1.5,,,3\n",
        "Product ID;name;price;code;sold;stock\r\n"
        "b;Jam;NA;12;FALSE;0\r\na;Tea, green;1,5;007;TRUE;3",
        "name\tprice\tid\tcode\tsold\tstock\t\n"
        "Tea, green\t1.50\ta\t007\tTrue\t3\t\nJam\t\tb\t12\tFalse\t0.0\t",
    ],
)
def test_a_saved_table_reads_as_the_clean_one(tmp_path, text):
    (tmp_path / "items.csv").write_text(text, "utf-8")
    assert cells(read_item_table(tmp_path / "items.csv")) == (["a", "b"], CLEAN)


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "jsonl", "csv.gz"])
def test_every_format_reads_alike(tmp_path, suffix):
    frame, path = pd.DataFrame({"item": ["a", "b"], **CLEAN}), tmp_path / f"items.{suffix}"
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, {"parquet": "to_parquet", "xlsx": "to_excel"}.get(suffix, "to_csv"))(
            path, index=False
        )
    assert (
        cells(read_item_table(path))
        == cells(read_item_table(frame.set_index("item")))
        == (["a", "b"], CLEAN)
    )


def test_what_is_left_out_is_counted():
    table = read_item_table(pd.DataFrame({"item": [1.0, 1.0, None, 2.0], "a": [5, 5, 6, None]}))
    counts = table.summary | table.coverage(np.array(["2", "3", "4"], object))
    assert counts == {
        **{"skipped_rows_without_item": 1, "merged_equal_rows": 1, "empty_cells": 1, "items": 2},
        **{"items_without_events": 1, "items_missing_from_the_table": 2},
        **{"inherited_cells": 0, "cells_that_are_no_numbers": 0},
    }


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"item": ["a", "b", "a"], "n": [1, 2, 3]}, "item 'a' has two rows, whose n is 1 and 3"),
        ({"title": ["a"], "n": [1]}, "needs one column called item"),
        ({"item": [], "n": []}, "no items"),
        ({"item": ["a", "b"], "v": [[0.5], [0.5, 1.5]]}, "'v' differ in length"),
        ({"item": ["a"], "v": [np.array([0.5, np.inf])]}, "'v' is not finite"),
        ({"item": ["a"], "v": [{"x": 1}]}, "'v' holds struct"),
    ],
)
def test_a_bad_table_gets_its_cause(columns, message):
    with pytest.raises(ValueError, match=message):
        read_item_table(pd.DataFrame(columns))


KNOWN = IdMap(np.array(["007", "a,b", "12"], object))


@pytest.mark.parametrize(
    "text",
    [
        "007\na,b\n12\n",
        ',item\n0,007\n1,"a,b"\n2,12\n',
        '\ufeffitem\r\n\r\n 007 \r\n"a,b"\r\n12.0',
        'Sold out,,\n007,,\n"a,b",,\n12,,\n',
        "Sold out\nname;SKU\nTea;007\nJam;a,b\nBun;12\n",
    ],
)
def test_a_list_of_ids_reads_alike(tmp_path, text):
    (tmp_path / "ids.csv").write_text(text, "utf-8")
    rows = KNOWN.find(read_ids(str(tmp_path / "ids.csv"), KNOWN))
    assert rows[rows >= 0].tolist() == [0, 1, 2]


def test_a_list_with_unnamed_columns_is_not_silently_ignored(tmp_path):
    (tmp_path / "ids.csv").write_text("007;Tea\n12;Bun\n")
    with pytest.raises(ValueError, match="'007;Tea' has several cells"):
        read_ids(str(tmp_path / "ids.csv"), KNOWN)


@pytest.mark.parametrize("header", [True, False])
def test_a_workbook_of_ids_reads_alike(tmp_path, header):
    pd.DataFrame({"item": ["007", "a,b", 12]}).to_excel(
        tmp_path / "a.xlsx", index=False, header=header
    )
    rows = KNOWN.find(read_ids(str(tmp_path / "a.xlsx"), KNOWN))
    assert rows[rows >= 0].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("old", "written", "expected"),
    [
        (["XL"], "1.50", "1.50"),
        (["XL"], "True", "True"),
        ([3], "N/A", None),
        ([3], "0.5", 0.5),
        ([True], "0", False),
        ([["a"]], "a|c", ["a", "c"]),
        ([[0.5, 1.5]], "[1 2]", [1, 2]),
        ([None], "7", 7),
    ],
)
def test_later_rows_take_the_names_and_types_of_the_table(tmp_path, old, written, expected):
    first = read_item_table(pd.DataFrame({"item": ["a"], "my_size": old}))
    (tmp_path / "more.csv").write_text(f"Item,My Size\nb,{written}\n")
    both = first.with_rows_of(read_item_table(tmp_path / "more.csv", None, first, merging=True))
    assert cells(both) == (["a", "b"], {"my_size": [*old, expected]})


def test_a_later_cell_of_another_type_and_another_encoding_get_their_cause(tmp_path):
    first = read_item_table(pd.DataFrame({"item": ["a"], "stock": [1]}))
    (tmp_path / "more.csv").write_bytes(b"item,stock\nb,2\nc,few\n")
    with pytest.raises(ValueError, match="'stock' holds numbers in the model, but 'few' here"):
        read_item_table(tmp_path / "more.csv", None, first, merging=True)
    (tmp_path / "more.csv").write_bytes(b"item,name\nb,caf\xe9\n")
    with pytest.raises(ValueError, match="not UTF-8 text, as the log is; save it so"):
        read_item_table(tmp_path / "more.csv")
