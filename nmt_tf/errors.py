"""The one error that users are meant to see."""


class UserError(ValueError):
    """Input that cannot be used. As a string it is one line: the cause, a semicolon, and the remedy.

    Attributes:
        cause: What is wrong, with the file and the line where there is one.
        remedy: What to do about it. It may be empty if the cause already says that.
    """

    def __init__(self, cause: str = "", remedy: str = "") -> None:
        super().__init__(f"{cause}; {remedy}" if remedy else cause)
        self.cause, self.remedy = cause, remedy


def cause_of(error: UserError | OSError) -> str:
    """What went wrong, for a caller that has a remedy of its own to offer."""
    if isinstance(error, UserError):
        return error.cause
    return f"{error.filename}: {error.strerror}" if error.filename else str(error)
