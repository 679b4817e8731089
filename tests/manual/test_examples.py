"""The manual's examples work as they are printed."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from manual.pages import PAGES, ROOT, blocks_of, name_of

NOT_FOLLOWED = {
    "docs/attention-hopper.md": "its example needs an H100",
    "docs/export.md": "tests/ingest/test_export.py follows it, and checks the results",
    "docs/install.md": "the release's own check follows it",
    "docs/vision.md": "its examples need a GPU and the publisher's models",
}
REPORT = ROOT / "examples/planets-report.pdf"


def follow(page, folder):
    for name in ("examples", "papers"):
        (folder / name).mkdir()
        shutil.copy(REPORT, folder / name)
    shutil.copy(REPORT, folder / "report.pdf")
    (folder / "passages.jsonl").write_text('{"text": "Starch is kept in the roots."}\n')
    paths = [str(ROOT / "tests"), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    done = subprocess.run(
        [sys.executable, "-m", "manual.follow", page],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "page", [page for page in PAGES[1:] if blocks_of(page, "sh", "python")], ids=name_of
)
def test_a_page_can_be_followed(page, tmp_path):
    if reason := NOT_FOLLOWED.get(name_of(page)):
        pytest.skip(reason)
    follow(page, tmp_path)


def test_the_readme_shows_what_its_commands_print(tmp_path):
    def words(text):
        return " ".join(re.sub(r"score 0\.\d+", "score", text).split())

    [(_, shown)] = blocks_of(PAGES[0], "")
    assert words(shown).removesuffix("...") in words(follow(PAGES[0], tmp_path))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page, "cpp")], ids=name_of)
def test_cpp_examples_stand_in_a_cpp_test(page):
    def code(text):
        return "".join(re.sub(r"//.*|#include.*", "", text).split())

    tested = code("".join(path.read_text() for path in ROOT.glob("tests/*/manual_test.cc")))
    for _, block in blocks_of(page, "cpp"):
        assert code(block) in tested
