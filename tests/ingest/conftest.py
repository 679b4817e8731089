import pytest
from encoder.tiny_model import write_model
from ingest.kit import DOCUMENTS, octavo, prose, stored, write_pdf


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    write_model(folder)
    return folder


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for number in range(DOCUMENTS):
        write_pdf(folder / f"{number}.pdf", prose(number))
    return folder


@pytest.fixture(scope="session")
def unbroken(corpus, model, tmp_path_factory):
    """The corpus's rows from a run on one machine that nothing disturbed."""
    out = tmp_path_factory.mktemp("unbroken")
    assert octavo("ingest", corpus, "-o", out, "--model", model).returncode == 0
    return stored(out)


@pytest.fixture
def pdfs(tmp_path):
    folder = tmp_path / "pdfs"
    folder.mkdir()
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
