"""Our declarations of PDFium's functions against the bindings that come with the library."""

import ctypes
import re
from pathlib import Path

import pypdfium2.raw as pdfium

HEADER = (Path(__file__).parents[2] / "src/parse/worker/pdfium.h").read_text()
SCALARS = {
    "void": None,
    "int": ctypes.c_int,
    "unsigned": ctypes.c_uint,
    "unsigned long": ctypes.c_ulong,
    "size_t": ctypes.c_size_t,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
}


def agrees(ours, theirs):
    if not ours.endswith("*"):
        enumeration = ours == "int" and theirs is ctypes.c_uint
        return theirs is SCALARS[ours] or enumeration
    if target := SCALARS.get(ours[:-1]):
        return theirs is ctypes.POINTER(target)
    return hasattr(theirs, "contents") or theirs in (ctypes.c_void_p, ctypes.c_char_p)


def test_functions():
    declarations = re.findall(r"^([\w *]+) (FPDF\w+)\((.*)\);", HEADER, re.MULTILINE)
    assert len(declarations) == HEADER.split('extern "C" {')[1].split("}")[0].count(";")
    for result, name, parameters in declarations:
        function = getattr(pdfium, name)
        ours = [result, *filter(None, parameters.split(", "))]
        for pair in zip(ours, [function.restype, *function.argtypes], strict=True):
            assert agrees(*pair), name


def test_constants():
    constants = re.findall(r"constexpr int (\w+) = (\d+);", HEADER)
    assert len(constants) == HEADER.count("constexpr")
    assert constants == [(name, str(getattr(pdfium, name))) for name, _ in constants]


def test_structures():
    def fields(structure):
        return [name for name, _ in structure._fields_]

    assert fields(pdfium.FS_MATRIX) == list("abcdef")
    assert fields(pdfium.FS_RECTF) == ["left", "top", "right", "bottom"]
    assert fields(pdfium.FPDF_FILEACCESS) == ["m_FileLen", "m_GetBlock", "m_Param"]
    assert ctypes.sizeof(pdfium.FPDF_FORMFILLINFO) <= 65 * ctypes.sizeof(ctypes.c_void_p)
