"""Product tables as shops export them, and the rules that read their cells."""

import datetime
import uuid
from pathlib import Path

import pandas as pd
import pytest

from rir_plugin import RIR, HybridRIR, Recommender
from rir_plugin.cli import main
from support.logs import log, reloaded

LOG = log("ana,1 ana,2 bo,1 bo,3 cy,2 cy,4")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shop_with(table, model=None):
    if isinstance(table, str):
        Path("items.csv").write_text(table, "utf-8")
        table = "items.csv"
    return reloaded(Recommender(model or RIR(2)).fit(LOG, False, item_features=table))


def with_cells(name, cells, model=None):
    return shop_with(pd.DataFrame({"item": [1, 2, 3, 4], name: cells}).to_csv(index=False), model)


def matching(shop, **where):
    return "".join(sorted(shop.recommend_one("ana", 9, True, where=where)[0]))


@pytest.mark.parametrize("header", ["ID,SKU", "SKU,ID", "item_id,product_id"])
def test_the_ids_are_the_column_that_has_the_logs(header):
    first, second = header.split(",")
    shop = shop_with(f"{header},stock\n" + "".join(f"{n},S-{n},{n}\n" for n in range(1, 5)))
    assert shop.item_features.columns.tolist() == ["item", second, "stock"]
    assert shop.item_features["item"].tolist() == list("1234")
    with pytest.warns(UserWarning, match="until they have events"):
        shop.add_items(pd.DataFrame({first: [5], second: ["S-5"]}))
    assert shop.item_features["item"].tolist() == list("12345")
    with pytest.raises(ValueError, match=f"{second} is another column"):
        shop.add_items(pd.DataFrame({second: ["S-1"], "stock": [0]}))


def test_a_title_is_the_id_if_the_log_has_titles():
    table = pd.DataFrame({"id": [7, 8], "Title": ["Tea", "Jam"]})
    shop = Recommender(RIR(2)).fit(log("a,Tea b,Jam"), False, item_features=table)
    assert shop.item_features.to_numpy().tolist() == [["Jam", 8], ["Tea", 7]]


def test_a_table_that_shares_no_id_is_refused_though_a_stock_matches():
    with pytest.raises(ValueError, match="product_id has '01', and the log has '1'"):
        shop_with("product_id,stock\n01,1\n02,2\n03,3\n")


@pytest.mark.parametrize(
    "form", ["%s|%s", "%s, %s", "%s;%s", '["%s", "%s"]', "['%s', '%s']", "{%s,%s}"]
)
@pytest.mark.parametrize("name", ["Tags", "shelves"])
def test_where_and_the_model_read_the_same_tags(name, form):
    tags = [("drinks", "sale"), ("drinks", "hot"), ("hot", "Sale"), ("rye", "on sale")]
    shop = with_cells(name, [form % pair for pair in tags], HybridRIR(2))
    assert matching(shop, **{name: "sale"}) == "13"
    assert shop.model.features[name][0] == "tags"
    (coder,) = shop.model.state_dict()["features"]
    assert sorted(coder["tokens"]) == ["drinks", "hot", "on sale", "rye", "sale"]


def test_a_title_has_no_tags_unless_the_model_is_told_so():
    titles = ["Tea, green", "Jam, plum", "Rye, sliced", "Green"]
    assert matching(with_cells("title", titles), title="green") == ""
    told = HybridRIR(2, feature_kinds={"title": "tags"})
    assert matching(with_cells("title", titles, told), title="green") == "14"


@pytest.mark.parametrize(
    "table",
    [
        "Handle,Title,Vendor,Variant SKU\nt,Tea,Leafy,1\nt,,,\nt,,,2\nj,Jam,,3\nr,Rye,Mill,4\n",
        "ID,SKU,Vendor,Parent\n1,T,Leafy,\n3,J,,\n2,T2,,id:1\n4,T3,Mill,id:1\n",
        "ID,SKU,Vendor,Parent\n9,T,Leafy,\n3,J,,\n2,T2,,T\n1,T3,,T\n",
    ],
)
def test_a_variant_inherits_its_products_cells(table):
    shop = shop_with(table)
    assert (matching(shop, Vendor="Leafy"), "3" in matching(shop, Vendor=None)) == ("12", True)


def test_an_empty_cell_below_an_equal_brand_stays_empty():
    assert matching(shop_with("item,brand,price\n1,a,5\n2,a,\n3,b,5\n4,b,\n"), price=5) == "13"


@pytest.mark.parametrize("form", ["{} USD", "${}", "{} €", "CHF {}", "R$ {}"])
def test_a_price_with_a_currency_is_a_number(form):
    prices = [form.format(p) for p in ("4.50", "1,200.00", "3.20")]
    shop = with_cells("Price", [*prices[:2], "n/a", prices[2]])
    assert shop.item_features["Price"].dropna().tolist() == [4.5, 1200, 3.2]
    assert matching(shop, Price={"below": 10}) == matching(shop, Price=[prices[0], 3.2]) == "14"


def test_codes_and_mixed_currencies_are_no_numbers():
    assert with_cells("a", [f"ISO {n}00" for n in range(1, 5)]).item_features["a"][0] == "ISO 100"
    with pytest.raises(ValueError, match="has no range"):
        matching(with_cells("price", ["$1", "$2", "¥300", "¥400"]), price={"min": 2})


def test_an_odd_cell_fails_a_range_is_counted_and_stays():
    shop = with_cells("size", ["36", "38.0", "XL", "42"], HybridRIR(2))
    assert matching(shop, size={"min": 37}) == "24"
    assert matching(shop, size=["XL", 38]) == "23"
    assert shop.model.features["size"][0] == "number"
    assert shop.set_item_features("items.csv").item_features.attrs["cells_that_are_no_numbers"] == 1
    shop = with_cells("stock", [1, 2, 3, 4])
    shop.add_items(pd.DataFrame({"item": [1, 2, 3], "stock": ["7", "soon", "9"]}))
    assert matching(shop, stock={"min": 2}) == "134"
    assert shop.item_features.attrs["cells_that_are_no_numbers"] == 1


@pytest.mark.parametrize("is_typed", [False, True])
def test_dates_match_by_value_and_a_year_is_all_its_days(is_typed):
    dates = ["2014-12-31 23:00", "2015-01-01 00:00", "2015-12-31 12:30", "unknown"]
    typed = pd.DataFrame({"item": [1, 2, 3, 4], "on": pd.to_datetime(dates, errors="coerce")})
    shop = shop_with(typed) if is_typed else with_cells("on", dates)
    for condition, items in [
        ({"min": 2015}, "23"),
        ({"above": "2014"}, "23"),
        ({"max": 2014}, "1"),
        ({"max": "2015-12-31"}, "123"),
        ({"below": "2015-01"}, "1"),
        (datetime.datetime(2015, 12, 31, 12, 30), "3"),
        (["2015-01-01T00:00:00", datetime.date(2014, 12, 31)], "12"),
        ("2015-12-31 12:31", ""),
    ]:
        assert matching(shop, on=condition) == items


@pytest.mark.parametrize("is_typed", [False, True])
def test_long_whole_numbers_stay_exact(is_typed):
    sellers = [2**60 + n for n in (1, 2, 3, 1)]
    frame = pd.DataFrame({"item": [1, 2, 3, 4], "seller": sellers})
    shop = shop_with(frame) if is_typed else with_cells("seller", sellers)
    assert matching(shop, seller=sellers[0]) == matching(shop, seller=str(sellers[0])) == "14"
    assert matching(shop, seller={"above": sellers[0]}) == "23"
    assert len(shop.recommend_one("ana", 9, True, cap={"seller": 1})[0]) == 3


def test_floats_with_all_their_digits_are_numbers():
    margins = [0.1 + 0.2, 1 / 3, 0.5, 0.25]
    assert with_cells("margin", margins).item_features["margin"].tolist() == margins


def test_uuids_classes_and_polars_strings_are_cells():
    keys = [uuid.UUID(int=n * 2**100) for n in range(4)]
    classes = pd.cut([1, 2, 8, 9], [0, 5, 10])
    shop = shop_with(pd.DataFrame({"item": [1, 2, 3, 4], "key": keys, "band": classes}))
    assert (matching(shop, key=keys[1]), matching(shop, band=classes[2])) == ("2", "34")
    words = {"item": list("1234"), "a": list("xyxy"), "b": [["x"], ["y"], [], None]}
    shop = shop_with(pytest.importorskip("polars").DataFrame(words))
    assert (matching(shop, a="x"), matching(shop, b="y")) == ("13", "2")


@pytest.mark.parametrize(
    "command",
    ["fit log.csv -o m", "inspect log.csv", "update m", "recommend m --user ana --columns name"],
)
def test_the_advice_on_a_bad_row_works(command, capsys):
    LOG.to_csv("log.csv", index=False)
    Recommender(RIR(2)).fit(LOG, False).save("m")
    Path("items.csv").write_text("item,name\n1,Tea\n2,Tea,loose\n3,Jam\n")
    arguments = [*command.split(), "--item-features", "items.csv"]
    assert main(arguments) == 1
    assert "line 3 has 3 columns" in capsys.readouterr().err
    assert main([*arguments, "--skip-bad-rows"]) == 0
    assert "bad" in "".join(capsys.readouterr())


def test_a_row_number_does_not_win_by_one_match():
    events = log(" ".join(f"u,{n}" for n in range(1, 12)))
    table = pd.DataFrame({"id": range(1, 12), "product_id": [n for n in range(1, 13) if n != 5]})
    assert "id" in Recommender(RIR(2)).fit(events, False, item_features=table).item_features


@pytest.mark.parametrize(
    ("table", "update"),
    [
        (
            "ID,SKU,Vendor,Parent\n1,T,Leafy,\n2,T2,,T\n",
            {"ID": [2, 3], "Vendor": None, "Parent": "T"},
        ),
        (
            "Handle,Title,Vendor,sku\nt,Tea,Leafy,1\nt,,,2\n",
            {"Handle": "t", "Title": None, "Vendor": None, "sku": [2, 3]},
        ),
    ],
)
def test_a_variant_that_comes_alone_inherits_from_the_stored_product(table, update):
    assert matching(shop_with(table).add_items(pd.DataFrame(update)), Vendor="Leafy") == "123"


def test_items_of_one_category_inherit_nothing():
    assert matching(shop_with("sku,category_id,price\n1,1,5\n2,1,\n"), price=5) == "1"


def test_tags_may_mix_their_spellings():
    shop = with_cells("Tags", ["sale, red", "sale, blue", r"Home\, Garden, red", "old"])
    shop.add_items(pd.DataFrame({"item": [4], "Tags": [["new", "sale"]]}))
    assert (matching(shop, Tags="sale"), matching(shop, Tags="Home, Garden")) == ("124", "3")
    assert (
        matching(with_cells("category_ids", ["12,15", "15", "12,16", "7"]), category_ids=15) == "12"
    )


def test_a_version_matches_as_it_is_spelt():
    assert matching(with_cells("model", ["1.1", "1.10", "2", "X"]), model="1.10") == "2"
