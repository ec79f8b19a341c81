"""What release 013c4f2 stored still answers, updates and saves. These files never change.

Each was made from `LOG`. A recommender was fitted on its first 380 events, and updated with the
rest. lists.json has the five items that each gave to the user u1.
"""

import io
import json
import lzma
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest

from rir_plugin import RIR, Recommender, read_interactions
from rir_plugin.cli import main
from support.logs import log, pairs, reloaded
from support.models import MODELS
from support.paths import SAVED
from support.shop import shop_log

pytestmark = pytest.mark.filterwarnings("ignore:OpenBLAS")
KEPT, LOG = SAVED / "013c4f2", shop_log(30, 36, 400)
LISTS = json.loads((KEPT / "lists.json").read_text())
FORMS = ["file", "pickle"]


def unpickled(name):
    return pickle.loads(pickle.loads(lzma.decompress((KEPT / "pickles.xz").read_bytes()))[name])


def recommender_in(form, name):
    name = f"recommender-{name}"
    return unpickled(name) if form == "pickle" else Recommender.load(KEPT / f"{name}.npz")


def assert_list(ids, scores, name):
    assert list(ids) == LISTS[name][0]
    assert list(scores) == pytest.approx(LISTS[name][1], abs=1e-3)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", MODELS)
def test_a_model_answers_updates_and_saves(name, form):
    kind, matrix = type(MODELS[name]()), read_interactions(LOG).matrix
    model = unpickled(name) if form == "pickle" else kind.load(KEPT / f"{name}.npz")
    assert_list(*model.recommend(1, matrix[1], 5), name)
    model.partial_fit_users([30], matrix[1])
    model.save(stream := io.BytesIO())
    ids, scores = kind.load(io.BytesIO(stream.getvalue())).recommend(30, matrix[1], 5)
    assert ids.tolist() == model.recommend(30, matrix[1], 5)[0].tolist()
    assert np.isfinite(scores).all() and not set(ids) & set(matrix[1].indices)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", [*MODELS, "als", "features"])
def test_a_recommender_answers_updates_and_saves(name, form):
    recommender = recommender_in(form, name)
    for same in (recommender, reloaded(recommender)):
        assert_list(*same.recommend_one("u1", 5), f"recommender-{name}")
    best = LISTS[f"recommender-{name}"][0][0]
    day = log(f"u1,{best},1800000000 zoe,001,1800000000", "user item time")
    saved = reloaded(recommender.update(day))
    assert pairs(saved.interactions) == pairs(read_interactions(pd.concat([LOG, day])))
    assert best not in saved.recommend_one("u1", 50)[0]
    assert saved.recommend_one("zoe")[0] == recommender.recommend_one("zoe")[0]


@pytest.mark.parametrize("form", FORMS)
def test_a_recommender_with_no_fold_in_answers_and_saves(form):
    assert_list(*reloaded(recommender_in(form, "bpr")).recommend_one("u1", 5), "recommender-bpr")


@pytest.mark.parametrize("name", ["events", "interactions"])
def test_pickled_data_and_an_unfitted_recommender_can_be_fitted(name):
    recommender = unpickled("unfitted").fit(unpickled(name), False)
    assert type(recommender.model) is RIR
    assert len(reloaded(recommender.update(log("zoe,001"))).recommend("zoe")) == 10


def test_a_checkpoint_of_rir_fit_goes_on(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    LOG.to_csv("log.csv", index=False)
    shutil.copy(KEPT / "fit-checkpoint.npz", "kept")
    command = ["fit", "log.csv", "--model", "rir", "--factors", "4", "--set", "iterations=5"]
    assert main([*command, "-o", "resumed", "--checkpoint", "kept"]) == 0
    assert "going on from epoch 2" in capsys.readouterr().err
    assert main([*command, "-o", "unbroken"]) == 0
    resumed, unbroken = (Recommender.load(name).recommend("u1") for name in ("resumed", "unbroken"))
    pd.testing.assert_frame_equal(resumed, unbroken, atol=1e-3)
