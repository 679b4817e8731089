"""The manual's pages, and the blocks of code in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks_of(page, *languages):
    """Each as its language and its text."""
    return [block for block in FENCE.findall(page.read_text()) if block[0] in languages]


def prose_of(page):
    return FENCE.sub("", page.read_text())
