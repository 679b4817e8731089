"""`cmake --install`, find_package, and what a release must know of the code."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from encoder.tiny_model import write_model
from octavo import _native

from scripts.releasing.wheel import LOADED_WHEN_USED, OCR_LANGUAGES, TESSDATA, link_carried

ROOT = Path(__file__).parents[2]
PLANETS = ROOT / "examples/planets-report.pdf"


def run(*command, status=0, **variables):
    env = os.environ | {name: str(value) for name, value in variables.items()}
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.fixture
def prefix(build, tmp_path):
    run("cmake", "--install", build, "--prefix", tmp_path / "staged")
    return (tmp_path / "staged").rename(tmp_path / "moved prefix")


def configure(source, build, *options, status=0):
    return run("cmake", "-G", "Ninja", "-S", source, "-B", build, *options, status=status)


def test_a_project_ingests_and_searches_with_an_installed_octavo(prefix, tmp_path):
    configure(ROOT / "examples/cpp-ingest", tmp_path / "ask", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "ask")
    model, out = tmp_path / "model", tmp_path / "out"
    model.mkdir()
    write_model(model)
    found = run(tmp_path / "ask/ask", PLANETS, out, "Venus", model)
    assert found.startswith("planets-report.pdf\n")
    assert "1. planets-report.pdf" in run(prefix / "bin/octavo", "search", out, "Venus")
    assert "Venus is hotter" in run(prefix / "bin/octavo", "parse", PLANETS)


def test_helpers_are_found_through_a_library_of_the_users(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.25)
        project(Pages CXX)
        find_package(Octavo REQUIRED COMPONENTS attention encoder parse queue ingest)
        find_package(Octavo REQUIRED)
        add_library(pages STATIC pages.cc)
        target_link_libraries(pages PRIVATE octavo::parse)
        add_executable(count count.cc)
        target_link_libraries(count PRIVATE pages)
    """)
    (tmp_path / "pages.cc").write_text("""#include <octavo/parse.h>
        int pages(const char* path) { return octavo::parse(path).page_count; }""")
    (tmp_path / "count.cc").write_text(
        "int pages(const char*); int main(int, char** argv) { return pages(argv[1]); }"
    )
    configure(tmp_path, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    run(tmp_path / "build/count", PLANETS, status=3)


def test_configuring_names_every_missing_package_at_once(tmp_path):
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    said = configure(ROOT, tmp_path, "-DOCTAVO_CUDA=OFF", *nowhere, status=1)
    named = set(re.findall(r"^ +apt-get install (.*)", said, re.MULTILINE)[-1].split())
    assert {"libcli11-dev", "libhwy-dev", "libicu-dev", "libpng-dev"} < named
    installed = (ROOT / "scripts/setup.sh").read_text().split()
    assert named < set(installed)


def test_a_worker_that_cannot_start_names_what_it_lacks(prefix):
    (prefix / "lib/octavo/libpdfium.so").unlink()
    said = run(prefix / "bin/octavo", "parse", PLANETS, status=1)
    assert "libpdfium.so: cannot open" in said


def test_what_a_release_carries_is_used(prefix, tmp_path):
    folder = prefix / "lib/octavo"
    link_carried(folder)
    (folder / "tessdata").mkdir()
    for language in OCR_LANGUAGES:
        shutil.copy(TESSDATA / f"{language}.traineddata", folder / "tessdata")
    scan = [folder / "octavo", "parse", PLANETS, "--pages", "2", "--ocr", "always"]
    log = tmp_path / "loader"
    read = run(*scan, TESSDATA_PREFIX=tmp_path, LD_DEBUG="files", LD_DEBUG_OUTPUT=log)
    assert "Venus is hotter" in read
    logs = "".join(path.read_text() for path in tmp_path.glob("loader.*"))
    assert f"needed by {folder}/carried-libtesseract.so.5" in logs


def test_a_release_carries_every_library_that_is_loaded_by_name():
    sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.[ch]*"))
    named = set(re.findall(r'"(lib\w+\.so\.\d+)"', sources))
    assert named - {"libcuda.so.1", "libpng16.so.16"} == set(LOADED_WHEN_USED)


def test_python_names_the_package_of_a_missing_library(monkeypatch):
    def refuse(name):
        raise ImportError("libhwy.so.1: cannot open shared object file: No such file or directory")

    monkeypatch.setattr(_native, "import_module", refuse)
    with pytest.raises(ImportError, match=r"libhwy\.so\.1.*apt-get install libhwy-dev"):
        _native.__getattr__("attention")
