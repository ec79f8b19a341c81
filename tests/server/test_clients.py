"""Other people's clients, silent ones, and the server's description of itself."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time

import pytest

from rir_plugin import HybridRIR, Recommender
from support.serving import serving
from support.shop import shop_items, shop_log

BODY = '{"user": "u1", "n": 2}'
JAVA = """
import java.net.URI;
import java.net.http.*;

public class Ask {
    public static void main(String[] given) throws Exception {
        var client = HttpClient.newHttpClient();
        var request = HttpRequest.newBuilder(URI.create(given[0]))
            .POST(HttpRequest.BodyPublishers.ofString(given[1])).build();
        client.send(request, HttpResponse.BodyHandlers.ofString());  // and again on that connection
        System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
    }
}
"""
NODE = "fetch(process.argv[1], {method: 'POST', body: process.argv[2]})"
PYTHON = """
import sys, urllib.request
print(urllib.request.urlopen(sys.argv[1], sys.argv[2].encode()).read().decode())
"""
CLIENTS = {
    "java": ["java", "Ask.java", "URL", BODY],
    "node": ["node", "-e", NODE + ".then(r => r.text()).then(console.log)", "URL", BODY],
    "curl": ["curl", "-sS", "URL", "-d", BODY],
    "curl with h2c": ["curl", "-sS", "--http2", "URL", "-d", BODY],
    "curl in chunks": [
        "curl",
        "-sS",
        "--http2",
        "-H",
        "Transfer-Encoding: chunked",
        "URL",
        "-d",
        BODY,
    ],
    "python": [sys.executable, "-c", PYTHON, "URL", BODY],
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "model"
    shop = Recommender(HybridRIR(8, random_state=0))
    shop.fit(shop_log(60, 80, 900), False, item_features=shop_items(80), save_to=path)
    return path


@pytest.fixture(scope="module")
def server(path):
    with serving(path, "--no-token", token="s3cret") as running:
        yield running


@pytest.mark.parametrize("name", CLIENTS)
def test_a_real_client_gets_its_list(server, name, tmp_path):
    if not shutil.which(CLIENTS[name][0]) and "CI" not in os.environ:
        pytest.skip(f"there is no {name}")
    (tmp_path / "Ask.java").write_text(JAVA)
    url = f"http://127.0.0.1:{server.port}/recommend"
    command = [url if part == "URL" else part for part in CLIENTS[name]]
    direct = os.environ | {"no_proxy": "127.0.0.1"}
    printed = subprocess.check_output(command, cwd=tmp_path, env=direct, timeout=60)
    assert json.loads(printed) == server.ask("/recommend", BODY)[1]


def test_an_offer_of_an_upgrade_may_come_in_pieces_and_twice(server):
    head = "POST /recommend HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n"
    request = f"{head}Content-Length: {len(BODY)}\r\n\r\n{BODY}".encode()
    with socket.create_connection(("127.0.0.1", server.port), 10) as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in request:
            client.sendall(bytes([byte]))
        client.sendall(2 * request)
        answers = b""
        while answers.count(b'"skipped"') < 3 and (part := client.recv(4096)):
            answers += part
    assert answers.count(b"200 OK") == 3


def test_connections_that_stall_are_dropped_and_a_busy_one_is_not(server):
    post = b"POST /recommend HTTP/1.1\r\nHost: localhost\r\n"
    starts = [b"", post, post + b"Content-Length: 9\r\n\r\n{", b"GET /health HTTP/1.1\r\n\r\nG"]
    with contextlib.ExitStack() as stack:
        clients = [socket.create_connection(("127.0.0.1", server.port), 20) for _ in starts]
        for client, start in zip(clients, starts, strict=True):
            stack.enter_context(client).sendall(start)
        busy = stack.enter_context(contextlib.closing(server.connection()))
        for _ in range(5):
            busy.request("POST", "/recommend", BODY)
            assert json.load(busy.getresponse())["items"]
            with contextlib.suppress(OSError):
                clients[1].sendall(b"X-Slow: 1\r\n")
            time.sleep(2.1)
        for client in clients:
            with contextlib.suppress(ConnectionResetError):
                while client.recv(4096):  # which times out while the connection is open
                    pass
        busy.request("GET", "/health")
        assert busy.getresponse().status == 200


def test_a_whole_float_is_a_count_and_every_refusal_is_described(server, path):
    assert (
        len(server.ask("/recommend", {"user": "u1", "n": 5.0, "cap": {"brand": 9.0}})[1]["items"])
        == 5
    )
    paths = server.ask("/openapi.json")[1]["paths"]
    assert list(paths["/health"]["get"]["responses"]) == ["200"]
    with serving(path) as local:
        for route, body in (("/recommend", BODY), ("/model", None), ("/history", BODY)):
            status = local.ask(route, body, Host="shop.example")[0]
            assert status in (401, 403)
            assert str(status) in paths[route]["post" if body else "get"]["responses"]


def test_it_keeps_to_its_description(server, tmp_path):
    pytest.importorskip("schemathesis")
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,"
    checks += "response_schema_conformance,negative_data_rejection,unsupported_method"
    command = [
        sys.executable,
        "-c",
        "from schemathesis.cli import schemathesis as run; run()",
        "run",
    ]
    command += [f"http://127.0.0.1:{server.port}/openapi.json", "--checks", checks, "--seed", "0"]
    command += ["--max-examples", "25", "--phases", "fuzzing", "-H", "Authorization: Bearer s3cret"]
    direct = os.environ | {"no_proxy": "127.0.0.1"}
    run = subprocess.run(
        command, cwd=tmp_path, env=direct, capture_output=True, text=True, timeout=200
    )
    assert run.returncode == 0, run.stdout[-4000:]
    assert "Tested: 9" in run.stdout
