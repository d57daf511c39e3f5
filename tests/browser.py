"""Headless Chromium, driven through its debugging pipe."""

import json
import os
import subprocess
from contextlib import contextmanager

FLAGS = ["--headless", "--no-sandbox", "--no-first-run", "--remote-debugging-pipe"]
FLAGS += ["--disable-gpu", "--disable-quic", "--disable-sync"]
FLAGS += ["--disable-background-networking", "--disable-component-update"]


class Page:
    def __init__(self, process):
        self._process, self._unread, self._session, self.events = process, b"", {}, []
        target = self.ask("Target.createTarget", url="about:blank")
        self._session = self.ask("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.ask(f"{domain}.enable")

    def _next(self, wanted):
        while True:
            while b"\0" not in self._unread:
                chunk = os.read(self._process.stdout.fileno(), 1 << 20)
                assert chunk, "Chromium ended"
                self._unread += chunk
            text, _, self._unread = self._unread.partition(b"\0")
            self.events.append(json.loads(text))
            if wanted(self.events[-1]):
                return self.events.pop()

    def ask(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self._session}
        os.write(self._process.stdin.fileno(), json.dumps(message).encode() + b"\0")
        return self._next(lambda each: "id" in each)["result"]

    def evaluate(self, script):
        return self.ask("Runtime.evaluate", expression=script, returnByValue=True)["result"][
            "value"
        ]

    def open(self, path, width):
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.ask("Emulation.setDeviceMetricsOverride", **screen)
        self.ask("Page.navigate", url=path.as_uri())
        while not self.evaluate(
            "location.protocol == 'file:' && document.readyState == 'complete'"
        ):
            pass

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]


@contextmanager
def browser(profile):
    pipes = 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
    command = ["sh", "-c", pipes, "sh", *FLAGS, f"--user-data-dir={profile}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Page(process)
