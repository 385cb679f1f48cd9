"""The one error that users are meant to see."""


class UserError(ValueError):
    """Input that cannot be used. The message is one line that gives the cause and the remedy."""
