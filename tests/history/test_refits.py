"""A model refits from its own events, and `rir fit` respects the model that it replaces."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from rir_plugin import HybridRIR, Recommender
from rir_plugin.cli import main
from rir_plugin.training.fitting import Training
from support.logs import log, pairs, reloaded
from support.models import MODELS
from support.paths import SAVED
from support.shop import shop_items, shop_log

SHOP = shop_log(60, 80, 900)


def all_lists(recommender):
    return pd.concat(recommender.recommend_all(5))


@pytest.fixture
def shop(rir):
    SHOP[:800].to_csv("log.csv", index=False)
    SHOP[700:].to_csv("week.csv", index=False)
    shop_items(80).to_csv("items.csv", index=False)
    rir("fit log.csv --item-features items.csv --factors 4 -o model")


@pytest.mark.parametrize("name", MODELS)
def test_a_refit_is_a_fit_on_all_the_events(name):
    recommender = reloaded(Recommender(MODELS[name]()).fit(SHOP[:200], False))
    recommender.update(SHOP[100:600]).update(SHOP[500:])
    expected = all_lists(Recommender(MODELS[name]()).fit(SHOP, False))
    assert not all_lists(recommender).equals(expected)  # so the updates did not refit
    assert_frame_equal(all_lists(reloaded(recommender).refit()), expected)
    assert recommender.refit().update(SHOP).summary["new_events"] == 0


def test_a_refit_keeps_all_that_the_model_was_told():
    model = HybridRIR(4, window=3, target="CART", feature_kinds={"stock": "rules"}, random_state=0)
    recommender = Recommender(model).fit(SHOP, False, item_features=shop_items(80), min_count=2)
    recommender.set_item_features(shop_items(80)[1:].drop(columns="stock")).forget("u1")
    settings, table = recommender.model.state_dict()["settings"], recommender.item_features
    recommender = reloaded(reloaded(recommender).refit()).update(SHOP)
    assert recommender.model.state_dict()["settings"] == settings and settings["target"] == "CART"
    assert_frame_equal(recommender.item_features, table)
    assert "brand" in recommender.model.features and "u1" not in recommender.user_ids
    assert "000" not in recommender.recommend_one("u2", 80, include_seen=True)[0]


def test_a_matrix_keeps_its_rows_through_a_refit(clustered):
    recommender = Recommender(MODELS["square"]()).fit(clustered, False)
    expected = all_lists(recommender)
    assert_frame_equal(all_lists(reloaded(recommender).refit()), expected)


def test_the_command_refits_a_hybrid_when_that_is_due(shop, rir):
    SHOP[:803].to_csv("hour.csv", index=False)
    assert "refit" not in rir("update model hour.csv")
    assert "--refit is due" in rir("update model week.csv --no-refit")
    assert "refitted on the model's 900 events" in rir("update model --item-features items.csv")
    SHOP.to_csv("all.csv", index=False)
    rir("fit all.csv --item-features items.csv --factors 4 -o fresh")
    assert rir("recommend model --all") == rir("recommend fresh --all")
    assert rir("update model all.csv").startswith("model is unchanged")
    assert "refitted" in rir("update model --refit")


def test_another_model_is_refitted_only_when_asked(rir):
    SHOP[:400].to_csv("log.csv", index=False)
    SHOP.to_csv("all.csv", index=False)
    rir("fit log.csv --model dpr --bits 8 -o model")
    assert "--refit is due" in rir("update model all.csv")
    assert "refitted" in rir("update model --refit")


def test_an_earlier_file_updates_and_says_when_a_fit_is_due(rir):
    shutil.copy(SAVED / "013c4f2" / "recommender-hybrid.npz", "model")
    shop_log(30, 36, 500).to_csv("all.csv", index=False)
    assert "rir fit on the whole log is due" in rir("update model all.csv")
    assert "does not hold all its events" in rir("update model --refit", 1)
    with pytest.raises(ValueError, match="does not hold all its events"):
        Recommender.load("model").refit()
    rir("fit all.csv -o model")
    assert "refitted" in rir("update model --refit")


def test_a_fit_carries_over_what_happened_while_it_ran(shop, rir, monkeypatch):
    def run(training):
        monkeypatch.setattr(Training, "run", train)  # the update's refit trains too
        assert main(f"update model week.csv untimed.csv {changes}".split()) == 0
        return train(training)

    log("zoe,001 zoe,001").to_csv("untimed.csv", index=False)
    log("yan,002").to_csv("earlier.csv", index=False)
    rir("update model earlier.csv")  # which the fit replaces
    shop_items(80)[1:].replace({"Thing 5": "Renamed"}).to_csv("now.csv", index=False)
    train, changes = Training.run, "--forget-user u1 --item-features now.csv --replace-items"
    monkeypatch.setattr(Training, "run", run)
    printed = rir("fit log.csv --item-features items.csv --factors 4 -o model")
    later = len(SHOP[800:].query("user != 'u1'")) + 2
    assert f"forgotten users: 1, item rows: 1, retired items: 1, events: {later}\n" in printed
    model = Recommender.load("model")
    expected = SHOP.query("user != 'u1'").groupby(["user", "item"]).size().to_dict()
    assert pairs(model.interactions) == expected | {("zoe", "001"): 2}
    assert "Renamed" in set(model.item_features["title"])
    assert "000" not in model.recommend_one("u2", 80, include_seen=True)[0]
    with pytest.warns(UserWarning, match="in the model already"):
        model.update("untimed.csv")


@pytest.mark.parametrize("earlier", [None, "recommender-hybrid.npz"])
def test_a_day_does_not_replace_a_year(shop, rir, earlier):
    if earlier:
        shutil.copy(SAVED / "013c4f2" / earlier, "model")
    saved = Path("model").read_bytes()
    SHOP[:40].assign(user="new" + SHOP["user"]).to_csv("today.csv", index=False)
    assert "rir update model FILE" in rir("fit today.csv -o model", 1)
    assert Path("model").read_bytes() == saved
    log("ana,tea bo,jam").to_csv("other-shop.csv", index=False)
    for command in ("fit today.csv -o model --force", "fit other-shop.csv -o model"):
        Path("model").write_bytes(saved)
        assert rir(command).startswith("saved model")


@pytest.mark.filterwarnings("default")
def test_a_damaged_model_names_its_events_and_can_be_replaced(shop, rir):
    with np.load("model") as contents:
        arrays = dict(contents)
    np.savez("cut.npz", **arrays | {"events": arrays["events"][:-9]})
    assert "its events can't be read" in rir("update cut.npz week.csv", 1)
    np.savez("cut.npz", **arrays | {"event_names": np.frombuffer(b'[["a"], [], []]', np.uint8)})
    assert "its events don't fit their ids" in rir("update cut.npz week.csv", 1)
    np.savez("cut.npz", **arrays | {"item_counts": -arrays["item_counts"]})
    rir("fit log.csv -o cut.npz")
    assert "are not taken over" in rir.messages


def test_a_quiet_day_makes_a_refit_due_and_a_quiet_hour_does_not(rir):
    (events := shop_log(events=30_000)).to_csv("log.csv", index=False)
    rir("fit log.csv --factors 4 -o model")
    for hours, is_due in ((1, False), (24, True)):
        shutil.copy("model", "copy")
        events[:25].assign(time=events["time"].max() + 3600 * hours).to_csv("few.csv", index=False)
        assert ("refitted" in rir("update copy few.csv")) == is_due
