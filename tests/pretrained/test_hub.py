"""Every hub here is a server of the test's own, on the loopback address."""

import hashlib
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pytest
from huggingface_hub import constants, file_download, hf_hub_download
from huggingface_hub.utils import _http

from encoder_lib.pretrained import ModelUnavailable, hub, load_text_encoder, pins
from encoder_lib.pretrained.__main__ import main
from encoder_lib.pretrained.hub import fetch

FILES = {
    "config.json": b'{"model_type": "gpt2"}',
    "tokenizer.json": b"{}",
    "preprocessor_config.json": b"{ }",
    "model.safetensors": bytes(2_000_000),
}


def digest(body):
    """The hub's ETag: SHA-256 for a large file, and git's hash for a small one."""
    if len(body) > 1000:
        return hashlib.sha256(body).hexdigest()
    return hashlib.sha1(b"blob %d\0%s" % (len(body), body)).hexdigest()


def flipped(body):
    return body[:-1] + b"\1"


def halved(body):
    return body[: len(body) // 2]


class Handler(BaseHTTPRequestHandler):
    """The server's `errors` come first, one to a request. It `holds` a file, and `sends` that."""

    def do_HEAD(self):
        server, file = self.server, self.path.rpartition("/")[2]
        server.requests.append((self.command, self.path))
        time.sleep(server.delay if file else 0)
        if file not in FILES:
            self.send_error(404)
            return b""
        body = server.holds(FILES[file])
        pinned = re.search("/([0-9a-f]{40})/", self.path)
        errors = server.errors[self.command]
        self.send_response(errors.pop() if errors else 200)
        self.send_header("X-Repo-Commit", pinned[1] if pinned else server.commit)
        self.send_header("ETag", server.etag(FILES[file]))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        body = self.server.sends(self.do_HEAD())
        with suppress(ConnectionError):  # a client need not read the body of an error
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def point_at(monkeypatch, tmp_path):
    def point(port):
        endpoint = f"http://127.0.0.1:{port}"
        template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    return point


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The pauses between tries, which are noted and not made."""
    pauses = []
    for module in (hub, _http, file_download):
        monkeypatch.setattr(module, "time", SimpleNamespace(sleep=pauses.append))
    return pauses


@pytest.fixture(params=["links", "copies"])
def either_cache(request, monkeypatch):
    """Windows seldom allows links."""
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_SYMLINKS", request.param == "copies")


@pytest.fixture
def pinned(monkeypatch):
    """The default models, at their revisions, with this hub's files for theirs."""
    for name, files in pins.DIGESTS.items():
        monkeypatch.setitem(pins.DIGESTS, name, {file: digest(FILES[file]) for file in files})


@pytest.fixture
def server(point_at):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.delay, server.commit = [], 0, "a" * 40
        server.errors = {"HEAD": [], "GET": []}
        server.holds, server.sends, server.etag = bytes, bytes, digest
        Thread(target=server.serve_forever, args=(0.01,)).start()
        point_at(server.server_port)
        yield server
        server.shutdown()


def downloads(server):
    return [path for method, path in server.requests if method == "GET" and "/resolve/" in path]


def read(name, file):
    return (fetch(name, file) / file).read_bytes()


def test_a_download_says_its_size_and_happens_once(server, capsys):
    folder = fetch("a/b", "config.json", "model.safetensors")
    assert sorted(os.listdir(folder)) == ["config.json", "model.safetensors"]
    assert (folder / "model.safetensors").read_bytes() == FILES["model.safetensors"]
    assert "model.safetensors of a/b: 2 MB" in capsys.readouterr().err
    server.requests.clear()
    assert fetch("a/b", "config.json", "model.safetensors") == folder
    assert server.requests == []


def test_files_come_from_one_revision(server):
    fetch("a/b", "config.json")
    server.commit = "b" * 40
    folder = fetch("a/b", "config.json", "tokenizer.json")
    assert sorted(os.listdir(folder)) == ["config.json", "tokenizer.json"]


def test_a_foreign_model_is_refused_before_its_weights_are_fetched(server):
    with pytest.raises(ValueError, match="gpt2"):
        load_text_encoder("a/b")
    assert downloads(server) == ["/a/b/resolve/main/config.json"]


def test_offline_uses_the_cache_and_asks_nothing(server, monkeypatch):
    folder = fetch("a/b", "config.json")
    server.requests.clear()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert fetch("a/b", "config.json") == folder
    with pytest.raises(ModelUnavailable, match="HF_HUB_OFFLINE.*HF_ENDPOINT"):
        fetch("a/b", "tokenizer.json")
    assert server.requests == []


@pytest.mark.parametrize("method", ["HEAD", "GET"])
@pytest.mark.parametrize("status", [429, 503])
class TestABusyServer:
    def test_is_asked_again(self, server, method, status):
        server.errors[method] = [status] * 3
        assert read("a/b", "config.json") == FILES["config.json"]
        assert server.errors[method] == []

    def test_is_given_up_at_last(self, server, method, status, pauses):
        server.errors[method] = [status] * 100
        with pytest.raises(ModelUnavailable, match=f"HTTP {status}"):
            fetch("a/b", "config.json")
        assert 10 < sum(pauses) < 30


@pytest.mark.parametrize("method", ["HEAD", "GET"])
@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_refusal_is_reported_at_once(server, method, status, pauses):
    server.errors[method] = [status]
    with pytest.raises(ModelUnavailable, match=f"Found no config.json.*HTTP {status}"):
        fetch("a/b", "config.json")
    assert pauses == []


@pytest.mark.parametrize("file", ["config.json", "model.safetensors"])
@pytest.mark.parametrize(
    ("fault", "spoil", "words"),
    [("sends", flipped, "checksum"), ("holds", halved, "checksum"), ("sends", halved, "failed")],
    ids=["wrong", "short on the mirror", "cut off"],
)
def test_a_bad_download_is_not_kept(server, either_cache, monkeypatch, file, fault, spoil, words):
    setattr(server, fault, spoil)
    with pytest.raises(ModelUnavailable, match=f"{file}.* {words}.*run this again"):
        fetch("a/b", file)
    with monkeypatch.context() as offline, pytest.raises(ModelUnavailable):
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        fetch("a/b", file)
    setattr(server, fault, bytes)
    assert read("a/b", file) == FILES[file]


def test_a_damaged_file_in_the_cache_is_refused_and_then_replaced(server, monkeypatch, capsys):
    server.sends = flipped
    path = Path(hf_hub_download("a/b", "model.safetensors"))
    server.sends = bytes
    with monkeypatch.context() as offline, pytest.raises(ModelUnavailable):
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        fetch("a/b", "model.safetensors")
    assert "cached model.safetensors of a/b does not match" in capsys.readouterr().err
    assert path.is_file()  # until there is a hub to replace it from
    assert read("a/b", "model.safetensors") == FILES["model.safetensors"]


def test_the_advice_helps_when_a_mirror_gives_no_digest(server):
    server.etag, server.holds = lambda body: "opaque", halved
    with pytest.raises(ValueError, match="is damaged.*delete the whole models--") as caught:
        load_text_encoder("a/b")
    server.holds = bytes
    shutil.rmtree(re.match(".*models--a--b", str(caught.value))[0])
    assert read("a/b", "config.json") == FILES["config.json"]


def test_the_defaults_are_fetched_at_their_revisions(server, pinned):
    assert main() == 0
    assert downloads(server) == [
        f"/{name}/resolve/{pins.REVISIONS[name]}/{file}"
        for name, own in [(hub.TEXT_MODEL, hub.TOKENIZER), (hub.DETR_MODEL, hub.PREPROCESSOR)]
        for file in (hub.CONFIG, own, hub.WEIGHTS)
    ]


def test_a_mirror_cannot_vouch_for_another_file_as_a_default(server, either_cache, capsys):
    assert main() == 1
    assert capsys.readouterr().err.count("does not match its checksum") == 2


def test_a_default_cached_as_main_is_used_only_if_it_is_the_pinned_one(
    server, either_cache, pinned
):
    hf_hub_download(hub.DETR_MODEL, "config.json")
    server.commit = pins.REVISIONS[hub.TEXT_MODEL]
    path = Path(hf_hub_download(hub.TEXT_MODEL, "config.json"))
    server.requests.clear()
    assert fetch(hub.TEXT_MODEL, "config.json") == path.parent
    assert server.requests == []
    assert fetch(hub.DETR_MODEL, "config.json").name == pins.REVISIONS[hub.DETR_MODEL]
    path.write_bytes(flipped(FILES["config.json"]))
    assert read(hub.TEXT_MODEL, "config.json") == FILES["config.json"]


def test_a_mirror_may_be_slower_with_a_file_than_with_its_first_answer(server, monkeypatch):
    monkeypatch.setenv("ENCODER_LIB_HUB_WAIT", "1")
    server.delay = 1.1
    assert (fetch("a/b", "config.json") / "config.json").is_file()


@pytest.mark.parametrize("listens", [False, True], ids=["refused", "silent"])
def test_it_gives_up_when_nothing_answers(point_at, monkeypatch, listens, pauses):
    monkeypatch.setenv("ENCODER_LIB_HUB_WAIT", "0.2")
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10**9)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        point_at(port.getsockname()[1])
        with pytest.raises(ModelUnavailable, match="did not answer.*HF_ENDPOINT"):
            fetch("a/b", "config.json")
    assert pauses == []


def test_a_hub_that_comes_back_is_used_by_the_same_process(server, monkeypatch):
    with monkeypatch.context() as down, pytest.raises(ModelUnavailable, match="did not answer"):
        down.setattr(Handler, "do_HEAD", lambda handler: None)
        fetch("a/b", "config.json")
    assert read("a/b", "config.json") == FILES["config.json"]


@pytest.mark.parametrize("wait", ["soon", "0", "nan"])
def test_a_bad_wait_is_named(server, monkeypatch, wait):
    monkeypatch.setenv("ENCODER_LIB_HUB_WAIT", wait)
    with pytest.raises(ValueError, match="ENCODER_LIB_HUB_WAIT"):
        fetch("a/b", "config.json")


@pytest.mark.parametrize("source", ["", "./gone", "a/b/c", "C:\\models", "a--b", Path("gone")])
def test_what_is_neither_a_folder_nor_a_name_is_not_asked_for(server, source):
    with pytest.raises(ModelUnavailable, match="neither a folder nor"):
        fetch(source, "config.json")
    assert server.requests == []


def test_two_processes_share_one_download_from_hf_endpoint(server, tmp_path):
    server.delay = 0.05
    environment = {name: value for name, value in os.environ.items() if "HF_" not in name} | {
        "HF_ENDPOINT": constants.ENDPOINT,
        "HF_HOME": str(tmp_path),
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }
    code = f"from encoder_lib.pretrained.hub import fetch; fetch('a/b', *{list(FILES)})"
    both = [subprocess.Popen([sys.executable, "-c", code], env=environment) for _ in range(2)]
    assert [process.wait(timeout=120) for process in both] == [0, 0]
    assert len(downloads(server)) == len(set(downloads(server))) == len(FILES)
    assert read("a/b", "model.safetensors") == FILES["model.safetensors"]
