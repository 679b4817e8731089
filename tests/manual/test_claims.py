"""What the manual says of itself, of the flags and of the source tree is so."""

import re

import pytest
from ingest.kit import octavo
from manual.pages import PAGES, ROOT, name_of, prose_of


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
    for file, _, anchor in (target.partition("#") for target in targets if "://" not in target):
        yield (page.parent / file).resolve() if file else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), f"{name_of(target)}#{anchor}"


def test_the_readme_lists_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {target for target, _ in links_of(PAGES[0])}


def flags_of(*command):
    text = octavo(*command, "--help").stdout
    flags = set(re.findall(r"^  (?:(-\w),)?(--[\w-]+)", text, re.MULTILINE))
    listed = text.partition("Subcommands:\n")[2].partition("\n\n")[0]
    below = re.findall(r"^  (\w+)", listed, re.MULTILINE)
    return flags.union(*(flags_of(*command, name) for name in below))


def test_every_flag_is_described():
    described = set(re.findall(r"(?<![\w-])--?[\w-]+", "".join(page.read_text() for page in PAGES)))
    flags = flags_of()
    assert ("", "--ocr-lang") in flags
    assert {long for short, long in flags if not described & {short, long}} <= {
        "--help",
        "--version",
    }


def test_folders_include_only_what_the_architecture_allows():
    table = (ROOT / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| `src/(\w+)` \|.*\|(.*)\|$", table, re.MULTILINE)
    uses = {folder: set(re.findall(r"\w+", used)) for folder, used in rows}
    assert uses.keys() == {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}
    owners = {"error": "base", "document": "parse"}  # Other public headers have a folder's name.
    for folder, allowed in uses.items():
        files = (ROOT / "src" / folder).rglob("*")
        code = "".join(f.read_text() for f in files if f.suffix in (".h", ".cc", ".cu", ".cuh"))
        included = set(re.findall(r'#include "(?:octavo/)?(\w+)[/.]', code))
        included = {owners.get(name, name) for name in included} & uses.keys()
        assert included - {folder} == allowed, folder
