"""The command line, as a person meets it."""

import json
import os
import pty
import subprocess

import numpy as np
import pytest
from ingest.kit import OCTAVO, octavo, prose, texts_by_source, write_pdf
from octavo import Encoder


def test_each_bad_file_gets_one_line_and_the_others_finish(pdfs, out, model):
    good = write_pdf(pdfs / "good.pdf", "Some words.")
    write_pdf(pdfs / "locked.pdf", "A secret.", encrypt="sesame")
    (pdfs / "empty.pdf").touch()
    (pdfs / "cut.pdf").write_bytes(good.read_bytes()[:200])
    (pdfs / "nearly.pdf").write_bytes(good.read_bytes().partition(b"\nxref")[0])
    (pdfs / "page.pdf").write_text("<html>Sign in</html>")
    (pdfs / "dangling.pdf").symlink_to("nowhere")
    os.mkfifo(pdfs / "pipe.pdf")
    causes = {
        "locked.pdf": "password",
        "empty.pdf": "empty",
        "cut.pdf": "truncated",
        "nearly.pdf": "truncated",
        "page.pdf": "not a PDF",
        "dangling.pdf": "No such file",
        "pipe.pdf": "pipe",
    }

    result = octavo("ingest", pdfs, "-o", out, "--model", model)
    assert result.returncode == 1
    lines = [line.split(": ", 2) for line in result.stderr.splitlines()]
    assert sorted(name for _, name, _ in lines) == sorted(causes)
    for _, name, cause in lines:
        assert causes[name] in cause
    assert texts_by_source(out) == {"good.pdf": "Some words."}

    assert octavo("ingest", pdfs / "locked.pdf", "-o", out, "--password", "sesame").returncode == 0
    assert texts_by_source(out)["locked.pdf"] == "A secret."
    failed = [json.loads(line) for line in (out / "failed.jsonl").read_text().splitlines()]
    assert {"empty.pdf", "cut.pdf", "page.pdf"} <= {line["source"] for line in failed}
    assert "locked.pdf" not in octavo("status", out).stdout


def test_pages_without_a_text_layer_are_reported(pdfs, out, model):
    write_pdf(pdfs / "scan.pdf", "", "", "Some words.", "", picture=True)
    result = octavo("ingest", pdfs, "-o", out, "--model", model, "--ocr", "never")
    assert result.returncode == 0
    assert result.stderr.startswith("octavo: warning: scan.pdf: pages 1-2, 4: ")
    assert "without text  3 pages" in octavo("status", out).stdout


def test_a_blank_document_is_reported(pdfs, out, model):
    write_pdf(pdfs / "blank.pdf", "")
    result = octavo("ingest", pdfs, "-o", out, "--model", model)
    assert result.stderr == "octavo: warning: blank.pdf: it holds no text\n"


def test_no_network_and_no_model_says_what_to_do(pdfs, out, tmp_path):
    write_pdf(pdfs / "a.pdf", "Some words.")
    empty = str(tmp_path / "cache")
    offline = {**os.environ, "HF_HOME": empty, "HF_HUB_CACHE": empty, "HF_HUB_OFFLINE": "1"}
    result = octavo("ingest", pdfs, "-o", out, env=offline)
    assert result.returncode == 1
    assert "octavo models pull" in result.stderr


def test_terminal_gets_a_bar_and_no_control_characters_from_names(pdfs, out, model):
    write_pdf(pdfs / "a.pdf", prose(1))
    (pdfs / "\x1b]0;title\x07.pdf").touch()
    screen, terminal = pty.openpty()
    command = [*OCTAVO, "ingest", pdfs, "-o", out, "--model", model]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, text=True)
    shown = os.read(screen, 65536).decode()
    assert "100% 2 of 2 files" in shown
    assert "pages/s" in shown
    assert "\x1b]" not in shown
    assert result.stdout.startswith("Added 1 document")


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["digest"],
        ["ingest", "a.pdf"],
        ["ingest", "a.pdf", "-o", "out", "--device", "tpu"],
        ["ingest", "a.pdf", "-o", "out", "--jobs", "-2"],
        ["ingest", "a.pdf", "-o", "out", "--chunk-tokens", "0"],
        ["ingest", "a.pdf", "-o", "out", "--chunk-tokens", "64", "--overlap", "33"],
        ["parse", "a.pdf", "--pages", "3-1"],
        ["parse", "a.pdf", "b.pdf"],
        ["search", "out", "query", "-k", "0"],
    ],
)
def test_wrong_usage_is_status_2(arguments, tmp_path):
    result = octavo(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert list(tmp_path.iterdir()) == []


def test_paths_stay_as_typed(pdfs, out, model):
    names = ["[a,b]", "search", "c.pdf"]
    for name in names:
        write_pdf(pdfs / name, "Some words.")
    result = octavo("ingest", *names[:2], "-o", out, names[2], "--model", model, cwd=pdfs)
    assert result.returncode == 0, result.stderr
    assert set(texts_by_source(out)) == set(names)


def test_trace_holds_the_stages_and_no_text(pdfs, out, model, tmp_path):
    write_pdf(pdfs / "secret.pdf", "Secret words.")
    octavo("ingest", pdfs, "-o", out, "--model", model, "--trace", tmp_path / "trace.json")
    trace = (tmp_path / "trace.json").read_text()
    assert {"chunk", "embed", "commit"} <= {
        span["name"] for span in json.loads(trace)["traceEvents"]
    }
    assert "secret" not in trace.lower()


def test_embed_reads_lines_as_editors_save_them(tmp_path, model):
    texts, vectors = tmp_path / "texts.jsonl", tmp_path / "new" / "vectors.npy"
    texts.write_bytes('\ufeff{"text": "café", "id": 1}\r\n\r\n"river"\r\n{"text": ""}'.encode())
    assert octavo("embed", texts, "-o", vectors, "--model", model).returncode == 0
    np.testing.assert_allclose(
        np.load(vectors), Encoder(model).encode(["café", "river", ""]), atol=2e-3
    )


@pytest.mark.parametrize("line", [b"plain words", b'{"body": "x"}', b'{"text": 3}', b'"caf\xe9"'])
def test_embed_names_the_bad_line_and_keeps_the_old_vectors(tmp_path, model, line):
    texts, vectors = tmp_path / "texts.jsonl", tmp_path / "vectors.npy"
    texts.write_bytes(b'"fine"\n' + line)
    vectors.write_text("old")
    result = octavo("embed", texts, "-o", vectors, "--model", model, errors="replace")
    assert result.returncode == 1
    assert "line 2" in result.stderr
    assert vectors.read_text() == "old"


def test_info_names_the_hardware():
    result = octavo("info")
    assert {"octavo", "CPU", "GPU", "models"} <= {
        line.split()[0] for line in result.stdout.splitlines()
    }
