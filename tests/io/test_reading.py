import gzip

import pandas as pd
import pyarrow as pa
import pytest
from scipy.sparse import csr_matrix, save_npz

from rir_plugin import read_interactions
from support.logs import pairs

PAIRS = {
    ("0042", "Tea, green"): 2.5,
    ("0042", "null"): 1,
    ("42", "null"): 1200,
    ("Zoë", "=2*3"): 4,
    ("18014398509481985", "=2*3"): 3,
}
CLEAN = (
    'user,item,plays\n0042,"Tea, green",2.5\n0042,null,1\n42,null,1200\nZoë,=2*3,4\n'
    "18014398509481985,=2*3,3\n"
)
HEADER, BODY = CLEAN.split("\n", 1)


def separated(separator):
    return CLEAN.replace(",", separator).replace(f"Tea{separator} ", "Tea, ")


SAVED_AS = {
    "clean": CLEAN,
    "no last line end": CLEAN.strip(),
    "Excel": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "tabs": separated("\t"),
    "bars": separated("|"),
    "German Excel": "sep=;\n" + separated(";").replace("2.5", "2,5").replace("1200", "1.200"),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "RecBole": separated("\t").replace(
        "user\titem\tplays", "user_id:token\titem_id:token\tcount:float"
    ),
    "capitals": "Customer ID,Product-ID,QTY\n" + BODY,
    "no header": BODY,
    "names for ids": "username,title,plays\n" + BODY,
    "joined Excel files": CLEAN.replace("\n42", f"\n\ufeff{HEADER}\n42"),
    "title": "Plays, by user, in March\n\n" + CLEAN,
    "title and no header": "March\n" + BODY,
    "padded title and no header": "sep=,\nMarch,,\n" + BODY,
    "separators at the end and no header": BODY.replace("\n", ",,\n"),
    "empty rows": CLEAN.replace("\n42", "\n\n,,\n  \n42") + "\n\n",
    "joined files": CLEAN.replace("\n42", f"\n{HEADER}\n42"),
    "spaces": CLEAN.replace(",", ", ").replace(', "Tea,  ', ',"Tea, '),
    "index column": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "repeats": CLEAN.replace("1200", "1000") + "42,null,200\n",
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_gives_the_same_interactions(read, way):
    assert pairs(read(SAVED_AS[way])) == PAIRS


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_another_encoding_must_be_named(read, encoding):
    with pytest.raises(ValueError, match=r"not UTF-8.*--encoding"):
        read(CLEAN.encode(encoding))
    assert pairs(read(CLEAN.encode(encoding), encoding=encoding)) == PAIRS


def test_a_wrong_byte_far_down_names_the_encoding_too(read):
    with pytest.raises(ValueError, match="--encoding"):
        read(b"user,item\n" + b"a,b\n" * 50_000 + b"\xe9,b\n")


def test_gzip_parquet_and_tables_give_the_same(read, tmp_path):
    frame = pd.DataFrame([(*pair, v) for pair, v in PAIRS.items()], columns=HEADER.split(","))
    frame.to_parquet(tmp_path / "log.parquet")
    assert pairs(read(gzip.compress(CLEAN.encode()), "log [1].csv.gz")) == PAIRS
    for source in (tmp_path / "log.parquet", frame, frame.astype("category"), pa.table(frame)):
        assert pairs(read_interactions(source)) == PAIRS
    polars = pytest.importorskip("polars")
    assert pairs(read_interactions(polars.from_pandas(frame))) == PAIRS


def test_number_ids_become_exact_text_and_rounded_ones_are_refused():
    frame = pd.DataFrame({"user": [2**53 + 1, 5], "item": [7.0, 8.0]})
    assert pairs(read_interactions(frame)) == {(str(2**53 + 1), "7"): 1, ("5", "8"): 1}
    with pytest.raises(ValueError, match=r"row 1, column user .* rounded"):
        read_interactions(frame.astype(float))
    with pytest.raises(ValueError, match="row 2, column item is empty"):
        read_interactions(frame.assign(item=["a", None]))


@pytest.mark.parametrize("separator", ["::", "\t", " "])
def test_movielens_files_are_read_by_position(read, separator):
    found = read("3,8,5,900\n3,9,4,100\n".replace(",", separator), with_times=True)
    assert pairs(found) == {("3", "8"): 5, ("3", "9"): 4}
    assert found.times.tolist() == [900, 100]


def test_a_matrix_keeps_its_shape_and_numbers_its_ids(tmp_path):
    save_npz(tmp_path / "m.npz", csr_matrix([[0, 0, 2], [0, 0, 0]]))
    found = read_interactions(tmp_path / "m.npz")
    assert (found.matrix.shape, pairs(found)) == ((2, 3), {("0", "2"): 2})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no interactions"),
        (HEADER, "no interactions"),
        ("Title\n\n" + CLEAN.replace("42,null,1200", "\n42,,1"), "line 7, column item is empty"),
        (CLEAN.replace("Tea, ", "Tea\n").replace(",4", ",four"), "line 6, column plays has 'four'"),
        (CLEAN.replace(",4", ",inf"), "line 5, column plays has 'inf'"),
        (CLEAN.replace('"', ""), "line 2 has 4 columns, not 3"),
        (BODY.replace('"', ""), "line 1|line 2"),
        ('user,item\na,"b\nc,d', "line 2 has a quote that is left open"),
        ('Title\nuser,item,note\na,b,"oops\nc,d,e\nf,g,h\n', "line 3 has a quote"),
        ("1,034545104X,5\n2,11,3\n3,12,1\n", "line 1 may be a header.*--no-header"),
        ("0,1\nann,pen\nbob,ink\n", "line 1 may be a header"),
        ("1,\n2,11\n3,12\n", "line 1, column 2 is empty"),
        ("a,x\nb,y,1\nc,z,1\nd,z,1\n", "line 2 has 3 columns, not 2"),
        ("who,what,amount\n" + BODY, "columns are 1 'who', 2 'what', 3 'amount'.*--user-column"),
        ("user,item,rating,plays\na,b,1,2\n", "more than one column could be the value"),
        ("1,2,3,4,5\n", "no header.*--user-column"),
        ("user;item;plays\na;b;1.234\n", "line 2.*--decimal"),
        ('user,item,plays\na,b,"1,234"\n', "line 2.*--decimal"),
        ("user,item,plays\na,b,0\n", "no interactions are left: dropped not positive: 1"),
    ],
)
def test_a_fault_or_an_ambiguity_is_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_quotes_in_a_tab_file_that_does_not_quote_are_part_of_the_ids(read):
    titles = ['"Weird', "plain", '12" mix', '"Heroes" (live)']
    found = read("user\titem\n" + "".join(f"u\t{title}\n" for title in titles))
    assert found.item_ids.tolist() == sorted(titles)


def test_rows_that_resemble_a_header_or_swapped_columns_lose_nothing(read):
    assert read("ann,pen,1e-3\nbob,ink,2\ncustomer,book,1\n").matrix.nnz == 3
    assert pairs(read("1,2,5\n", user_column=2, item_column=1)) == {("2", "1"): 5}


def test_options_settle_what_is_ambiguous(read):
    text = "amount;what;who\n1.234; a ;b\n"
    chosen = {"user_column": "WHO", "item_column": 2, "value_column": "amount"}
    assert pairs(read(text, **chosen, decimal=",", trim=False)) == {("b", " a "): 1234}
    assert pairs(read(text, **chosen, decimal=".", trim=True)) == {("b", "a"): 1.234}
    assert pairs(read(CLEAN, value_column="none")) == dict.fromkeys(PAIRS, 1)


def test_the_summary_counts_all_that_is_left_out(read):
    rows = "a,x,2 a,x,2 a,y,3 b,x,3 b,y,3 b,z,3 c,z,3 c,w,3 A,x,1 e,x,-1 ,,"
    found = read("Title\nuser,item,plays\n" + rows.replace(" ", "\n"), min_value=3, min_count=2)
    assert set(pairs(found)) == {("a", "x"), ("a", "y"), ("b", "x"), ("b", "y")}
    assert {name: count for name, count in found.summary.items() if name != "columns"} == {
        **{"users": 2, "items": 2, "interactions": 4, "rows": 10, "merged_repeats": 1},
        "repeats": "sum",
        **{"skipped_title_lines": 1, "skipped_empty_rows": 1, "skipped_repeated_headers": 0},
        **{"dropped_not_positive": 1, "dropped_below_min_value": 1, "dropped_below_min_count": 3},
        **{"dropped_users": 3, "dropped_items": 2, "ids_that_look_like_another": 1},
    }


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M", "%m/%d/%Y", "%d %b %Y", "%Y%m%d"]
)
def test_dates_in_any_spelling_keep_their_order(read, form):
    days = pd.to_datetime(["2024-03-02", "2024-02-03", "2023-12-25", "2024-02-20"])
    text = "user,item,date\n" + "".join(f"u,{n},{day:{form}}\n" for n, day in enumerate(days))
    assert read(text, with_times=True).times.argsort().tolist() == [2, 1, 3, 0]


def test_ambiguous_dates_matter_only_to_a_split_by_time(read):
    text = "user,item,date\nu,a,01/02/2024\nu,b,02/01/2024\n"
    assert read(text).times is None
    with pytest.raises(ValueError, match=r"line 2.*--time-format"):
        read(text, with_times=True)
    assert read(text, with_times=True, time_format="%d/%m/%Y").times.argsort().tolist() == [1, 0]


@pytest.mark.parametrize("returned", ["-2", "\u22122", "(2)", "2-"])
def test_a_negative_may_be_written_as_accounts_do(read, returned):
    assert pairs(read(f"user,item,qty\na,x,3\na,x,{returned}")) == {("a", "x"): 1}


def test_a_pair_is_dated_by_its_first_event(read):
    found = read("user,item,time\na,x,99\na,x,1\na,y,2\n", with_times=True)
    assert found.times.tolist() == [1, 2]
