"""The exception that every engine raises."""


class Error(RuntimeError):
    """A failure with a `code` for programs, and a `cause` and a `remedy` for people."""

    def __init__(self, code: str, cause: str, remedy: str = "") -> None:
        super().__init__(code, cause, remedy)
        self.code = code
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}; {self.remedy}" if self.remedy else self.cause


class ArgumentError(Error, ValueError):
    """The code `invalid_argument`, which `except ValueError` catches too."""
