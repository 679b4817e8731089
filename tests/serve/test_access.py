"""Who may call, how the server starts, and what it says of itself."""

import subprocess
import sys
from pathlib import Path

import pytest
from ingest.kit import OCTAVO, octavo
from serve.kit import ONE_PAGE, Server, data_of, environment, failure_of

KEY = "s3cret-key"


@pytest.fixture(scope="module")
def guarded(index):
    with Server("--index", index, key=KEY, OCTAVO_API_KEY=KEY) as server:
        yield server


def test_the_key_guards_every_route_but_health(guarded):
    paths = guarded.get("/openapi.json").json()["paths"]
    routes = [(m, path) for path in paths for m in ["get", "post"] if m in paths[path]]
    assert len(routes) >= 8
    for wrong in ["Bearer", f"Bearer {KEY[:-1]}", f"Bearer {KEY}{KEY}", f"Basic  {KEY}", ""]:
        for method, path in routes:
            response = guarded.http.request(method, path, headers={"Authorization": wrong})
            assert response.status_code == (200 if path in ["/health", "/"] else 401), path
    assert data_of(guarded.send(ONE_PAGE, headers={"Authorization": f"bearer {KEY}"}))
    assert KEY not in guarded.log() + guarded.get("/info").text


def test_without_a_key_it_does_not_answer_to_a_websites_name(server, guarded):
    website = {"Host": "site.example:3002"}
    assert failure_of(server.get("/info", headers=website))[0] == 403
    for name in ["localhost:3002", "127.0.0.1", "[::1]:3002", "octavo.localhost", "octavo"]:
        assert data_of(server.get("/info", headers={"Host": name}))
    assert data_of(guarded.get("/info", headers=website))
    with Server("--no-api-key") as open_server:
        assert data_of(open_server.get("/info", headers=website))


def test_what_cannot_work_is_refused_at_the_start(server, index, tmp_path):
    for arguments, status, named in [
        (["--host", "0.0.0.0", "--port", 0], 2, "--no-api-key"),
        (["--api-key", "", "--port", 0], 2, "--api-key"),
        (["--port", 70_000], 2, "--port"),
        (["--port", server.port], 1, "in use"),
        (["--port", 0, "--index", tmp_path], 1, "no manifest.json"),
        (["--port", 0, "--index", index, "--model", "other/model"], 2, "was made with"),
        (["--port", 0, "--trace", tmp_path / "none" / "trace.json"], 1, "cannot write"),
    ]:
        result = octavo("serve", *arguments, env=environment())
        assert result.returncode == status, result.stderr
        assert named in result.stderr


def test_unknown_routes_and_methods(server):
    assert failure_of(server.get("/etc/passwd"))[:2] == (404, "not_found")
    response = server.get("/parse")
    assert (failure_of(response)[0], response.headers["Allow"]) == (405, "POST")
    assert server.http.head("/health").status_code == 200


def test_metrics_count_requests_and_pages(server):
    series = [
        ("octavo_requests_total", {"route": "/parse", "status": "200"}),
        ("octavo_request_duration_seconds_bucket", {"route": "/parse", "le": "+Inf"}),
        ("octavo_pages_total", {"text_source": "layer"}),
        ("octavo_warnings_total", {"code": "pages_missing"}),
    ]
    before = [server.metric(name, **labels) for name, labels in series]
    server.send(ONE_PAGE, {"page_range": "1-2"})
    assert [server.metric(name, **labels) - 1 for name, labels in series] == before
    assert server.metric("process_resident_memory_bytes") > 1e6


def test_other_commands_load_no_network_library():
    result = subprocess.run(
        [*OCTAVO, "--version"], env=environment(LD_DEBUG="files"), capture_output=True, text=True
    )
    after_exec = result.stderr[result.stderr.index("needed by octavo") :]
    assert not [name for name in ["microhttpd", "gnutls", "libcurl"] if name in after_exec]


def test_schemathesis_finds_nothing(guarded, tmp_path):
    command = [sys.executable, "-m", "schemathesis.cli"]
    command += ["--config-file", Path(__file__).with_name("schemathesis.toml")]
    command += ["run", f"{guarded.url}/openapi.json", "--header", f"Authorization: Bearer {KEY}"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
