"""Downloads, against a hub that runs inside the test."""

import hashlib
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import octavo
import pytest
from encoder.tiny_model import write_model
from huggingface_hub import hf_hub_download, scan_cache_dir, snapshot_download

NAME = "maker/tiny"
FIRST, SECOND = "1" * 40, "2" * 40
WEIGHTS = "model.safetensors"


class Handler(BaseHTTPRequestHandler):
    """Like the real hub, it sends large files by a redirect to another origin."""

    def do_GET(self):
        hub = self.server.hub
        hub.requests.append((self.command, self.path, self.headers["Authorization"]))
        if hub.status:
            return self.answer(hub.status)
        if self.path.startswith("/storage/"):
            body = (hub.commits[self.path.removeprefix("/storage/")] / WEIGHTS).read_bytes()
            return self.answer(200, {"ETag": '"storage"'}, hub.spoil(body), len(body))
        if not self.path.startswith(f"/{NAME}/resolve/"):
            return self.answer(404)
        revision, file = self.path.split("/", 5)[4:]
        commit = hub.main if revision == "main" else revision
        if commit not in hub.commits or not (hub.commits[commit] / file).is_file():
            return self.answer(404)
        body = (hub.commits[commit] / file).read_bytes()
        headers = {"X-Repo-Commit": commit}
        if file == WEIGHTS:
            headers["X-Linked-ETag"] = f'"{hashlib.sha256(body).hexdigest()}"'
            headers["X-Linked-Size"] = len(body)
            return self.answer(302, headers | {"Location": f"{hub.storage}/storage/{commit}"})
        git_id = hashlib.sha1(b"blob %d\0" % len(body) + body).hexdigest()
        return self.answer(200, headers | {"ETag": f'W/"{git_id}"'}, body)

    do_HEAD = do_GET

    def answer(self, status, headers=None, body=b"an explanation", length=None):
        self.send_response(status)
        for name, value in {"Content-Length": length or len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Hub:
    def __init__(self, folder):
        self.commits = {
            FIRST: write_model(folder / "first"),
            SECOND: write_model(folder / "second", seed=1),
        }
        self.main = FIRST
        self.cache = folder / "home" / "hub"
        self.requests = []
        self.status = None
        self.spoil = lambda body: body
        self.servers = [ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
        self.url, self.storage = (f"http://127.0.0.1:{s.server_port}" for s in self.servers)
        for server in self.servers:
            server.hub = self
            threading.Thread(target=server.serve_forever, args=[0.01]).start()

    def stop(self):
        for server in self.servers:
            server.shutdown()
            server.server_close()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    hub = Hub(tmp_path)
    for variable in ["HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN", "HF_TOKEN_PATH"]:
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HF_HOME", str(hub.cache.parent))
    monkeypatch.setenv("HF_ENDPOINT", hub.url + "/")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield hub
    hub.stop()


def load(model=NAME, **options):
    return octavo.Encoder(model, device="cpu", **options)


def failure(model=NAME, **options):
    with pytest.raises(octavo.Error) as caught:
        load(model, **options)
    return caught.value


def test_a_model_is_downloaded_once(hub):
    encoder = load()
    assert encoder.revision == FIRST
    np.testing.assert_array_equal(encoder.encode("a"), load(hub.commits[FIRST]).encode("a"))
    hub.requests.clear()
    assert load().revision == FIRST
    assert hub.requests == []


def test_hugging_faces_client_reads_our_cache(hub):
    load()
    assert scan_cache_dir(hub.cache).warnings == []
    path = hf_hub_download(
        NAME, "1_Pooling/config.json", cache_dir=hub.cache, local_files_only=True
    )
    assert path.startswith(snapshot_download(NAME, cache_dir=hub.cache, local_files_only=True))


def test_we_read_its_cache(hub):
    hf_hub_download(NAME, WEIGHTS, cache_dir=hub.cache, endpoint=hub.url)
    hub.requests.clear()
    assert load().max_tokens == 128  # The files that it left out are fetched, not taken as absent.
    assert not any(WEIGHTS in path for _, path, _ in hub.requests)


def test_a_cached_revision_stays_until_another_is_asked_for(hub):
    load()
    hub.main = SECOND
    assert load().revision == FIRST
    assert load(revision="main").revision == SECOND
    assert load(revision=FIRST).revision == FIRST
    assert load().revision == SECOND


def test_loads_at_the_same_time_share_one_download(hub):
    with ThreadPoolExecutor(4) as pool:
        assert {encoder.revision for encoder in pool.map(load, [NAME] * 4)} == {FIRST}
    assert sum(path.startswith("/storage") for _, path, _ in hub.requests) == 1


@pytest.mark.parametrize(
    ("spoil", "words"),
    [(lambda body: body[:-1] + b"!", "checksum"), (lambda body: body[:1000], "failed")],
)
def test_a_bad_download_leaves_nothing_behind(hub, spoil, words):
    hub.spoil = spoil
    error = failure()
    assert (error.code, words in error.cause) == ("network", True)
    assert [*hub.cache.rglob(WEIGHTS), *hub.cache.rglob("*.incomplete")] == []
    hub.spoil = lambda body: body
    assert load().revision == FIRST


def test_deleted_blobs_are_fetched_again(hub):
    load()
    shutil.rmtree(hub.cache / "models--maker--tiny" / "blobs")
    assert load().dimension == 64


def test_no_network_and_no_cache_says_what_to_do(hub):
    hub.stop()
    error = failure()
    assert error.code == "network"
    assert f"{NAME} is not in {hub.cache}" in error.cause
    assert f"octavo models pull {NAME}" in error.remedy


def test_offline_mode_makes_no_request(hub, monkeypatch):
    load()
    hub.requests.clear()
    monkeypatch.setenv("HF_HUB_OFFLINE", "True")
    assert load(revision="main").revision == FIRST
    assert "HF_HUB_OFFLINE" in failure(revision=SECOND).cause
    assert "HF_HUB_OFFLINE" in failure("maker/other").cause
    assert hub.requests == []


def test_the_token_goes_to_the_hub_alone(hub):
    hub.cache.parent.mkdir()
    (hub.cache.parent / "token").write_text("hf_example\r\n")
    load()
    sent = {(path.startswith("/storage"), header) for _, path, header in hub.requests}
    assert sent == {(False, "Bearer hf_example"), (True, None)}


@pytest.mark.parametrize(
    ("status", "code", "words"),
    [(401, "not_found", "HF_TOKEN"), (404, "not_found", "no such model"), (503, "network", "503")],
)
def test_refusals_are_explained(hub, status, code, words):
    hub.status = status
    error = failure()
    assert (error.code, words in str(error)) == (code, True)


def test_names_cannot_reach_outside_the_cache(hub):
    for name in ["", "../absent", "a/b/c", "a--b/c", "a/b?c", "a b"]:
        assert "neither a folder nor a name" in failure(name).cause
    assert failure(revision="../x").code == "invalid_argument"
    assert hub.requests == []
    modules = hub.commits[FIRST] / "modules.json"
    modules.write_text(modules.read_text().replace("1_Pooling", "../../outside"))
    assert "refers to a file" in failure().cause


def test_an_unsupported_model_is_refused_before_its_weights_are_fetched(hub):
    (hub.commits[FIRST] / "config.json").write_text('{"model_type": "t5"}')
    assert failure().code == "unsupported"
    assert not any(WEIGHTS in path for _, path, _ in hub.requests)
