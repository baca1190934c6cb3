"""A bare MCP client over real pipes, which fails on any line of stdout that is not JSON."""

import itertools
import json
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import Future

from shared_data import ROOT

COMMAND = [sys.executable, str(ROOT / "online_search.py")]


def run_command(env, *args, command=COMMAND, **options):
    options = {"encoding": "utf-8", "timeout": 120, "stdin": subprocess.DEVNULL} | options
    return subprocess.run([*command, *args], env=env, capture_output=True, **options)


class StdioClient:
    def __init__(self, env, command=COMMAND, cwd=None):
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.errors}
        self.process = subprocess.Popen(command, env=env, cwd=cwd, **pipes)
        self.ids = itertools.count(1)
        self.lock = threading.Lock()
        self.pending = {}
        self.notifications = []
        self.invalid_lines = []
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
        hello["clientInfo"] = {"name": "tests", "version": "1"}
        self.greeting = self.request("initialize", hello).result(60)["result"]
        self.notify("notifications/initialized")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
        self.errors.close()

    def read(self):
        for line in self.process.stdout:
            try:
                message = json.loads(line)
            except ValueError:
                self.invalid_lines.append(line)
                continue
            if "id" in message:
                self.pending.pop(message["id"]).set_result(message)
            else:
                self.notifications.append(message)

    def notify(self, method, params=None, **more):
        message = {"jsonrpc": "2.0", "method": method, "params": params or {}, **more}
        with self.lock:
            self.process.stdin.write(json.dumps(message).encode() + b"\n")
            self.process.stdin.flush()

    def request(self, method, params=None):
        response = Future()
        response.id = next(self.ids)
        self.pending[response.id] = response
        self.notify(method, params, id=response.id)
        return response

    def start(self, tool, **arguments):
        return self.request("tools/call", {"name": tool, "arguments": arguments})

    def call(self, tool, **arguments):
        """Return the response's text and whether it is an error."""
        result = self.start(tool, **arguments).result(90)["result"]
        [block] = result["content"]
        return block["text"], result.get("isError", False)

    def cancel(self, response):
        self.notify("notifications/cancelled", {"requestId": response.id})

    def log(self):
        self.errors.seek(0)
        return self.errors.read().decode()

    def close(self):
        self.process.stdin.close()
        try:
            code = self.process.wait(10)
        finally:
            self.process.kill()
        self.reader.join(5)
        self.process.stdout.close()
        assert not self.invalid_lines
        return code
