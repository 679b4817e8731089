import shutil

import pytest
from encoder.tiny_model import write_model
from ingest.kit import EXAMPLES, octavo, prose, write_pdf
from serve.kit import Server


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    shutil.copy(EXAMPLES / "planets-report.pdf", folder)
    for seed, name in enumerate(["2024/a.pdf", '2024/b ",source".pdf', "2024-old.pdf"]):
        write_pdf(folder / name, prose(seed, lines=8))
    return folder


@pytest.fixture(scope="session")
def index(corpus, model, tmp_path_factory):
    out = tmp_path_factory.mktemp("index")
    assert octavo("ingest", corpus, "-o", out, "--model", model).returncode == 0
    return out


@pytest.fixture(scope="session")
def server(index):
    with Server("--index", index, "--jobs", 2, "--max-upload", 8, "--device", "cpu") as running:
        yield running
