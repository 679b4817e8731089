"""A corpus that changes: renames, duplicates, deletions and moves."""

import json
import os
import random
import shutil
import subprocess

import octavo
import pytest
from ingest.kit import OCTAVO, assert_same_rows, prose, stored, texts_by_source, write_pdf

from benchmarks.ingest_kit import History, assert_same_folder
from benchmarks.ingest_soak import Soak
from ingest import kit


def write_named(folder, *names):
    for name in names:
        write_pdf(folder / name, f"This is {name}.")


def sources(out):
    return set(texts_by_source(out))


def assert_as_fresh(out, paths, model):
    fresh = out.with_name("fresh")
    shutil.rmtree(fresh, ignore_errors=True)
    octavo.ingest(paths, fresh, model=model)
    assert_same_rows(out, stored(fresh))


def test_renamed_file_needs_no_model_and_leaves_no_ghost(pdfs, out, model, tmp_path):
    write_pdf(pdfs / "a.pdf", prose(1))
    write_named(pdfs, "b.pdf")
    copy = shutil.copytree(model, tmp_path / "model")
    octavo.ingest(pdfs, out, model=copy)
    copy.rename(tmp_path / "away")
    os.renames(pdfs / "a.pdf", pdfs / "new" / 'é "q".pdf')
    result = kit.octavo("ingest", pdfs, "-o", out)
    assert "Reused the vectors of 1 renamed or duplicate file" in result.stdout
    (tmp_path / "away").rename(copy)
    assert {hit["source"] for hit in octavo.search(out, "river", 99)} == {'new/é "q".pdf', "b.pdf"}
    assert_as_fresh(out, pdfs, model)


def test_file_that_moves_out_of_a_folder_not_given_leaves_no_ghost(pdfs, out, model):
    write_named(pdfs, "inbox/a.pdf", "inbox/b.pdf", "inbox/c.pdf")
    octavo.ingest(pdfs / "inbox", out, model=model)
    os.renames(pdfs / "inbox/a.pdf", pdfs / "archive/2024.pdf")
    assert octavo.ingest(pdfs / "archive", out).reused == 1
    assert sources(out) == {"2024.pdf", "b.pdf", "c.pdf"}


def test_duplicates_are_embedded_once_and_outlive_their_original(pdfs, out, model):
    first = write_pdf(pdfs / "a.pdf", prose(1))
    shutil.copy(first, pdfs / "b.pdf")
    report = octavo.ingest(pdfs, out, model=model)
    assert (report.added, report.reused, report.pages) == (2, 1, 1)
    assert len(stored(out)) == 2 * report.chunks
    shutil.copy(first, pdfs / "c.pdf")
    report = octavo.ingest(pdfs, out)
    assert (report.added, report.reused, report.chunks) == (1, 1, 0)
    assert_as_fresh(out, pdfs, model)
    first.unlink()
    assert octavo.ingest(pdfs, out, prune=True).pruned == 1
    assert_as_fresh(out, pdfs, model)


def test_each_copy_of_a_bad_file_is_reported(pdfs, out, model):
    for name in ("a.pdf", "b.pdf", "c.pdf"):
        (pdfs / name).write_text("Not a PDF.")
    report = octavo.ingest(pdfs, out, model=model)
    assert sorted(problem.source for problem in report.failed) == ["a.pdf", "b.pdf", "c.pdf"]


def test_changed_file_that_fails_keeps_its_chunks_and_says_so(pdfs, out, model):
    good = write_pdf(pdfs / "a.pdf", "The first draft.").read_bytes()
    octavo.ingest(pdfs, out, model=model)
    (pdfs / "a.pdf").write_bytes(good[:300])
    for _ in range(2):
        [failure] = octavo.ingest(pdfs, out, prune=True).failed
        assert "its earlier chunks stay" in failure.cause
        assert texts_by_source(out) == {"a.pdf": "The first draft."}
    (pdfs / "a.pdf").write_bytes(good)
    assert octavo.ingest(pdfs, out).unchanged == 1
    assert (out / "failed.jsonl").read_text() == ""


def test_file_of_the_same_size_and_time_is_not_read(pdfs, out, model):
    path = write_pdf(pdfs / "a.pdf", "Some words.")
    octavo.ingest(pdfs, out, model=model)
    os.utime(path, (1, 1))
    assert octavo.ingest(pdfs, out).unchanged == 1  # It is hashed, and its new time recorded.
    path.write_bytes(bytes(path.stat().st_size))
    os.utime(path, (1, 1))
    assert octavo.ingest(pdfs, out).unchanged == 1


def test_prune_drops_only_what_was_deleted_from_the_paths_given(pdfs, out, model):
    write_named(pdfs, "a/1.pdf", "a/2.pdf", "a/deep/3.pdf", "b/4.pdf", "b/5.pdf", "b/deep/6.pdf")
    octavo.ingest(pdfs, out, model=model)
    for name in ("a/2.pdf", "a/deep/3.pdf", "b/5.pdf", "b/deep/6.pdf"):
        (pdfs / name).unlink()
    assert octavo.ingest(pdfs, out).pruned == 0
    report = octavo.ingest(pdfs / "a", out, prune=True)
    assert sources(out) == {"a/1.pdf", "b/4.pdf", "b/5.pdf", "b/deep/6.pdf"}
    assert {warning.code for warning in report.warnings} == {"not_pruned"}
    octavo.ingest(pdfs / "b/4.pdf", out, prune=True)
    assert sources(out) == {"a/1.pdf", "b/4.pdf", "b/deep/6.pdf"}
    assert "1 document pruned" in kit.octavo("ingest", pdfs, "-o", out, "--prune").stdout
    assert_as_fresh(out, pdfs, model)


def test_file_and_folder_may_take_each_others_names(pdfs, out, model):
    write_named(pdfs, "a.pdf", "b.pdf/1.pdf")
    octavo.ingest(pdfs, out, model=model, keep="md")
    (pdfs / "a.pdf").unlink()
    shutil.rmtree(pdfs / "b.pdf")
    write_named(pdfs, "a.pdf/2.pdf", "b.pdf")
    assert octavo.ingest(pdfs, out, prune=True).pruned == 2
    assert_as_fresh(out, pdfs, model)


def test_folder_that_is_empty_or_gone_is_pruned_only_by_force(pdfs, out, model):
    write_named(pdfs, "here/a.pdf", "nas/b.pdf", "linked/c.pdf")
    (pdfs / "here/link").symlink_to(pdfs / "linked")
    roots = [pdfs / "here", pdfs / "nas"]
    octavo.ingest(roots, out, model=model)
    (pdfs / "nas/b.pdf").unlink()
    (pdfs / "linked/c.pdf").unlink()
    assert len(octavo.ingest(roots, out, prune=True).warnings) == 2
    with pytest.raises(octavo.Error, match="--force-prune"):
        octavo.ingest(roots[1], out, prune=True)
    (pdfs / "nas").rmdir()
    (pdfs / "linked").rmdir()
    assert len(octavo.ingest(roots, out, prune=True).failed) == 1
    assert sources(out) == {"a.pdf", "b.pdf", "link/c.pdf"}

    assert octavo.ingest(roots[0], out, prune="force").pruned == 2
    (pdfs / "here/a.pdf").unlink()
    assert kit.octavo("ingest", roots[0], "-o", out, "--force-prune").returncode == 0
    assert (stored(out), octavo.search(out, "a")) == ({}, [])
    write_named(pdfs, "here/d.pdf")
    octavo.ingest(roots[0], out)  # An emptied folder remembers its model.
    assert_as_fresh(out, roots[0], model)


def test_missing_mount_below_the_folder_is_not_pruned(pdfs, out, model):
    write_named(pdfs, "a.pdf")
    nas = pdfs / "nas"
    nas.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "tmpfs", nas], capture_output=True).returncode:
        pytest.skip("mounting is not allowed here")
    try:
        write_named(nas, "b.pdf", "deep/c.pdf", "d.pdf")
        octavo.ingest(pdfs, out, model=model)
        (nas / "d.pdf").unlink()
        assert octavo.ingest(pdfs, out, prune=True).pruned == 1
    finally:
        subprocess.run(["umount", nas], check=True)
    write_named(nas, "stray.pdf")
    report = octavo.ingest(pdfs, out, prune=True)
    assert [warning.path for warning in report.warnings] == [str(nas)]
    assert sources(out) == {"a.pdf", "nas/b.pdf", "nas/deep/c.pdf", "nas/stray.pdf"}


def test_unreadable_folder_is_not_pruned(pdfs, out, model):
    write_named(pdfs, "a.pdf", "locked/b.pdf")
    octavo.ingest(pdfs, out, model=model)
    (pdfs / "locked").chmod(0)
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.getuid() == 0)
    command = [*as_a_user, *OCTAVO, "ingest", pdfs, "-o", out, "--force-prune"]
    result = subprocess.run(command, capture_output=True, text=True)
    (pdfs / "locked").chmod(0o700)
    assert "locked: cannot read it: Permission denied" in result.stderr
    assert sources(out) == {"a.pdf", "locked/b.pdf"}


@pytest.mark.parametrize("prune_at_once", [True, False])
def test_corpus_that_moved_and_changed(pdfs, out, model, tmp_path, prune_at_once):
    write_named(pdfs, "same.pdf", "renamed.pdf", "deep/changed.pdf", "deleted.pdf")
    octavo.ingest(pdfs, out, model=model)
    moved = pdfs.rename(tmp_path / "moved")
    (moved / "renamed.pdf").rename(moved / "other.pdf")
    write_pdf(moved / "deep/changed.pdf", "A later draft.")
    (moved / "deleted.pdf").unlink()
    report = octavo.ingest(moved, out, prune=prune_at_once)
    assert (report.unchanged, report.reused, report.pages) == (1, 1, 1)
    assert octavo.ingest(moved, out, prune=True).pruned == (not prune_at_once)
    assert_as_fresh(out, moved, model)


def test_copied_corpus_is_not_doubled(pdfs, out, model, tmp_path):
    write_named(pdfs, "a.pdf", "b.pdf")
    octavo.ingest(pdfs, out, model=model)
    assert octavo.ingest(shutil.copytree(pdfs, tmp_path / "copy"), out, prune=True).unchanged == 2
    assert sources(out) == {"a.pdf", "b.pdf"}


@pytest.mark.parametrize("first_is_away", [True, False])
def test_corpus_that_shares_names_and_a_file_is_another(pdfs, out, model, tmp_path, first_is_away):
    for owner in ("ann", "bob"):
        write_named(pdfs / owner, "licence.pdf")
        for month in ("may", "june"):
            write_pdf(pdfs / owner / f"{month}.pdf", f"{owner} in {month}.")
    octavo.ingest(pdfs / "ann", out, model=model)
    if first_is_away:
        (pdfs / "ann").rename(tmp_path / "away")
    octavo.ingest(pdfs / "bob", out, prune=True)
    assert {"may.pdf", "june.pdf", "bob/may.pdf", "bob/june.pdf", "licence.pdf"} <= sources(out)
    assert ("bob/licence.pdf" in sources(out)) != first_is_away


def test_small_parts_are_merged(pdfs, out, model):
    for number in range(20):
        octavo.ingest(write_pdf(pdfs / f"{number}.pdf", f"Note {number}."), out, model=model)
    assert len(json.loads((out / "manifest.json").read_text())["parts"]) <= 5
    assert_as_fresh(out, pdfs, model)


@pytest.mark.parametrize("seed", range(4))
def test_any_history_ends_as_a_fresh_run(tmp_path, out, model, seed):
    history, chance = History(tmp_path / "pdfs", seed, documents=10), random.Random(seed)
    options = {"model": model, "keep": ["json", "md"][seed % 2]}
    for step in range(16):
        held = set()
        if step % 5 == 4:
            octavo.ingest(history.root, out, prune=True, **options)
            held = {path.read_bytes() for path in history.files()}
            history.root = history.root.rename(tmp_path / f"moved-{step}")
        for _ in range(1 if held else chance.randint(1, 6)):
            history.change()
        report = octavo.ingest(history.root, out, prune=chance.random() < 0.5, **options)
        assert report.added + report.unchanged == len(history.files())
        assert report.pages <= len({path.read_bytes() for path in history.files()} - held)
    octavo.ingest(history.root, out, prune=True)
    octavo.ingest(history.root, tmp_path / "fresh", **options)
    assert assert_same_folder(out, tmp_path / "fresh") > 0


def test_kills_while_the_corpus_changes(tmp_path):
    assert "15 kills" in Soak(OCTAVO, tmp_path, seed=1, documents=30).run(kills=15, fills=0)
