"""S3 servers that misbehave, played by a small one on loopback. tests/stack has a real one."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import s3fs

from rockcore.common.errors import BadInput, RockcoreError
from rockcore.store.ledger import Ledger
from rockcore.store.objects import Store


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # clients wait for "100 Continue"

    def answer(self):
        server, key = self.server, self.path.partition("?")[0]
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, code = 200, ""
        if server.fault and self.command in server.failing:
            status, code = server.fault
        elif self.command == "PUT":
            if server.honours and self.headers["If-None-Match"] and key in server.puts:
                status, code = 412, "PreconditionFailed"
            server.puts.append(key)
        elif "list-type" not in self.path:
            status, code = 404, "NoSuchKey"
        body = f"<Error><Code>{code}</Code></Error>" if code else "<ListBucketResult/>"
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body.encode())

    do_GET = do_HEAD = do_PUT = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.fault, server.failing, server.honours = None, ("GET", "HEAD", "PUT"), True
        server.puts = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        s3fs.S3FileSystem.clear_instance_cache()
        server.store = Store("s3://bucket/site")
        yield server
        s3fs.S3FileSystem.clear_instance_cache()
        server.shutdown()


def test_a_server_that_ignores_if_none_match_gets_nothing_but_the_probe(server):
    server.honours = False
    ledger = Ledger(server.store, "events")
    for write in (lambda: ledger.append(dict), lambda: server.store.put("a", b"1")):
        with pytest.raises(BadInput, match="does not honour If-None-Match"):
            write()
    assert set(server.puts) == {"/bucket/site/.create-probe"}


def test_a_sound_server_is_probed_once(server):
    assert [Store(server.store.url).create("a", b"1") for _ in range(2)] == [True, False]
    assert len(server.puts) == 2 + 2


def test_keys_that_cannot_write_can_read(server):
    server.fault, server.failing = (403, "AccessDenied"), ("PUT",)
    assert Ledger(server.store.checked(), "events").events == []
    with pytest.raises(PermissionError, match="profile or role"):
        server.store.create("a", b"1")


@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [
        (500, "InternalError", "does not answer"),
        (403, "AccessDenied", "is denied"),
        (400, "ExpiredToken", "token has expired"),
        (403, "RequestTimeTooSkewed", "clock skew"),
    ],
)
def test_a_failure_is_named_and_never_taken_for_absence(server, status, code, cause):
    store, server.fault = server.store, (status, code)
    for read in (
        store.exists,
        store.names,
        store.get,
        store.stamps,
        lambda key: Ledger(store, key),
    ):
        with pytest.raises(OSError, match=cause) as raised:
            read("events")
        assert not isinstance(raised.value, FileNotFoundError | BadInput)
    with pytest.raises(RockcoreError, match=cause):
        store.checked()
