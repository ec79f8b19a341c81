"""A server with a journal, on both databases."""

import os
import shlex
import signal
import time
from pathlib import Path

import pandas as pd
import pytest

from rir_plugin import HybridRIR, Recommender, read_events
from rir_plugin.cli import main
from rir_plugin.recommender.request import Request
from support.journal import arrival, new_journal
from support.paths import EXAMPLE, ROOT
from support.postgres import PASSWORD, execute, store
from support.serving import eventually, serving
from support.shop import shop_export, shop_items, shop_log

pytestmark = pytest.mark.filterwarnings("ignore")
LOG = shop_log()


@pytest.fixture(scope="module")
def shop():
    return Recommender(HybridRIR(8, random_state=0)).fit(LOG, item_features=shop_items())


@pytest.fixture
def model(shop, tmp_path):
    shop.save(path := str(tmp_path / "shop.npz"))
    return path


@pytest.fixture(scope="module")
def server(shop, tmp_path_factory):
    shop.save(path := tmp_path_factory.mktemp("live") / "shop.npz")
    journal = path.with_name("live.db")
    with serving(path, "--events", journal, "--control", 0.1, token="t") as started:
        started.journal = f"sqlite:///{journal}"
        yield started


def had(server, user):
    status, answer = server.ask("/history", {"user": user, "n": 1000})
    return {row["item"]: row["value"] for row in answer["items"]} if status == 200 else None


def test_a_click_gives_the_list_of_a_history_before_and_after_it_is_folded_in(
    shop, model, tmp_path
):
    pytest.importorskip("starlette")
    from rir_plugin.server.live.feed import Feed
    from rir_plugin.server.metrics import Metrics

    def listed(user):
        return feed.served.listed(Request(user), user)[0].items

    journal, metrics = new_journal(f"sqlite:///{tmp_path}/live.db"), Metrics(str(tmp_path))
    feed = Feed(model, metrics, journal.connection.database, 0, id, metrics.with_journal())
    clicks = {
        f"u{n}": {"item": f"{60 + n:03}", "kind": "view", "time": time.time()} for n in range(20)
    }
    assert all(listed(user) == shop.recommend_one(user)[0] for user in clicks)
    journal.append([arrival(user, **click) for user, click in clicks.items()])
    feed.read()
    expected = {
        user: shop.recommend_one(user, history=[click])[0] for user, click in clicks.items()
    }
    assert {user: listed(user) for user in clicks} == expected
    assert not feed.settled().pending
    assert not any(click["item"] in listed(user) for user, click in clicks.items())
    assert sum(len({*listed(user)} & {*expected[user]}) for user in clicks) > 0.8 * 10 * len(clicks)
    again = shop.recommend("u50", only_seen=True)
    assert feed.served.recommender.recommend("u50", only_seen=True)["item"].equals(again["item"])


def test_a_new_user_gets_the_models_list_and_an_old_event_starts_no_session(server):
    assert server.ask("/recommend", {"user": "zoe"})[1]["source"] == "best-sellers"
    server.post({"user": " zoe ", "item": "090", "kind": "view"})
    server.post({"user": "yan", "item": "090", "kind": "view", "time": time.time() - 7200})
    eventually(lambda: had(server, "zoe") and had(server, "yan"))
    for user, horizon, other in [("zoe", "next", "period"), ("yan", "period", "next")]:
        listed = server.items(user=user)
        assert listed == server.items(user=user, horizon=horizon)
        assert listed != server.items(user=user, horizon=other)
    assert server.items(user="zoe")[0] == "093"


def test_buying_again_follows_a_purchase(server):
    server.post({"user": "xia", "item": "011", "kind": "buy"}, {"user": "xia", "item": "new"})
    eventually(lambda: sorted(server.items(user="xia", only_seen=True)) == ["011", "new"])


def test_an_event_that_is_sent_again_counts_once(server):
    by_id, plain = {"user": "ida", "item": "001", "id": 7}, {"user": "ida", "item": "002"}
    timed = {"user": "ida", "item": "003", "time": "2024-03-01T10:30:00+01:00", "kind": "Buy"}
    assert server.post(by_id, timed, plain, plain) == {"accepted": 4, "skipped": 0}
    again = [by_id | {"id": "7"}, timed | {"time": 1709285400000, "kind": "buy"}, plain]
    assert server.post(*again, timed | {"order": "b"}) == {"accepted": 2, "skipped": 2}
    server.post({"user": "ida", "item": "004"})
    eventually(lambda: "004" in (had(server, "ida") or ()))
    # The last of those may be the first with its order, which is how the model compares events.
    assert had(server, "ida").items() >= {"001": 1, "002": 3}.items()


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        ({"item": None}, "item"),
        ({"user": " "}, "user"),
        ({"user": 1.5}, "user"),
        ({"item": "a\0b"}, "item"),
        ({"user": "x" * 1001}, "user"),
        ({"time": "yesterday"}, "time"),
        ({"time": "2999-01-01"}, "time"),
        ({"time": 45000}, "time"),
        ({"time": -1e300}, "time"),
        ({"time": True}, "time"),
        ({"value": "3"}, "value"),
        ({"value": 1e300}, "value"),
        ({"colour": "red"}, "colour"),
    ],
)
def test_a_batch_is_refused_whole_with_the_field_named(server, bad, field):
    good = {"user": "refused", "item": "001"}
    status, answer = server.ask("/events", {"events": [good, good | bad]})
    assert status == 422 and answer["field"].startswith(f"events.1.{field}")
    assert not execute(server.journal, "SELECT * FROM rir_events WHERE user_id = 'refused'")


@pytest.mark.parametrize("path", ["/events", "/forget"])
def test_writes_need_the_token_and_json(server, path):
    body = {"events": []} if path == "/events" else {"users": []}
    assert server.ask(path, body, Authorization="")[0] == 401
    assert server.ask(path, body, **{"Content-Type": "text/plain"})[0] == 415
    assert server.ask(path, body, **{"Content-Type": "Application/JSON; charset=utf-8"})[0] == 200
    assert path in server.ask("/openapi.json")[1]["paths"]


def test_not_all_users_of_the_file_can_be_forgotten(server):
    server.post({"user": "vic", "item": "001"})
    eventually(lambda: had(server, "vic"))
    assert server.ask("/forget", {"users": sorted(set(LOG["user"]))})[0] == 422


def test_the_journal_is_private_and_a_steady_tenth_get_best_sellers(server):
    assert {p.stat().st_mode & 0o777 for p in Path(server.journal[10:]).parent.glob("live*")} == {
        0o600
    }
    rules = {"where": {"brand": "b1"}, "include_seen": True}
    answers = [server.ask("/recommend", {"user": f"u{n}"} | rules)[1] for n in range(300)]
    control = [f"u{n}" for n, answer in enumerate(answers) if answer["control"]]
    assert 15 < len(control) < 45 and len({answer["id"] for answer in answers}) == 300
    for path, request in [("/similar", {"item": "004"}), ("/rank", {"candidates": ["004", "007"]})]:
        assert server.ask(path, request | {"user": control[0]})[1]["source"] == "best-sellers"
    for user in control:
        assert server.items(user=user, **rules) == server.items(history=[], **rules)
    select = "SELECT count(DISTINCT person) FROM rir_lists WHERE arm = 1"
    eventually(lambda: execute(server.journal, select)[0][0] >= len(control))


@pytest.mark.parametrize(("workers", "closing"), [(1, []), (2, [199, 399])])
def test_several_workers_end_a_busy_connection_so_that_it_can_move(model, workers, closing):
    with serving(model, "--workers", workers) as server:
        connection, closed = server.connection(), []
        for number in range(450):
            connection.request("GET", "/health")
            response = connection.getresponse()
            assert response.status == 200 and response.read()
            closed += [number] * response.will_close
        connection.close()
    assert closed == closing


def test_workers_reloads_kills_and_a_restart_lose_and_double_nothing(model, database):
    def buy(count):
        for _ in range(count):
            server.post({"user": "zoe", "item": "001"})

    def agree(count):
        eventually(lambda: all(had(server, "zoe") == {"001": count} for _ in range(12)))

    arguments = model, "--events", database, "--workers", 2
    with serving(*arguments, token="t") as server:
        buy(3)
        agree(3)
        assert main(["update", model, database, "--refit"]) == 0
        buy(2)
        eventually(lambda: server.metric("reloads_total") == 2)
        agree(5)
        os.kill(server.workers()[0], signal.SIGKILL)
        eventually(lambda: len(server.workers()) == 2 and server.metric("worker_restarts_total"))
        buy(1)
        agree(6)
        assert server.metric("events_total") == 6 and server.metric("workers") == 2
        assert 0 < server.metric("lag_seconds") < 20
        orphans = server.workers()
    eventually(lambda: all(_has_ended(pid) for pid in orphans))
    with serving(*arguments[:3], token="t") as server:
        agree(6)
        listed = server.ask("/recommend", {"user": "zoe"})[1]["id"]
        server.process.terminate()
        assert server.process.wait(30) == 0 and PASSWORD not in server.process.stderr.read()
    assert execute(database, "SELECT id FROM rir_lists") == [(listed,)]
    assert PASSWORD not in Path(f"{model}.journals").read_text()


def _has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except OSError:
        return True


def test_forgetting_leaves_no_bytes_and_lasts(model, database, tmp_path, monkeypatch):
    def files():
        return b"".join(path.read_bytes() for path in tmp_path.glob("shop.*"))

    def is_gone(user):
        rows = execute(database, f"SELECT * FROM rir_events WHERE user_id = '{user}'")
        return (
            not rows
            and user.encode() not in files()
            and user not in Recommender.load(model).user_ids
        )

    people = ["ann-leaves", "bob-stays", "cy-leaves", "dee-leaves"]
    events = [
        {"user": people[n % 4], "item": f"{n % 90:03}", "time": time.time() - 50 + n / 30}
        | {"order": f"order-of-{people[n % 4]}"}
        for n in range(2000)
    ]
    with serving(model, "--events", database, "--workers", 2, token="t") as server:
        server.post(*events[:1000])
        assert main(["update", model, database]) == 0
        server.post(*events[1000:])
        server.items(user="ann-leaves")
        assert b"ann-leaves" in files()
        assert server.ask("/forget", {"user": "ann-leaves"}) == (200, {"forgotten": 1})
        assert is_gone("ann-leaves") and all(had(server, "ann-leaves") is None for _ in range(8))
        assert not execute(database, "SELECT * FROM rir_lists")
        assert server.post(*events)["accepted"] == 0 and is_gone("ann-leaves")
        Recommender.load(model).forget("cy-leaves").save(model)
        eventually(lambda: is_gone("cy-leaves") and had(server, "cy-leaves") is None)
    if database.startswith("postgres"):  # whose password is stored nowhere
        assert main(["update", model, "--forget-user", "dee-leaves"]) == 1
        monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert main(["update", model, "--forget-user", "dee-leaves"]) == 0 and is_gone("dee-leaves")
    assert main(["update", model, database, "--refit"]) == 0
    LOG.to_parquet(log := tmp_path / "log.parquet")
    assert main(["fit", str(log), "--factors", "8", "-o", model]) == 0
    assert [is_gone(user) for user in people] == [True, False, True, True]


def test_lists_go_on_while_postgres_is_away(model, postgres):
    database, event = postgres.new_database(), {"user": "zoe", "item": "001"}
    with serving(model, "--events", database, token="t") as server:
        server.post(event)
        postgres.stop()
        try:
            status, answer = server.ask("/events", {"events": [event]})
            assert status == 503 and PASSWORD not in answer["error"]
            assert server.ask("/forget", {"user": "u1"})[0] == 503
            eventually(lambda: not server.ask("/health")[1]["journal"])
            Recommender.load(model).set_rules({"always": {"allow": ["005"]}}).save(model)
            eventually(lambda: server.items(user="u1", include_seen=True) == ["005"])
            following = "--follow", database, "--events", database
            with serving(model, *following, token="t") as restarted:
                assert restarted.items(user="u1", include_seen=True) == ["005"]
        finally:
            postgres.start()
        server.post(event)
        eventually(lambda: had(server, "zoe") == {"001": 2})
        eventually(lambda: execute(database, "SELECT * FROM rir_lists"))


def test_a_deleted_journal_takes_no_event(model, tmp_path):
    with serving(model, "--events", tmp_path / "live.db", token="t") as server:
        server.post(event := {"user": "zoe", "item": "001"})
        (tmp_path / "live.db").unlink()
        assert server.ask("/events", {"events": [event]})[0] == 503 and server.items(user="u1")


def test_the_shops_own_table_is_followed(database, tmp_path):
    store(database, "clicks", LOG, key=True)
    model, journal = str(tmp_path / "m"), str(tmp_path / "live.db")
    assert main(["fit", database, "--factors", "8", "-o", model]) == 0

    def insert(user, item):
        row = {"user": [user], "item": item, "time": int(time.time()), "event": "buy"}
        store(database, "clicks", pd.DataFrame(row))

    insert("zoe", "001")
    for item in ("002", "003"):
        with serving(model, "--events", journal, "--follow", database, token="t") as server:
            insert("zoe", None)
            insert("zoe", item)
            eventually(lambda item=item, server=server: item in (had(server, "zoe") or ()))
    assert main(["update", model, journal, database, "--skip-bad-rows"]) == 0
    assert len(Recommender.load(model).interactions.events) == len(LOG) + 3
    assert len(read_events(journal)) < 10


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--control 0.1", "needs a journal"),
        ("--follow shop.db", "needs a journal"),
        ("--events live.db --table a", "it is for --follow"),
        ("--events shop.db", "has other tables"),
        ("--events shop.npz", "not a database"),
        ("--events none/live.db", "No such file"),
        ("--events live.db --follow shop.db --table a", "has no table 'a'"),
        ("--events live.db --follow shop.db --table seen", "can't be followed"),
        ("--events live.db --follow shop.db --table other", "user"),
        ("--workers 999", "limit"),
    ],
)
def test_a_bad_start_names_its_cause(model, rir, flags, message):
    made = "CREATE TABLE other AS SELECT 1 AS a", "CREATE VIEW seen AS SELECT * FROM other"
    execute("sqlite:///shop.db", *made)
    assert message in rir(f"serve {model} --port 0 {flags}", 1)


def test_the_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    of_the_guide = {"StockCode": {"001": "85123A"}}
    store("sqlite:///shop.db", "orders", shop_export().replace(of_the_guide))
    products = shop_items().rename(columns={"item": "StockCode"}).replace(of_the_guide)
    store("sqlite:///shop.db", "products", products)
    guide = (ROOT / "docs/live.md").read_text("utf-8")
    code = "".join(code for _, code in EXAMPLE.findall(guide)).replace("\\\n", "")
    _, fit, _, serve, event, ask, *nightly = map(shlex.split, code.splitlines())
    of_units = [line.split()[1:] for line in guide.splitlines() if line.startswith("ExecStart=")]
    assert of_units[0] == serve[1:] and main(fit[1:]) == 0
    with serving(*serve[2:], token="t") as server:
        assert server.ask("/events", event[-1]) == (200, {"accepted": 1, "skipped": 0})
        eventually(lambda: "85123A" in had(server, 17850))
        assert server.ask("/recommend", ask[-1])[1]["items"]
        eventually(lambda: execute("sqlite:///live.db", "SELECT * FROM rir_lists"))
        assert [main(command) for command in (*(c[1:] for c in nightly), of_units[1])] == [0] * 3
    assert "(recommend)" in Path("earnings.html").read_text()
