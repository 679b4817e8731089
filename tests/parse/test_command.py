"""What `octavo parse` adds to the library: formats, standard input and the names of its outputs."""

import json
import socket
import subprocess
import sys
from urllib.parse import unquote

from parse.pdfs import Pdf, numbered, show
from PIL import Image


def run(*arguments, pdf=None, stdin=None):
    command = [sys.executable, "-m", "octavo", "parse", *arguments]
    return subprocess.run(
        command, input=pdf and bytes(pdf), stdin=stdin, capture_output=True, timeout=300
    )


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


def test_standard_input_may_be_a_socket():
    ours, theirs = socket.socketpair()  # As Node.js gives its children.
    with ours, theirs:
        ours.sendall(bytes(numbered(1)))
        ours.shutdown(socket.SHUT_WR)
        assert run("-", stdin=theirs).stdout == b"This is the text of sheet 1.\n"


def test_the_output_is_a_folder(tmp_path):
    result = run("-", "-o", tmp_path / "report.md", pdf=numbered(1))
    assert (result.returncode, b"takes a folder" in result.stderr) == (2, True)
    assert not any(tmp_path.iterdir())


def test_a_stray_word_is_named(tmp_path):
    (tmp_path / "a.pdf").write_bytes(bytes(numbered(3)))
    assert b'no file named "3"' in run(tmp_path / "a.pdf", "--pages", "1,", "3").stderr


def test_a_run_of_pages_has_one_warning():
    pdf = numbered(1)
    for _ in range(3):
        pdf.page(pdf.image(Image.new("L", (4, 4))))
    (line,) = run("-", "--ocr", "never", pdf=pdf).stderr.splitlines()
    assert b"pages 2-4: the page has no text layer" in line
