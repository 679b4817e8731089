"""What `octavo parse` adds to the library: formats, standard input and the names of its outputs."""

import json
import subprocess
import sys
from urllib.parse import unquote

from parse.pdfs import Pdf, numbered, show
from PIL import Image


def run(*arguments, pdf=None):
    command = [sys.executable, "-m", "octavo", "parse", *arguments]
    return subprocess.run(command, input=pdf and bytes(pdf), capture_output=True, timeout=300)


def test_formats_from_standard_input():
    pdf = numbered(3)
    marked = run("-", "--pages", "2", "--page-markers", pdf=pdf).stdout
    assert marked == b"<!-- page 2 -->\n\nThis is the text of sheet 2.\n"
    assert json.loads(run("-", "--format", "json", pdf=pdf).stdout)["page_count"] == 3
    assert b"<p>This is the text of sheet 1.</p>" in run("-", "--format", "html", pdf=pdf).stdout


def test_each_input_has_its_own_images(tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    for name, colour in {"a.pdf": "red", "a.PDF": "blue"}.items():
        pdf = Pdf()
        pdf.page(show(colour) + pdf.image(Image.new("RGB", (4, 4), colour), 100, 300, 200, 150))
        (tmp_path / "in/sub" / name).write_bytes(bytes(pdf))
    assert run(tmp_path / "in", "-o", tmp_path / "out", "--images").returncode == 0
    found = {}
    for path in (tmp_path / "out").rglob("*.md"):
        colour, link = path.read_text().split()
        found[colour] = Image.open(path.parent / unquote(link[4:-1])).getpixel((9, 9))
    assert found == {"red": (255, 0, 0), "blue": (0, 0, 255)}


def test_images_need_a_folder():
    result = run("-", "--images", pdf=numbered(1))
    assert (result.returncode, b"-o DIR" in result.stderr) == (2, True)
