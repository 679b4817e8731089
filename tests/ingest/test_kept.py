"""--keep saves the parsed documents, and ingest reads their JSON in place of the PDFs."""

import json
import shutil

import octavo
import pytest
from ingest.kit import EXAMPLES, assert_same_rows, prose, stored, texts_by_source, write_pdf

from ingest import kit


def kept(out):
    files = (path for path in (out / "parsed").rglob("*") if path.is_file())
    return {str(path.relative_to(out / "parsed")): path.read_text() for path in files}


def test_markdown_follows_the_corpus(pdfs, out, model):
    for name in ("a", "b", "deep/c"):
        write_pdf(pdfs / f"{name}.pdf", f"This is {name}.")
    assert kit.octavo("ingest", pdfs, "-o", out, "--model", model, "--keep", "md").returncode == 0
    assert kept(out)["deep/c.pdf.md"] == octavo.parse(pdfs / "deep/c.pdf").to_markdown()
    write_pdf(pdfs / "a.pdf", "A later draft.")
    (pdfs / "b.pdf").rename(pdfs / "d.pdf")
    (pdfs / "deep/c.pdf").unlink()
    octavo.ingest(pdfs, out, prune=True)
    assert kept(out) == {"a.pdf.md": "A later draft.\n", "d.pdf.md": "This is b.\n"}
    assert not (out / "parsed/deep").exists()
    with pytest.raises(octavo.Error, match="made with --keep md"):
        octavo.ingest(pdfs, out, keep="json")


def test_missing_files_are_made_only_when_keep_is_given(pdfs, out, model):
    write_pdf(pdfs / "a.pdf", "Some words.")
    octavo.ingest(pdfs, out, model=model)
    (out / "parsed").mkdir()
    (out / "parsed/mine.txt").touch()
    with pytest.raises(octavo.Error, match="which has files"):
        octavo.ingest(pdfs, out, keep="md")
    shutil.rmtree(out / "parsed")
    octavo.ingest(pdfs, out, keep="md")
    assert list(kept(out)) == ["a.pdf.md"]
    shutil.rmtree(out / "parsed")
    (pdfs / "a.pdf").rename(pdfs / "b.pdf")
    assert (octavo.ingest(pdfs, out).pages, kept(out)) == (0, {})
    assert octavo.ingest(pdfs, out, keep="md").pages == 1
    assert list(kept(out)) == ["b.pdf.md"]


def test_json_gives_the_chunks_of_the_pdfs_and_hands_over_to_them(pdfs, out, model, tmp_path):
    shutil.copytree(EXAMPLES, pdfs / "examples")
    write_pdf(pdfs / f"{'n' * 251}.pdf", "No longer name is possible.")
    write_pdf(pdfs / "отчёт.PDF", prose(1))
    octavo.ingest(pdfs, out, model=model, keep="json", ocr="never")
    second = tmp_path / "second"
    report = octavo.ingest(out / "parsed", second, model=model)
    assert report.failed == []
    assert "other_options" not in {warning.code for warning in report.warnings}
    assert_same_rows(second, stored(out))
    assert octavo.ingest(out, second).unchanged == report.added
    for own in (out, out / "parsed"):
        with pytest.raises(octavo.Error, match="choose another output folder"):
            octavo.ingest(own, out)

    write_pdf(pdfs / "отчёт.PDF", "A later draft.")
    assert octavo.ingest(pdfs, second).pages == octavo.ingest(pdfs, out).pages == 1
    assert_same_rows(second, stored(out))


def test_json_keeps_its_source_when_saved_again_and_an_edit_is_a_change(pdfs, out, model, tmp_path):
    write_pdf(pdfs / "deep/a.pdf", "Misread wcrds.")
    octavo.ingest(pdfs, out, model=model, keep="json")
    text, copy, second = kept(out)["deep/a.pdf.json"], tmp_path / "copy.JSON", tmp_path / "second"
    copy.write_text(json.dumps(json.loads(text), indent=2, sort_keys=True), "utf-8-sig")
    octavo.ingest(copy, second, model=model)
    assert texts_by_source(second) == {"deep/a.pdf": "Misread wcrds."}
    for word in ("wcrds", "words!"):
        copy.write_text(text.replace("wcrds", word))
        octavo.ingest(copy, second)
        assert texts_by_source(second) == {"deep/a.pdf": f"Misread {word}."}


def test_a_source_in_json_cannot_lead_out_of_the_folder(pdfs, out, model, tmp_path):
    octavo.ingest(write_pdf(pdfs / "a.pdf", "Some words."), out, model=model, keep="json")
    odd = tmp_path / "odd.json"
    odd.write_text(kept(out)["a.pdf.json"].replace("a.pdf", "../../b.pdf"))
    octavo.ingest(odd, out)
    assert len(kept(out)) == 2
    assert not (tmp_path / "b.pdf.json").exists()


def test_bad_json_is_named_with_its_cause(pdfs, out, model, tmp_path):
    good = octavo.parse(write_pdf(tmp_path / "a.pdf", "One.", "Two."), pages="2").to_json()
    texts = {
        "empty.json": ("", "empty"),
        "foreign.json": ('{"name": "a web app"}', "not the JSON of a parsed document"),
        "deep.json": ("[" * 100_000, "not the JSON of a parsed document"),
        "cut.json": (good[:-20], "damaged"),
        "later.json": (good.replace('"version":1', '"version":9'), "upgrade"),
        "nowhere.json": (good.replace('"places":', '"places":[],"was":'), "on no page"),
    }
    for name, (text, _) in texts.items():
        (pdfs / name).write_text(text)
    (pdfs / "good.json").write_text(good)
    report = octavo.ingest(pdfs, out, model=model)
    assert {problem.source for problem in report.failed} == texts.keys()
    for problem in report.failed:
        assert texts[problem.source][1] in problem.cause
    assert texts_by_source(out) == {"good.json": "Two."}
    assert "another --pages" in report.warnings[0].cause


def test_json_beside_pdfs_is_left_alone(pdfs, model, tmp_path):
    path = write_pdf(pdfs / "a.pdf", "Some words.")
    (pdfs / "a.json").write_text(octavo.parse(path).to_json())
    (tmp_path / "labels").mkdir()
    for folder in (pdfs, tmp_path / "labels"):
        (folder / "a.pdf.json").write_text('{"label": 3}')
    out = pdfs / "out"
    for added in (1, 0):
        report = octavo.ingest([pdfs, tmp_path / "labels"], out, model=model, keep="json")
        assert (report.added, report.failed) == (added, [])
    with pytest.raises(octavo.Error, match="no PDF"):
        octavo.ingest(tmp_path / "labels", out)
    path.unlink()
    (pdfs / "a.json").unlink()
    assert octavo.ingest(pdfs, out, prune="force").pruned == 1  # Its own JSON is no input.
