"""Finding the model for a request's languages, and translating with it."""

import asyncio
import concurrent.futures
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nmt_tf.config.data import directions_of
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.formats.dialects.grammar import Syntax
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.languages import is_same, is_written_alike, matching
from nmt_tf.server.models import ServedModel
from nmt_tf.server.refusals import Refused, client_left
from nmt_tf.translation.cutting import LONGEST_WHOLE
from nmt_tf.translation.hints import Hint
from nmt_tf.translation.memory import Memory
from nmt_tf.translation.model import Columns, Row
from nmt_tf.translation.translator import Translator, accepted


class ServedTranslator(Translator):
    """Its calls join those of other clients in the model's batches. It keeps to the version that it began with."""

    def __init__(self, served: ServedModel, languages: Languages) -> None:
        source, target = (own if len(codes) > 1 else "" for own, codes in zip(languages, served.languages, strict=True))
        self._served, self._version = served, served.version
        super().__init__(self._version.model, languages=(source, target))

    def memories(self, languages: Languages) -> list[Memory]:
        corrections = self._served.corrections
        return [*(corrections.memories(languages) if corrections else []), *super().memories(languages)]

    async def answer(self, texts: Sequence[str], mode: str = "") -> list[Row]:
        """For an API that cannot refuse one text alone."""
        if self._served.corrections or sum(map(len, texts)) > LONGEST_WHOLE:  # or other requests would be held up
            call = await asyncio.to_thread(self.prepare, mode, {"text": texts})
        else:
            call = self.prepare(mode, {"text": texts})
        return list(accepted(call.finish(await self._served.rows(self._version, call))))


class FileTranslator(ServedTranslator):
    """For the thread of a file, which waits its turn however many texts are waiting."""

    def __init__(self, served: ServedModel, languages: Languages, departure: concurrent.futures.Future[None]) -> None:
        """`departure` is done when the file's client has left."""
        super().__init__(served, languages)
        self._loop, self._departure = asyncio.get_running_loop(), departure

    def rows(
        self, mode: str, columns: Columns, syntaxes: Sequence[Syntax | None] = (), hints: Sequence[Hint] = ()
    ) -> list[Row]:
        call = self.prepare(mode, columns, syntaxes, hints)
        rows = asyncio.run_coroutine_threadsafe(self._served.rows(self._version, call, may_refuse=False), self._loop)
        awaited: list[concurrent.futures.Future] = [rows, self._departure]
        concurrent.futures.wait(awaited, return_when=concurrent.futures.FIRST_COMPLETED)
        if self._departure.done():
            rows.cancel()
            raise client_left()
        return call.finish(rows.result())


class Direction(NamedTuple):
    """A served model, for one of its pairs of languages."""

    served: ServedModel
    languages: Languages

    def translator(self) -> ServedTranslator:
        return ServedTranslator(self.served, self.languages)


def directions(models: Iterable[ServedModel]) -> list[Direction]:
    return [
        Direction(model, languages)
        for model in models
        if model.version.model.task == TRANSLATION
        for languages in directions_of(*model.languages)
    ]


def is_weblates_probe(models: Iterable[ServedModel], source: str, target: str, texts: Sequence[str]) -> bool:
    """Weblate saves a service's settings only if it can have "test" translated from English into German.

    With --weblate, the word is sent back as it is where no model has that pair.
    """
    is_offered = any(all(map(is_same, direction.languages, ("en", "de"))) for direction in directions(models))
    return (source.lower(), target.lower(), list(texts)) == ("en", "de", ["test"]) and not is_offered


def fitting_directions(models: Iterable[ServedModel], source: str, target: str) -> list[Direction]:
    """At least one. Those of the very regions come before others, and an empty language fits any."""
    every = directions(models)

    def fits(direction: Direction) -> list[int]:
        own = direction.languages[1]
        is_other_script = own and target and not (matching(target, [own]) or is_written_alike(own, target))
        return [0] if is_other_script else list(map(_fit, direction.languages, (source, target)))

    fitting = sorted((each for each in every if all(fits(each))), key=lambda each: -sum(fits(each)))
    if not fitting:
        offered = ", ".join(dict.fromkeys(" into ".join(each.languages) for each in every))
        raise Refused(400, "no model translates between those languages", f"this server has {offered or 'none'}")
    return fitting


def direction_for(models: Iterable[ServedModel], source: str, target: str) -> Direction:
    """The one that fits best. An empty `source` is the only one that there is."""
    best, *others = fitting_directions(models, source, target)
    if not source and not all(is_same(each.languages[0], best.languages[0]) for each in others):
        raise Refused(400, "several languages can be translated into that one", "name the source")
    return best


def _fit(own: str, wanted: str) -> int:
    """0 for another language, 1 if either is not named, 2 for another region, and 3 for the very one."""
    if not (own and wanted):
        return 1
    if not is_same(own, wanted):
        return 0
    return 3 if matching(wanted, [own]) else 2
