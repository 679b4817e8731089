"""An ingest on a Dask cluster gives what one machine gives."""

import os
import shutil
import signal
import socket
import subprocess
import threading
import time
import uuid

import pytest
from ingest.kit import (
    DOCUMENTS,
    OCTAVO,
    assert_same_rows,
    documents_done,
    octavo,
    prose,
    stored,
    write_pdf,
)
from local_cluster import local_client, worker_pids
from octavo import Error, ingest
from octavo._cluster_worker import claim_gpu
from waiting import wait_until

from benchmarks.ingest_kit import assert_same_folder
from parse.vision import models


@pytest.fixture(scope="module")
def client():
    with local_client() as client:
        yield client


def test_same_chunks_and_each_worker_loads_the_model_once(client, corpus, model, out, unbroken):
    def loads():
        from octavo._cluster_worker import _model

        return _model.cache_info().misses

    before = client.run(loads)
    report = ingest(corpus, out, model=model, client=client)
    assert (report.added, report.pages, report.failed) == (DOCUMENTS, DOCUMENTS, [])
    assert_same_rows(out, unbroken)
    assert all(count - before[worker] <= 1 for worker, count in client.run(loads).items())
    assert ingest(corpus, out, client=client).unchanged == DOCUMENTS


def test_workers_find_a_detector_named_from_the_callers_folder(
    client, corpus, model, tmp_path, monkeypatch
):
    models.detector(tmp_path / "detector", [[0, 0.9, 0, 0, 1, 1]])
    monkeypatch.chdir(tmp_path)
    options = {"model": model, "client": client, "layout": "vision", "vision_model": "detector"}
    one = min(corpus.rglob("*.pdf"))
    assert ingest(one, "first", **options).added == 1
    with pytest.raises(Error, match=r"worker .*cuda|worker .*CUDA"):
        ingest(one, "second", **options, vision_device="cuda")


@pytest.mark.parametrize("begun_on_cluster", [True, False])
def test_begun_on_one_and_finished_on_the_other(
    client, corpus, model, out, unbroken, begun_on_cluster
):
    first = ["ingest", corpus, "-o", out, "--model", model]
    second = list(first)
    (first if begun_on_cluster else second).extend(["--scheduler", client.scheduler.address])
    with subprocess.Popen([*OCTAVO, *map(str, first)]) as process:
        while documents_done(out) == 0:
            assert process.poll() is None
            time.sleep(0.002)
        process.kill()
    result = octavo(*second)
    assert (result.returncode, result.stderr) == (0, "")
    assert_same_rows(out, unbroken)


def test_a_worker_is_killed(client, corpus, model, out, unbroken):
    victim = min(worker_pids(client).values())

    def kill_after_first_commit():
        wait_until(lambda: documents_done(out))
        os.kill(victim, signal.SIGKILL)

    killer = threading.Thread(target=kill_after_first_commit, daemon=True)
    killer.start()
    assert ingest(corpus, out, model=model, client=client).failed == []
    killer.join()
    assert_same_rows(out, unbroken)
    wait_until(lambda: victim not in worker_pids(client).values())


def test_workers_use_the_folders_settings_and_a_changed_corpus_is_followed(
    client, pdfs, model, out, tmp_path
):
    for number in range(3):
        write_pdf(pdfs / f"{number}.pdf", prose(number))
    shutil.copy(pdfs / "0.pdf", pdfs / "copy.pdf")
    flags = ["--model", model, "--chunk-tokens", 48, "--overlap", 8, "--keep", "json"]
    flags += ["--precision", "int8", "--prune"]
    scheduler = ["--scheduler", client.scheduler.address]
    assert "1 renamed or dup" in octavo("ingest", pdfs, "-o", out, *flags, *scheduler).stdout
    (pdfs / "0.pdf").unlink()
    (pdfs / "1.pdf").rename(pdfs / "one.pdf")
    write_pdf(pdfs / "2.pdf", prose(9))
    report = ingest(pdfs, out, client=client, prune=True)
    assert (report.added, report.reused, report.pruned, report.pages) == (2, 1, 1, 1)
    assert octavo("ingest", pdfs, "-o", tmp_path / "fresh", *flags).returncode == 0
    assert_same_folder(out, tmp_path / "fresh")
    options = {"model": model, "chunk_tokens": 48, "overlap": 8, "precision": "int8"}
    ingest(out / "parsed", tmp_path / "second", client=client, **options)
    assert_same_rows(tmp_path / "second", stored(out))


def test_bad_files_options_and_passwords(client, pdfs, model, out):
    write_pdf(pdfs / "locked.pdf", "First page.", "Second page.", encrypt="sesame")
    (pdfs / "notes.pdf").write_text("Not a PDF.")
    report = ingest(pdfs, out, model=model, client=client, password="sesame", pages="2")
    assert [problem.source for problem in report.failed] == ["notes.pdf"]
    assert [chunk["text"] for chunk, _ in stored(out).values()] == ["Second page."]
    assert not any(b"sesame" in path.read_bytes() for path in out.rglob("*") if path.is_file())


def test_a_worker_that_cannot_see_the_inputs_is_named(client, pdfs, model, out):
    path = write_pdf(pdfs / "one.pdf", prose(1))
    with path.open() as file:
        os.dup2(file.fileno(), 900)
    try:
        (pdfs / "private.pdf").symlink_to("/proc/self/fd/900")  # Only this process has it.
        with pytest.raises(Error, match=r"tcp://127.*private\.pdf"):
            ingest(pdfs, out, model=model, client=client)
    finally:
        os.close(900)


def test_no_scheduler_at_the_address(pdfs, out):
    write_pdf(pdfs / "one.pdf", prose(1))
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        impatient = {**os.environ, "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "200ms"}
        result = octavo("ingest", pdfs, "-o", out, "--scheduler", address, env=impatient)
    assert result.returncode == 1
    assert f"cannot reach a scheduler at {address}" in result.stderr


def test_workers_on_a_host_take_different_gpus_before_sharing():
    names = [uuid.uuid4().hex for _ in range(3)]
    assert [claim_gpu(names) for _ in range(5)] == [0, 1, 2, 0, 1]
