"""Debian's Firefox, driven through WebDriver BiDi. Playwright needs a build of its own."""

import base64
import json
import re
from contextlib import contextmanager
from pathlib import Path

from websockets.sync.client import connect

from tests.processes import until
from tests.stack.parts import Part

# It looks up no host, and so calls none.
OFFLINE = {"network.dns.disabled": True, "network.trr.mode": 5, "network.proxy.type": 0}


class Tab:
    def __init__(self, socket):
        self.socket = socket
        self.send("session.new", capabilities={})
        self.id = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **parameters):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        answer = json.loads(self.socket.recv(timeout=180))
        assert answer["type"] == "success", answer
        return answer["result"]

    def open(self, path, width):
        """Show a report, and wait until it has drawn every figure."""
        size = {"width": width, "height": 800}
        self.send("browsingContext.setViewport", context=self.id, viewport=size)
        address = Path(path).resolve().as_uri()
        self.send("browsingContext.navigate", context=self.id, url=address, wait="complete")
        until(lambda: self.evaluate("'drawn' in document.body.dataset"), every_s=1)

    def evaluate(self, script):
        asked = {"expression": f"JSON.stringify(({script}) ?? null)", "awaitPromise": False}
        result = self.send("script.evaluate", target={"context": self.id}, **asked)
        return json.loads(result["result"]["value"])

    def save(self, path):
        """Print to a .pdf file, or take a picture."""
        action = "print" if path.suffix == ".pdf" else "captureScreenshot"
        data = self.send(f"browsingContext.{action}", context=self.id)["data"]
        path.write_bytes(base64.b64decode(data))


@contextmanager
def firefox_tab(profile):
    preferences = (
        f'user_pref("{name}", {json.dumps(value)});\n' for name, value in OFFLINE.items()
    )
    (profile / "user.js").write_text("".join(preferences))
    options = ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", 0]
    firefox = Part(profile / "log", "firefox-esr", *options)
    try:
        address = until(lambda: re.search(r"ws://127.0.0.1:\d+", firefox.log.read_text()))[0]
        with connect(f"{address}/session", max_size=None, proxy=None, open_timeout=60) as socket:
            yield Tab(socket)
    finally:
        firefox.process.terminate()
        firefox.process.wait()
