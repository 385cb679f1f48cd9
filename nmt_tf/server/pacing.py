"""How much of a long request one call of the model takes.

Small calls are slow for their size. But a call cannot be interrupted, so it goes on after its client has left.
"""

MOST_CHARACTERS = 20_000  # in any call
_LEAST_CHARACTERS = 2000  # even if a slow model takes seconds over them, as it would be slower still over fewer
_TURN_SECONDS = 0.65


class Pace:
    def __init__(self) -> None:
        self.characters: float = _LEAST_CHARACTERS  # for the next turn

    def note_turn(self, characters: int, seconds: float) -> None:
        """The size moves halfway towards that which would have taken the right time."""
        fitting = characters * _TURN_SECONDS / seconds
        if characters > self.characters / 2 or seconds > _TURN_SECONDS:  # a request's small rest tells nothing
            self.characters = min(max((self.characters * fitting) ** 0.5, _LEAST_CHARACTERS), MOST_CHARACTERS)
