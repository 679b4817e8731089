"""The parser's options, from Python's keywords to the command line's spelling."""

from collections.abc import Iterable, Mapping


def option_texts(options: Mapping[str, object]) -> dict[str, str]:
    """Return {"ocr-lang": "deu", ...} for ocr_lang="deu", leaving out what is None."""
    return {
        name.replace("_", "-"): _text(name, value)
        for name, value in options.items()
        if value is not None
    }


def _text(name: str, value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Iterable) and not isinstance(value, str):
        # An empty list must not pass for the empty text, which means every page.
        return ("+" if name == "ocr_lang" else ",").join(map(str, value)) or "[]"
    return str(value)
