"""--help, and completion in real shells."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from octavo._native import ingest

FOLDER = Path(ingest.__file__).parent
ENVIRONMENT = {**os.environ, "PATH": f"{FOLDER}:{os.environ['PATH']}"}


def output(*command, **options):
    return subprocess.check_output(command, env=ENVIRONMENT, text=True, timeout=60, **options)


def offers(*words):
    return [line.split("\t")[0] for line in output("octavo", "__complete", *words).splitlines()]


def commands(*above):
    yield above
    if "SUBCOMMAND" in output("octavo", *above, "--help"):
        for name in offers(*above, ""):
            yield from commands(*above, name)


def test_every_command_has_examples_whose_flags_exist():
    found = list(commands())
    assert {("ingest",), ("queue", "retry"), ("completion",)} < set(found)
    for command in found:
        examples = output("octavo", *command, "--help").partition("\nExamples:\n")[2]
        assert examples, command
        for line in examples.strip().splitlines():
            words = shlex.split(line[line.index(" ".join(["octavo", *command])) :])[1:]
            for at, word in enumerate(words):
                if re.match(r"--?\w", word):
                    assert word in offers(*words[: at + 1]), line


def test_completion_offers_the_flags_that_help_lists():
    for command in commands():
        listed = re.findall(r"^  (-\S+)", output("octavo", *command, "--help"), re.MULTILINE)
        assert sorted(offers(*command, "-")) == sorted(",".join(listed).split(","))


CASES = {
    "octavo s": ["search", "serve", "status"],
    "octavo queue ": ["dead", "retry", "stats"],
    "octavo --trace parse mod": ["models"],
    "octavo parse x.pdf --form": ["--format"],
    "octavo parse --images --format ": ["html", "json", "md"],
    "octavo parse --format=": ["html", "json", "md"],
    "octavo ingest --scheduler a --ocr=a": ["always", "auto"],
    "octavo completion ": ["bash", "fish", "zsh"],
    "octavo parse rep": ["report.pdf"],
    "octavo parse -o rep": ["report.pdf"],
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "report.pdf").touch()
    return tmp_path


@pytest.mark.parametrize("line", CASES)
def test_bash(line, folder):
    # Readline's Alt-* inserts every completion, and Ctrl-A goes to the start of the line.
    typed = f"source <(octavo completion bash)\n{line}\x1b*\x01echo \n"
    options = {"input": typed, "cwd": folder, "stderr": subprocess.DEVNULL}
    words = output("env", "HISTFILE=", "bash", "--norc", "-i", start_new_session=True, **options)
    kept = re.sub(r"[^ =]*$", "", line)
    assert words == kept + " ".join(CASES[line]) + "\n"


@pytest.mark.parametrize("line", CASES)
def test_fish(line, folder):
    script = "octavo completion fish | source; complete --do-complete $argv[1]"
    lines = output("fish", "--no-config", "-c", script, line, cwd=folder).splitlines()
    assert sorted(re.sub(r"^.*=|\t.*", "", found) for found in lines) == CASES[line]


def test_zsh(folder):
    # zsh completes only on a terminal. Each line is cut short by Tab and then printed.
    script = """
        zmodload zsh/zpty
        zpty shell zsh -f -i
        zpty -w shell 'autoload compinit; compinit -uD; source <(octavo completion zsh)'
        zpty -w shell 'bindkey -e'
        for line; do zpty -w shell "$line"$'\\t\\x01print >>lines '; done
        zpty -w shell exit
        zpty -r shell >/dev/null
        cat lines
    """
    whole = {
        "octavo que": "octavo queue",
        "octavo parse --form": "octavo parse --format",
        "octavo parse --format j": "octavo parse --format json",
        "octavo parse --format=h": "octavo parse --format=html",
        "octavo parse rep": "octavo parse report.pdf",
    }
    assert output("zsh", "-fc", script, "zsh", *whole, cwd=folder).splitlines() == [*whole.values()]
