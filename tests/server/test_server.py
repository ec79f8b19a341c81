"""The routes, the guards and the life of a real server."""

import json
import re
import shlex
import signal
import socket
import sys
import threading
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rir_plugin import HybridRIR, Recommender
from rir_plugin.cli import main
from support.logs import log
from support.paths import EXAMPLE, ROOT
from support.serving import eventually, serving
from support.shop import grocer_log, shop_export, shop_items, shop_log

pytest.importorskip("starlette", reason="the extra [serve] is not installed")
RULES = {"deny": ["004", 5], "where": {"price": {"min": 2}}, "cap": {"brand": 2}}
EVENTS = [{"item": "003", "kind": "cart", "time": "2023-11-21T09:30:00Z"}, "007", {"item": "001"}]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    found = Recommender(HybridRIR(8, random_state=0)).fit(shop_log(60, 80, 900))
    found.path = tmp_path_factory.mktemp("served") / "model"
    found.set_item_features(shop_items(80)).save(found.path)
    return found


@pytest.fixture(scope="module")
def server(shop):
    with serving(shop.path, token="s3cret") as found:
        yield found


def test_answers_are_those_of_python(shop, server):
    for path, body, frame in [
        ("/recommend", {"user": "u1"}, shop.recommend("u1")),
        (
            "/recommend",
            {"user": "u1", "n": 3, "include_seen": True, **RULES},
            shop.recommend("u1", 3, include_seen=True, **RULES),
        ),
        ("/recommend", {"user": "u1", "allow": []}, shop.recommend("u1", allow=[])),
        ("/recommend", {"history": ["003", "?"], **RULES}, shop.recommend_new("003", **RULES)),
        ("/recommend", {"history": ["003"], "user": "u2"}, shop.recommend_new("003", user="u2")),
        ("/recommend", {"history": ["003"], "user": "?"}, shop.recommend_new("003")),
        ("/recommend", {"user": 7, **RULES}, shop.recommend(7, fallback=True, **RULES)),
        ("/recommend", {"history": []}, shop.recommend(7, fallback=True)),
        ("/similar", {"item": "003", **RULES}, shop.similar("003", **RULES).iloc[:, 2:]),
        ("/similar", {"item": "?"}, shop.recommend(7, fallback=True)),
        ("/rank", {"user": "u1", "candidates": ["009", "001"]}, shop.rank("u1", ["009", "001"])),
        ("/recommend", {"user": "u1", "horizon": "next"}, shop.recommend("u1", horizon="next")),
        ("/recommend", {"history": EVENTS}, shop.recommend_new(EVENTS)),
        (
            "/rank",
            {"history": EVENTS, "horizon": "period", "candidates": ["009", "001"]},
            shop.rank(None, ["009", "001"], history=EVENTS, horizon="period"),
        ),
    ]:
        status, answer = server.ask(path, body)
        frame = frame.rename(columns={"similar_item": "item"})
        assert (status, answer["items"]) == (200, frame[["item", "score"]].to_dict("records"))
        assert answer["source"] == ("best-sellers" if "source" in frame else "model")
        assert answer["skipped"] == ("?" in [*body.get("history", ()), body.get("item")])
    answer = server.ask("/explain", {"user": "u1", "item": "003", "columns": ["brand"]})[1]
    assert answer["signals"] == pytest.approx(shop.explain("u1", "003").attrs["signals"])
    assert all(("columns" in row) == (row["item"] is not None) for row in answer["items"])
    answer = server.ask("/explain", {"history": EVENTS, "item": "004"})[1]
    signals = shop.explain(None, "004", history=EVENTS).attrs["signals"]
    assert answer["signals"] == pytest.approx(signals)
    latest = shop_log(60, 80, 900).query("user == 'u1'")["item"].iloc[-1]
    assert server.ask("/history", {"user": "u1"})[1]["items"][0]["item"] == latest


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        ("{", 400, "body"),
        (b'{"user": "\xff"}', 400, "body"),
        pytest.param("[" * 9999, 400, "body", id="deep"),
        pytest.param(" " * 1_000_001, 413, "body", id="large"),
        pytest.param(iter([b" " * 600_000] * 2), 413, "body", id="chunked"),
        ([], 422, "body"),
        ({}, 422, "user"),
        ({"user": True}, 422, "user"),
        ({"user": "u1", "n": 0}, 422, "n"),
        ({"user": "u1", "n": 1001}, 422, "n"),
        ({"user": "u1", "denny": []}, 422, "denny"),
        ({"user": "u1", "deny": [1] * 50_001}, 422, "deny"),
        ({"history": "003"}, 422, "history"),
        ({"history": ["003", None]}, 422, "history.1"),
        ({"history": [1] * 1001}, 422, "history"),
        ({"history": [{"kind": "view"}]}, 422, "history.0.item"),
        ({"history": [{"item": "003", "time": "soon"}]}, 422, "history"),
        ({"user": "u1", "horizon": "year"}, 422, "horizon"),
        ({"user": "u1", "where": {"price": "x"}}, 422, "where"),
        ({"user": "u1", "cap": {"colour": 1}}, 422, "cap"),
        ({"user": "u1", "allow": [], "columns": ["colour"]}, 422, "columns"),
        ({"user": "?", "fallback": False}, 404, "user"),
        ({"history": ["?"], "fallback": False}, 404, "history"),
    ],
)
def test_a_refusal_names_the_field(server, body, status, field):
    found, answer = server.ask("/recommend", body)
    assert (found, answer["field"]) == (status, field) and answer["error"].startswith(field)


_WORDS = st.sampled_from(["u1", "003", "brand", "price", "tags", "min", "item", "", "\0", "\ud800"])
_VALUES = st.recursive(
    _WORDS | st.none() | st.booleans() | st.floats() | st.sampled_from([1, -1, 10**400]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_WORDS, inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=400)
@given(st.data())
def test_no_body_is_a_fault_of_the_server(server, data):
    from rir_plugin.server.routes import QUESTIONS

    path = data.draw(st.sampled_from(list(QUESTIONS)))
    fields = list(QUESTIONS[path].request.model_fields)
    usual = {"user": "u1", "item": "003", "candidates": ["003"], "side": "item"}
    body = {name: usual[name] for name in fields if name in usual}
    name, value = data.draw(st.sampled_from(fields)), data.draw(_VALUES)
    body[name] = {data.draw(_WORDS): value} if name == "where" else value
    status, answer = server.ask(path, body)
    assert status in (200, 400, 404, 422)
    if status == 200:
        QUESTIONS[path].answer.model_validate(answer)


def test_the_token_guards_all_that_reveals_data(server):
    status, described = server.ask("/openapi.json", Authorization="")
    assert status == 200 and len(described["paths"]) == 9
    for name in re.findall(r'"#/components/schemas/(\w+)"', json.dumps(described)):
        assert name in described["components"]["schemas"]
    for path, methods in described["paths"].items():
        for header in ("", "Bearer s3cre", "Basic s3cret", "Bearer \xe9"):
            status, _ = server.ask(path, {} if "post" in methods else None, Authorization=header)
            assert status == (200 if path == "/health" else 401)
    assert 'rir_requests_total{route="/rank",status="401"} 4.0' in server.ask("/metrics")[1]
    assert [server.ask(path)[0] for path in ("/recommend", "/nothing")] == [405, 404]


PRIVATE = {
    "/search": {"side": "user"},
    "/history": {"user": "u1"},
    "/explain": {"user": "u1", "item": "003"},
}


@pytest.mark.parametrize(
    ("flags", "token"), [([], None), (["--no-token"], None), (["--no-token"], "s3cret")]
)
def test_customers_always_need_the_token_and_lists_do_not(shop, flags, token):
    with serving(shop.path, *flags, token=token) as server:
        bearer = f"Bearer {token or server.explorer.partition('#token=')[2]}"
        for path, body in PRIVATE.items():
            assert server.ask(path, body, Authorization="")[0] == 401
            assert server.ask(path, body, Authorization=bearer[:-1])[0] == 401
            assert server.ask(path, body, Authorization=bearer)[0] == 200
        assert server.ask("/recommend", {"user": "u1"}, Authorization="")[0] == 200
        status, _ = server.ask("/recommend", {"user": "u1"}, Authorization="", Host="shop.example")
        assert status == (200 if flags else 403)


def test_a_start_that_would_be_unsafe_or_can_not_work_is_refused(shop, rir, monkeypatch):
    monkeypatch.delenv("RIR_TOKEN", raising=False)
    assert "set RIR_TOKEN" in rir("serve missing --host 0.0.0.0", 1)  # before any port is opened
    assert "missing: No such file" in rir("serve missing", 1)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in rir(f"serve {shop.path} --port {taken.getsockname()[1]}", 1)
    for name in ("running", "worker"):
        monkeypatch.delitem(sys.modules, f"rir_plugin.server.{name}")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "the extra [serve]" in rir("serve missing", 1)
    monkeypatch.setenv("RIR_TOKEN", "")
    assert "RIR_TOKEN is empty" in rir("serve missing", 1)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_it_follows_the_file_and_finishes_its_requests(shop, tmp_path, stop):
    def source():
        return server.ask("/recommend", {"user": "zoe"})[1]["source"]

    def keep_asking():
        while not stopped.is_set():
            statuses.append(server.ask("/recommend", {"user": "u1"})[0])

    path, stopped, statuses = tmp_path / "model", threading.Event(), []
    shop.save(path)
    with serving(path) as server:
        assert server.ask("/model", Host="elsewhere.example")[1]["field"] == "Host"
        (asking := threading.Thread(target=keep_asking, daemon=True)).start()
        assert source() == "best-sellers"
        Recommender.load(path).update(log("zoe,003")).save(path)
        eventually(lambda: source() == "model")
        path.write_bytes(path.read_bytes()[:5000])
        assert "loaded" in server.process.stderr.readline()
        assert "the earlier model stays" in server.process.stderr.readline()
        assert source() == "model" and not server.ask("/health")[1]["current"]
        shop.save(path)
        eventually(lambda: source() == "best-sellers")
        assert asking.is_alive()
        stopped.set()
        asking.join()
        assert set(statuses) == {200}

        def slowly():
            yield b'{"user": '
            server.ask("/health")  # so the first part has arrived
            server.process.send_signal(stop)
            time.sleep(0.5)
            yield b'"u1"}'

        assert len(server.ask("/recommend", slowly())[1]["items"]) == 10
        assert server.process.wait(30) == 0


@pytest.mark.filterwarnings("ignore")
def test_the_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    of_the_guide = {"StockCode": {"001": "85123A", "004": "22423"}}
    export = shop_export().replace(of_the_guide)
    export[:800].to_csv("online-retail-export.csv.gz", index=False)
    export[800:].to_csv("today.csv", index=False)
    items = shop_items(90).rename(columns={"item": "StockCode"}).replace(of_the_guide)
    items[:85].to_csv("products.csv", index=False)
    items[85:].to_csv("new-products.csv", index=False)
    guide = (ROOT / "docs/index.md").read_text("utf-8")
    (tmp_path / "rules.yaml").write_text(guide.partition("```yaml")[2].partition("```")[0])
    code = "".join(code for _, code in EXAMPLE.findall(guide))
    commands = [shlex.split(line) for line in code.replace("\\\n", "").splitlines()]
    for command in commands:
        assert command[0] != "rir" or command[1] == "serve" or main(command[1:]) == 0
    with serving(
        next(c[2] for c in commands if c[1] == "serve"), "--no-token", token="t"
    ) as server:
        server.token = None
        requests = [command for command in commands if command[0] == "curl"]
        assert requests
        for _, address, _, body, *with_token in requests:
            headers = {"Authorization": "Bearer t"} if with_token else {}
            answer = server.ask(address.removeprefix("localhost:8000"), body, **headers)[1]
            assert answer["source"] == "model" and answer["items"]
    assert "12346" not in Recommender.load("shop.npz").user_ids


def test_a_file_that_could_not_be_opened_is_tried_again(shop, tmp_path, monkeypatch):
    from rir_plugin.server import following, metrics

    def out_of_files(*_, **__):
        raise OSError(24, "Too many open files")

    shop.save(path := tmp_path / "model")
    follower = following.Follower(str(path), metrics.Metrics())
    Recommender.load(path).update(log("zoe,001")).save(path)
    monkeypatch.setattr(following, "_SECONDS_BETWEEN_TRIES", 0)
    with monkeypatch.context() as failing:
        failing.setattr("builtins.open", out_of_files)
        failing.setattr("io.open", out_of_files)
        follower.look()
    assert not follower.is_current
    deadline = time.monotonic() + 20
    while not follower.is_current and time.monotonic() < deadline:
        follower.look()
    assert "zoe" in follower.served.recommender.user_ids


def test_a_shops_lists_are_those_of_python_and_buy_again_needs_the_token(tmp_path):
    shop = Recommender(HybridRIR(8)).fit(grocer_log(orders=300), item_features=shop_items())
    shop.set_rules({"always": {"deny": ["011"]}, "home": {"cap": {"brand": 1}}}).save(
        tmp_path / "m"
    )
    rules = {"boost": [{"where": {"brand": {"not": "b1"}}, "by": 3}], "pin": {"099": 2}}
    with serving(tmp_path / "m") as server:
        again = {"user": "u1", "only_seen": True}
        assert server.ask("/recommend", again)[0] == 401
        assert server.ask("/recommend", again | {"deny": ["x"] * 2000})[0] == 401
        token = {"Authorization": f"Bearer {server.explorer.rpartition('=')[2]}"}
        for path, body, frame in [
            ("/recommend", {"cart": ["010", "?"], **rules}, shop.recommend(cart="010", **rules)),
            (
                "/recommend",
                {"user": "u1", "scenario": "home"},
                shop.recommend("u1", scenario="home"),
            ),
            ("/recommend", again, shop.recommend("u1", only_seen=True)),
            (
                "/rank",
                {"cart": ["020"], "candidates": ["001", "021"]},
                shop.rank(None, ["001", "021"], cart="020"),
            ),
            (
                "/similar",
                {"item": "010", "together": True, "same": ["brand"]},
                shop.similar("010", together=True, same="brand"),
            ),
        ]:
            status, answer = server.ask(path, body, **(token if body is again else {}))
            pairs = frame.iloc[:, -2:].set_axis(["item", "score"], axis=1).to_dict("records")
            assert (status, answer["items"]) == (200, pairs)
        answer = server.ask("/explain", {"cart": ["010"], "item": "011", **rules}, **token)[1]
        assert answer["rules"] == {"boost": 3, "barred_by": ["deny of always"]}
        for field, value in {
            "scenario": "?",
            "boost": [{"by": 2}],
            "pin": {"a": 1, "b": 1},
        }.items():
            status, answer = server.ask("/recommend", {"user": "u1", field: value})
            assert (status, answer["field"]) == (422, field)
