"""Rules that are stored with a model, and that never lapse unnoticed."""

import datetime
import pickle
from pathlib import Path

import numpy as np
import pytest

from rir_plugin import HybridRIR, Recommender
from rir_plugin.recommender import fitting
from support.logs import reloaded
from support.shop import shop_items, shop_log

SHOP, TABLE = shop_log(60, 80, 900), shop_items(80)
IN_STOCK = set(TABLE.query("stock > 0")["item"])
STORED = {"always": {"where": {"stock": {"above": 0}}}, "home": {"cap": {"brand": 1}}}


@pytest.fixture
def shop():
    return Recommender(HybridRIR(4, random_state=0)).fit(SHOP, item_features=TABLE, rules=STORED)


def test_the_rules_under_always_hold_for_every_list(shop):
    lifting = {"where": {"stock": [0, 1]}, "pin": {"004": 1}, "allow": TABLE["item"]}
    for rules in ({}, lifting):
        lists = [
            shop.recommend_one("u1", 80, **rules)[0],
            shop.recommend("u1", 80, only_seen=True)["item"],
            shop.recommend("nobody", 80, "popular", **rules)["item"],
            shop.recommend("nobody", 80, fallback=True, **rules)["item"],
            shop.recommend(history=["003"], n=80, **rules)["item"],
            shop.recommend(cart=["003"], n=80, **rules)["item"],
            shop.rank("u1", TABLE["item"], **rules)["item"],
            shop.similar("004", 80, **rules)["similar_item"],
            shop.similar("004", 80, together=True, **rules)["similar_item"],
            next(shop.recommend_all(**rules))["item"],
        ]
        assert all(len(items) and set(items) <= IN_STOCK for items in lists)


def test_a_scenario_adds_its_rules(shop):
    assert shop.recommend("u1", scenario="home").equals(shop.recommend("u1", cap={"brand": 1}))
    assert len(shop.recommend("u1", scenario="home", cap={"brand": 9})) == 4
    with pytest.raises(ValueError, match=r"no scenario 'hom'; the model has \['home'\]"):
        shop.recommend("u1", scenario="hom")
    shop.set_rules({"always": {"pin": {"071": 1}}, "mail": {"pin": {"072": 1}, "columns": "title"}})
    frame = shop.recommend("u1", 3, include_seen=True, scenario="mail", pin={"073": 2, "071": 3})
    assert frame["title"].tolist() == ["Thing 71", "Thing 72", "Thing 73"]


def test_they_outlast_every_change_and_copy(shop):
    changes = [
        reloaded,
        lambda s: pickle.loads(pickle.dumps(s)),
        lambda s: s.update(shop_log(60, 90, 1000)[900:]),
        lambda s: s.forget("u3"),
        lambda s: s.add_items(shop_items(90)[80:]),
        lambda s: s.refit(),
        lambda s: s.fit(SHOP, item_features=TABLE),
    ]
    for change in changes:
        shop = change(shop)
        assert shop.rules == STORED
        assert (shop.recommend("u1", 99, columns="stock")["stock"] > 0).all()
    shop.rules["always"].clear()
    assert shop.rules == STORED and reloaded(shop.set_rules(None)).rules == {}


def test_a_table_that_lacks_a_rules_column_is_refused_and_nothing_changes(shop):
    before, lacking = shop.recommend("u1"), TABLE.drop(columns="brand")
    for change in (
        lambda: shop.set_item_features(lacking),
        lambda: shop.fit(SHOP, item_features=lacking),
        lambda: shop.set_rules({"home": {"cap": {"maker": 1}}}),
    ):
        with pytest.raises(ValueError, match=r"cap of the scenario 'home' .* no column"):
            change()
    for change in (lambda: shop.set_item_features(None), lambda: shop.fit(SHOP)):
        with pytest.raises(ValueError, match=r"where of the scenario 'always' .* no item table"):
            change()
    assert shop.recommend("u1").equals(before) and shop.rules == STORED


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"where": {"stock": 1}}, "a dict of scenarios"),
        ({"Always": {}}, "as always"),
        ({"home": {"wher": {}}}, "no argument 'wher'"),
        ({"home": {"scenario": "always"}}, "name no other"),
        ({"home": {"cap": {"brand": 0}}}, "'home': cap must be"),
    ],
)
def test_malformed_rules_are_refused(shop, rules, cause):
    with pytest.raises(ValueError, match=cause):
        shop.set_rules(rules)


def test_values_of_any_type_are_stored_plainly(shop):
    shop.set_item_features(TABLE.assign(since="2024-03-31"))
    where = {
        "since": datetime.date(2024, 3, 31),
        "stock": np.array([1, 2]),
        "price": {np.float32(2)},
    }
    expected = shop.recommend("u1", where=where, deny={4})
    shop = reloaded(shop.set_rules({"a": {"where": where, "deny": {4}}}))
    assert len(expected) and shop.recommend("u1", scenario="a").equals(expected)


def test_rules_that_are_stored_during_a_fit_are_carried_over(shop, tmp_path, monkeypatch):
    shop.save(path := tmp_path / "model")
    later, training_of = {"always": {"deny": ["005"]}}, fitting.training_of

    def interrupted(*arguments):
        shop.set_rules(later).save(path)
        return training_of(*arguments)

    monkeypatch.setattr(fitting, "training_of", interrupted)
    Recommender().fit(SHOP, item_features=TABLE, save_to=path)
    assert Recommender.load(path).rules == later


def test_the_commands_store_keep_and_replace_them(rir):
    SHOP.to_csv("log.csv", index=False)
    TABLE.to_csv("items.csv", index=False)
    Path("rules.yaml").write_text(
        "always:\n  deny: [007, 010]\n  boost:\n  - {where: {price: 1.50}, by: 2.50}\n"
        "home: {cap: {brand: 1}}\n"
    )
    assert "stored rules: always, home" in rir(
        "fit log.csv --item-features items.csv -o m --rules rules.yaml"
    )
    assert "stored rules" in rir("fit log.csv --item-features items.csv -o m")
    assert "no item table" in rir("fit log.csv -o m --force", 1)
    listed = rir("recommend m --user u1 -n 99 --include-seen")
    assert ",007," not in listed and ",010," not in listed and ",008," in listed
    assert len(rir("recommend m --user u1 --scenario home").split()) == 5
    rir("explain m --user u1 --item 003 --include-seen --pin 003=2")
    assert "boost: 2.5\npin: 2" in rir.messages

    TABLE.drop(columns="brand").to_csv("items.csv", index=False)
    assert "no column 'brand'" in rir("update m --item-features items.csv --replace-items", 1)
    assert "no column 'brand'" in rir(
        "recommend m --user u1 --item-features items.csv --cap stock=1", 1
    )
    Path("rules.yaml").write_text("")
    assert "rules.yaml: the rules must be" in rir("update m --rules rules.yaml", 1)
    Path("rules.yaml").write_text("{}")
    rir("update m --rules rules.yaml --item-features items.csv --replace-items")
    assert Recommender.load("m").rules == {}
