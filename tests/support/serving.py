"""`rir serve` as a process of its own, on a free port of this machine."""

import contextlib
import http.client
import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass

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
        with contextlib.closing(self.connection()) as connection:
            sent = json.dumps(body) if isinstance(body, dict | list) else body
            connection.request("GET" if body is None else "POST", path, sent, headers)
            response = connection.getresponse()
            is_json, text = "json" in response.headers["content-type"], response.read().decode()
            return response.status, json.loads(text) if is_json else text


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
