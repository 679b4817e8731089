"""Generated corpora and a tiny model, for ingest's benchmarks and its tests of long histories."""

import functools
import json
import os
import random
import re
import textwrap
import zlib
from pathlib import Path

import numpy as np

from tests.encoder import tiny_model

DOCS = Path(__file__).parents[1] / "docs"


@functools.cache
def english() -> list[str]:
    """The running text of the manual, word by word."""
    text = " ".join(path.read_text() for path in sorted(DOCS.glob("*.md")))
    return [word for word in text.split() if re.fullmatch(r"[A-Za-z]+[.,]?", word)]


def write_model(folder: Path) -> Path:
    """One narrow layer with random weights. Each word of english() is one token."""
    tiny_model.write_model(folder, layers=1, max_tokens=256)
    words = {word.strip(".,").lower() for word in english()}
    pieces = [*tiny_model.PIECES, *sorted(words - set(tiny_model.PIECES))]
    tiny_model.edit_json(folder / "config.json", vocab_size=len(tiny_model.SPECIAL) + len(pieces))
    tiny_model.write_json(folder / "tokenizer.json", tiny_model.tokenizer_json(pieces))
    weights = tiny_model.random_weights(json.loads((folder / "config.json").read_text()), 0)
    tiny_model.write_safetensors(folder / "model.safetensors", weights)
    return folder


def one_page(seed: int, sections: int = 3) -> bytes:
    """A PDF with a title, and in each section a heading and about 140 words in two paragraphs."""
    generator = random.Random(seed)

    def words(count: int) -> str:
        start = generator.randrange(len(english()) - count)
        return " ".join(english()[start : start + count]).strip(".,").capitalize()

    steps = [f"BT 72 770 Td /B 18 Tf (Report {seed}) Tj" if sections else "BT"]
    for number in range(1, sections + 1):
        steps.append(f"0 -30 Td /B 13 Tf ({number} {words(3)}) Tj /R 10 Tf")
        for _ in range(2):
            lines = textwrap.wrap(words(generator.randint(40, 100)) + ".", 100)
            steps += ["0 -8 Td", *(f"0 -12 Td ({line}) Tj" for line in lines)]
    content = zlib.compress("\n".join([*steps, "ET"]).encode())
    font = b"<</Type/Font/Subtype/Type1/BaseFont/%s>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R"
        b"/Resources<</Font<</R 5 0 R/B 6 0 R>>>>>>",
        b"<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream" % (len(content), content),
        font % b"Times-Roman",
        font % b"Helvetica-Bold",
    ]
    pdf, table = b"%PDF-1.4\n", b"xref\n0 7\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(pdf)
        pdf += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    return pdf + table + b"trailer<</Size 7/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % len(pdf)


class History:
    """A folder of PDFs that changes at random. Names are few, so that they are used again."""

    def __init__(self, root: Path, seed: int, documents: int) -> None:
        self.root = root
        self._random = random.Random(seed)
        self._documents = documents
        self._writes = 0
        for _ in range(documents):
            self.add()

    def files(self) -> list[Path]:
        return sorted(self.root.rglob("*.pdf"))

    def change(self) -> None:
        too_few = len(self.files()) <= max(2, self._documents // 2)
        changes = [self.add, self.edit, self.touch, self.copy, self.rename, self.swap, self.delete]
        (self.add if too_few else self._random.choice(changes))()

    def add(self) -> None:
        self._write(self._some_name(), self._new_contents())

    def edit(self) -> None:
        self._write(self._some_file(), self._new_contents())

    def touch(self) -> None:
        path = self._some_file()
        self._write(path, path.read_bytes())

    def copy(self) -> None:
        self._write(self._some_name(), self._some_file().read_bytes())

    def rename(self) -> None:
        self._some_file().replace(self._some_name())

    def swap(self) -> None:
        first, second = self._random.sample(self.files(), 2)
        aside = first.replace(self.root / "aside")
        second.replace(first)
        aside.replace(second)

    def delete(self) -> None:
        self._some_file().unlink()

    def _some_file(self) -> Path:
        return self._random.choice(self.files())

    def _some_name(self) -> Path:
        folder = self.root / self._random.choice(["", "2024", "2024/drafts", "notes"])
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{self._random.randrange(self._documents)}.pdf"

    def _new_contents(self) -> bytes:
        return one_page(self._random.getrandbits(32), self._random.choice([0, 1, 1, 2, 2, 3, 3]))

    def _write(self, path: Path, contents: bytes) -> None:
        path.write_bytes(contents)
        self._writes += 1
        os.utime(path, (self._writes, self._writes))  # The clock may not tick between two writes.


def assert_same_folder(out: Path, fresh: Path) -> int:
    """Compares every file that other tools read, and returns the number of chunks."""

    def rows(folder: Path) -> list[tuple[bytes, np.ndarray]]:
        names = sorted(path.stem for path in (folder / "chunks").iterdir())
        assert names == sorted(path.stem for path in (folder / "vectors").iterdir())
        found = []
        for name in names:
            lines = (folder / "chunks" / f"{name}.jsonl").read_bytes().splitlines()
            found += zip(lines, np.load(folder / "vectors" / f"{name}.npy"), strict=True)
        return sorted(found, key=lambda row: row[0])

    def kept(folder: Path) -> dict[Path, bytes | bool]:
        paths = (folder / "parsed").rglob("*")
        return {path.relative_to(folder): path.is_dir() or path.read_bytes() for path in paths}

    def totals(folder: Path) -> dict[str, int]:
        return json.loads((folder / "manifest.json").read_text())["totals"]

    ours, theirs = rows(out), rows(fresh)
    assert [line for line, _ in ours] == [line for line, _ in theirs]
    np.testing.assert_allclose([row[1] for row in ours], [row[1] for row in theirs], atol=2e-3)
    assert kept(out) == kept(fresh)
    assert totals(out) == totals(fresh)
    assert not list(out.glob(".*"))
    return len(ours)
