"""Finding the model for a request's languages, and translating with it."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nmt_tf.config.data import directions_of
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.formats.dialects.grammar import Syntax
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.languages import is_same, is_written_alike, matching
from nmt_tf.server.models import ServedModel
from nmt_tf.server.refusals import Refused
from nmt_tf.translation.hints import Hint
from nmt_tf.translation.memory import Memory
from nmt_tf.translation.model import Columns, Row
from nmt_tf.translation.translator import Translator, accepted


class ServedTranslator(Translator):
    """Its calls join those of other clients in the model's batches. It keeps to the version that it began with."""

    def __init__(self, served: ServedModel, languages: Languages) -> None:
        source, target = (own if len(codes) > 1 else "" for own, codes in zip(languages, served.languages, strict=True))
        super().__init__(served.version.model, languages=(source, target))
        self._served, self._loop = served, asyncio.get_running_loop()

    def memories(self, languages: Languages) -> list[Memory]:
        corrections = self._served.corrections
        return [*(corrections.memories(languages) if corrections else []), *super().memories(languages)]

    async def answer(self, texts: Sequence[str], mode: str = "") -> list[Row]:
        """For an API that cannot refuse one text alone."""
        if self._served.corrections:  # looking many sentences up would hold up the other requests
            call = await asyncio.to_thread(self.prepare, mode, {"text": texts})
        else:
            call = self.prepare(mode, {"text": texts})
        return list(accepted(call.finish(await self._served.call(call.model, call.signature, call.columns))))

    def rows(
        self, mode: str, columns: Columns, syntaxes: Sequence[Syntax | None] = (), hints: Sequence[Hint] = ()
    ) -> list[Row]:
        """For the thread of a file, which waits its turn however many texts are waiting."""
        call = self.prepare(mode, columns, syntaxes, hints)
        waiting = self._served.call(call.model, call.signature, call.columns, may_refuse=False)
        return call.finish(asyncio.run_coroutine_threadsafe(waiting, self._loop).result())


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


def direction_for(models: Iterable[ServedModel], source: str, target: str) -> Direction:
    """The first that fits, those of the very regions before others. An empty `source` is the only one that there is."""
    every = directions(models)

    def fits(direction: Direction) -> list[int]:
        own = direction.languages[1]
        is_other_script = own and target and not (matching(target, [own]) or is_written_alike(own, target))
        return [0] if is_other_script else list(map(_fit, direction.languages, (source, target)))

    fitting = sorted((each for each in every if all(fits(each))), key=lambda each: -sum(fits(each)))
    if not fitting:
        offered = ", ".join(dict.fromkeys(" into ".join(each.languages) for each in every))
        raise Refused(400, "no model translates between those languages", f"this server has {offered or 'none'}")
    if not source and not all(is_same(each.languages[0], fitting[0].languages[0]) for each in fitting[1:]):
        raise Refused(400, "several languages can be translated into that one, and none is detected", "name the source")
    return fitting[0]


def _fit(own: str, wanted: str) -> int:
    """0 for another language, 1 if either is not named, 2 for another region, and 3 for the very one."""
    if not (own and wanted):
        return 1
    if not is_same(own, wanted):
        return 0
    return 3 if matching(wanted, [own]) else 2
