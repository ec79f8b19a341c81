"""`rir serve` as a process of its own, on a free port of this machine."""

import contextlib
import http.client
import json
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass
class Server:
    process: subprocess.Popen
    port: int
    token: str | None
    explorer: str | None = None  # the printed address, with the token that was made

    def connection(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)

    def ask(self, path, body=None, **headers):
        """The status, and the answer as JSON or text."""
        headers = ({"Authorization": f"Bearer {self.token}"} if self.token else {}) | headers
        if path in ("/events", "/forget"):
            headers = {"Content-Type": "application/json"} | headers
        with contextlib.closing(self.connection()) as connection:
            sent = json.dumps(body) if isinstance(body, dict | list) else body
            connection.request("GET" if body is None else "POST", path, sent, headers)
            response = connection.getresponse()
            is_json, text = "json" in response.headers["content-type"], response.read().decode()
            return response.status, json.loads(text) if is_json else text

    def post(self, *events):
        status, answer = self.ask("/events", {"events": list(events)})
        assert status == 200, answer
        return answer

    def items(self, **request):
        status, answer = self.ask("/recommend", request)
        assert status == 200, answer
        return [row["item"] for row in answer["items"]]

    def metric(self, name):
        lines = self.ask("/metrics")[1].splitlines()
        return sum(float(line.split()[-1]) for line in lines if re.match(f"rir_{name}[ {{]", line))

    def workers(self):
        children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text()
        commands = {int(pid): Path(f"/proc/{pid}/cmdline").read_text() for pid in children.split()}
        return [pid for pid, command in commands.items() if "spawn_main" in command]


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)


@contextlib.contextmanager
def serving(*arguments, token=None):
    pytest.importorskip("starlette", reason="the extra [serve] is not installed")
    command = [sys.executable, "-m", "rir_plugin.cli", "serve", *map(str, arguments), "--port=0"]
    environment = {k: v for k, v in (os.environ | {"RIR_TOKEN": token}).items() if v is not None}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # Under nohup the server would inherit an ignored SIGHUP, but it does not inherit a handler.
    hangup = signal.signal(signal.SIGHUP, lambda *_: None)
    with subprocess.Popen(command, env=environment, **pipes) as process:
        signal.signal(signal.SIGHUP, hangup)
        try:
            line = process.stdout.readline()
            assert "http://127.0.0.1:" in line, process.stderr.read()
            server = Server(process, int(line.rpartition(":")[2]), token)
            if token is None:
                server.explorer = process.stdout.readline().split()[-1]
            yield server
        finally:
            process.kill()
