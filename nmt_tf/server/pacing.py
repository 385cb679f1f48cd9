"""How much of a long request one call of the model takes.

A call cannot be interrupted, and one beside it gets no thread, so a short request waits for it. But small calls are
slow for their size. So a turn may take as long as several lone sentences, however fast the model and the machine are.
"""

import collections
import statistics

MOST_CHARACTERS = 20_000  # in any call
_LONE_SENTENCES = 6  # in the time of a turn
_SHRINKING, _GROWING = 0.5, 0.1  # shares of the way; unequal, so that few turns are too long even if they vary
_FIRST_CHARACTERS = 2500
_A_SENTENCE = range(20, 500)  # characters
_REMEMBERED = 25  # calls of lone sentences


class Pace:
    def __init__(self) -> None:
        self.characters: float = _FIRST_CHARACTERS  # for the next turn
        self._lone_seconds = collections.deque[float](maxlen=_REMEMBERED)

    def note_lone_text(self, characters: int, seconds: float) -> None:
        if characters in _A_SENTENCE:
            self._lone_seconds.append(seconds)

    def note_turn(self, characters: int, seconds: float) -> None:
        """The size moves towards that which would have taken the right time."""
        if not (self._lone_seconds and characters and seconds):
            return
        fitting = characters * _LONE_SENTENCES * statistics.median(self._lone_seconds) / seconds
        is_telling = characters > self.characters / 2 or fitting < characters  # a request's small rest is not
        if is_telling:
            step = _SHRINKING if fitting < self.characters else _GROWING
            self.characters = min(self.characters * (fitting / self.characters) ** step, MOST_CHARACTERS)
