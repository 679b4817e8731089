"""Measure how often `octavo.search` finds the answer to a question.

    python benchmarks/recall.py FOLDER

FOLDER holds the ten READoc documents that recall.tsv names. The questions there are model-labelled:
a language model wrote them from the pages, and each answer phrase occurs on its page.

A result has the right page when its file and one of its pages match. It has the answer when its
text also holds the phrase, which is the stricter measure.
"""

import argparse
import csv
import tempfile
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import octavo

Result = Mapping[str, Any]


@dataclass(frozen=True)
class Question:
    file: str
    page: int
    text: str
    answer: str


def read_questions() -> list[Question]:
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8", newline="") as table:
        return [
            Question(row["file"], int(row["page"]), row["question"], row["answer"])
            for row in csv.DictReader(table, delimiter="\t")
        ]


def letters(text: str) -> str:
    """Drop what parsers may fairly differ on: spaces, hyphens, ligatures and markup."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def has_page(question: Question, result: Result) -> bool:
    return Path(result["source"]).name == question.file and question.page in result["pages"]


def has_answer(question: Question, result: Result) -> bool:
    return has_page(question, result) and letters(question.answer) in letters(result["text"])


def misses(
    found: Mapping[Question, Sequence[Result]], is_right: Callable[[Question, Result], bool], k: int
) -> list[Question]:
    return [
        question
        for question, results in found.items()
        if not any(is_right(question, result) for result in results[:k])
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--misses", action="store_true", help="list the answers not in the top 5")
    arguments = parser.parse_args()

    questions = read_questions()
    paths = sorted({arguments.folder / question.file for question in questions})
    if missing := [path.name for path in paths if not path.is_file()]:
        parser.error(f"{arguments.folder} lacks {', '.join(missing)}")

    with tempfile.TemporaryDirectory() as out:
        octavo.ingest(paths, out)
        found = {question: octavo.search(out, question.text, k=5) for question in questions}

    print(f"{len(questions)} model-labelled questions about {len(paths)} documents")
    for name, is_right in ("right page", has_page), ("answer in the passage", has_answer):
        at_1, at_5 = (1 - len(misses(found, is_right, k)) / len(questions) for k in (1, 5))
        print(f"{name}: recall at 1 {at_1:.2f}, at 5 {at_5:.2f}")
    if arguments.misses:
        for question in misses(found, has_answer, 5):
            print(f"missed {question.file}, page {question.page}: {question.text}")


if __name__ == "__main__":
    main()
