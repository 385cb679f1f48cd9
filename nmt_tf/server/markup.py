"""Texts that a client says are HTML or XML. Each is translated as an HTML file would be."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nmt_tf.formats.documents.html_page import MarkupString
from nmt_tf.server.directions import ServedTranslator


class Markup(NamedTuple):
    text: str
    refused: list[dict[str, object]]  # the line and the error of each passage that stays as it was


class MarkupTexts:
    def __init__(self, translator: ServedTranslator, texts: Sequence[str], is_xml: bool = False) -> None:
        self._translator, self._texts, self._is_xml = translator, texts, is_xml

    async def translations(self) -> list[Markup]:
        documents = await asyncio.to_thread(self._documents)
        rows = await self._translator.answer([text for document in documents for text in document.texts])
        return await asyncio.to_thread(_filled, documents, [row["translation"] for row in rows])

    async def alternatives(self) -> list[list[str]]:
        """For each text: with the best translation of every passage, with the second best of every one, and so on."""
        documents = await asyncio.to_thread(self._documents)
        passages = [text for document in documents for text in document.texts]
        choices = [row["translations"] for row in await self._translator.answer(passages, "alternatives")]
        found: list[list[str]] = [[] for _ in documents]
        for rank in range(max(map(len, choices), default=0)):
            translations = [own[min(rank, len(own) - 1)] if own else "" for own in choices]
            documents = await asyncio.to_thread(self._documents)
            for own, result in zip(found, await asyncio.to_thread(_filled, documents, translations), strict=True):
                own += [] if result.refused else [result.text]
        return found

    def _documents(self) -> list[MarkupString]:
        languages = self._translator.choice.languages
        numbered = enumerate(self._texts, 1)
        return [MarkupString(text, Path(f"text {number}"), languages, self._is_xml) for number, text in numbered]


def _filled(documents: Sequence[MarkupString], translations: Sequence[str]) -> list[Markup]:
    results, remaining = [], iter(translations)
    for document in documents:
        errors = [(line, document.fill(number, next(remaining))) for number, line in enumerate(document.lines)]
        results.append(Markup(document.written(), [{"line": line, "error": error} for line, error in errors if error]))
    return results
