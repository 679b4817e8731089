"""What one run stores, and what a second run does with it."""

import json
import os
import shutil

import numpy as np
import octavo
import pytest
from ingest.kit import file_times, prose, stored, texts_by_source, write_pdf


def test_each_vector_is_that_of_its_whole_text(pdfs, out, model):
    for number in range(5):
        write_pdf(pdfs / f"{number}.pdf", prose(number), prose(-number - 1))
    report = octavo.ingest(pdfs, out, model=model, jobs=3)
    chunks, vectors = zip(*stored(out).values(), strict=True)
    assert (report.added, report.pages, report.chunks) == (5, 10, len(chunks))
    assert list(chunks[0]) == ["id", "text", "source", "pages", "headings", "boxes"]
    expected = octavo.Encoder(model).encode([chunk["text"] for chunk in chunks])
    np.testing.assert_allclose(vectors, expected, atol=2e-3)
    words = [
        word for chunk in chunks if chunk["source"] == "3.pdf" for word in chunk["text"].split()
    ]
    assert words == f"{prose(3)} {prose(-4)}".split()


def test_run_with_nothing_new_loads_no_model_and_writes_nothing(pdfs, out, model, tmp_path):
    write_pdf(pdfs / "a.pdf", "Some words.")
    copy = shutil.copytree(model, tmp_path / "model")
    octavo.ingest(pdfs, out, model=copy)
    shutil.rmtree(copy)
    before = file_times(out)
    report = octavo.ingest(pdfs, out)
    assert (report.added, report.unchanged) == (0, 1)
    assert file_times(out) == before


def test_changed_file_replaces_its_chunks(pdfs, out, model):
    write_pdf(pdfs / "a.pdf", "The first draft.")
    write_pdf(pdfs / "b.pdf", "Left alone.")
    octavo.ingest(pdfs, out, model=model)
    write_pdf(pdfs / "a.pdf", "The second, longer draft.")
    os.utime(pdfs / "b.pdf", (1, 1))
    report = octavo.ingest(pdfs, out)
    assert (report.added, report.unchanged) == (1, 1)
    assert texts_by_source(out) == {"a.pdf": "The second, longer draft.", "b.pdf": "Left alone."}


def test_moved_corpus_keeps_its_ids_and_is_not_redone(pdfs, out, model, tmp_path):
    write_pdf(pdfs / "deep" / "a.pdf", "Some words.")
    octavo.ingest(pdfs, out, model=model)
    moved = pdfs.rename(tmp_path / "moved")
    assert octavo.ingest(moved, out).added == 0
    octavo.ingest(moved, tmp_path / "fresh", model=model)
    assert stored(out).keys() == stored(tmp_path / "fresh").keys()
    write_pdf(moved / "deep" / "a.pdf", "Other words now.")
    octavo.ingest(moved, out)
    assert texts_by_source(out) == {"deep/a.pdf": "Other words now."}


def test_files_of_one_name_are_all_kept(pdfs, out, model):
    paths = [write_pdf(pdfs / year / "report.pdf", f"Year {year}.") for year in ("a", "b", "c")]
    octavo.ingest(paths[0], out, model=model)
    octavo.ingest(paths[1].parent, out)
    octavo.ingest([path.parent for path in paths], out)
    assert texts_by_source(out) == {
        "report.pdf": "Year a.",
        "b/report.pdf": "Year b.",
        "c/report.pdf": "Year c.",
    }
    assert octavo.ingest(pdfs, out).unchanged == 3


def test_any_name_works(pdfs, out, model):
    names = ["SHOUT.PDF", "two words.pdf", "отчёт 報告.pdf", 'a"b\\c\n[1].pdf', "-x.pdf"]
    for name in [*names, os.fsdecode(b"caf\xe9.pdf"), "notes.txt", "._SHOUT.PDF"]:
        write_pdf(pdfs / name, "Some words.")
    (pdfs / "loop").symlink_to(pdfs)
    assert octavo.ingest([pdfs, pdfs / names[0]], out, model=model).failed == []
    assert set(texts_by_source(out)) == {*names, "caf\ufffd.pdf"}
    assert octavo.ingest(pdfs, out).added == 0


def test_later_runs_use_the_recorded_options_or_are_refused(pdfs, out, model):
    write_pdf(pdfs / "a.pdf", "First page.", "Second page.")
    octavo.ingest(pdfs, out, model=model, pages="2", password="hunter2")
    write_pdf(pdfs / "b.pdf", "One more.", "The last.")
    for other, words in [({"pages": "1"}, "--pages 2"), ({"model": "some/other"}, "some/other")]:
        with pytest.raises(octavo.Error, match=words) as refusal:
            octavo.ingest(pdfs, out, **other)
        assert refusal.value.code == "mismatch"
    octavo.ingest(pdfs, out)
    assert texts_by_source(out) == {"a.pdf": "Second page.", "b.pdf": "The last."}
    assert not any(b"hunter2" in path.read_bytes() for path in file_times(out))


def test_model_folder_may_move_but_not_change(pdfs, out, model, tmp_path):
    write_pdf(pdfs / "a.pdf", "Some words.")
    octavo.ingest(pdfs, out, model=model)
    moved = shutil.copytree(model, tmp_path / "moved")
    octavo.ingest(pdfs, out, model=moved)
    assert json.loads((out / "manifest.json").read_text())["settings"]["model"] == str(moved)
    weights = moved / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes([1, 0, 0, 0]))
    with pytest.raises(octavo.Error, match="has changed"):
        octavo.ingest(pdfs, out, model=moved)


def test_damaged_part_is_made_again_or_left_alone(pdfs, out, model, tmp_path):
    write_pdf(pdfs / "a.pdf", "Some words.")
    octavo.ingest(pdfs, out, model=model)
    next((out / "vectors").iterdir()).unlink()
    with pytest.raises(octavo.Error, match=r"a\.pdf to make it again"):
        octavo.ingest(write_pdf(tmp_path / "b.pdf", "Others."), out)
    report = octavo.ingest(pdfs, out)
    assert [warning.code for warning in report.warnings] == ["damaged"]
    assert texts_by_source(out) == {"a.pdf": "Some words."}


@pytest.mark.parametrize(
    "wrong",
    [
        {"jobs": -1},
        {"device": "tpu"},
        {"pages": "x"},
        {"colour": 1},
        {"overlap": -1},
        {"keep": "html"},
        {"prune": "no"},
        {"precision": "int4"},
    ],
)
def test_wrong_option_leaves_no_folder(pdfs, out, wrong):
    write_pdf(pdfs / "a.pdf", "Some words.")
    with pytest.raises((ValueError, TypeError), match=next(iter(wrong))):
        octavo.ingest(pdfs, out, **wrong)
    assert not out.exists()
