"""The stages between a request's text and its translation. Each is traced once, for all the signatures."""

import functools
from collections.abc import Callable, Mapping
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.data.lexicon import Lexicon
from nmt_tf.models.base import TranslationModel
from nmt_tf.search.common import Hypotheses
from nmt_tf.search.constrained import Terms
from nmt_tf.serving.links import Links, link
from nmt_tf.serving.placement import find_marks, write_segments
from nmt_tf.serving.searcher import Searcher
from nmt_tf.text.document import Document, part_lengths
from nmt_tf.text.masking import unmask
from nmt_tf.text.ops import first_error
from nmt_tf.text.reader import Reader
from nmt_tf.text.sentences import join_text
from nmt_tf.text.terms import Glossaries, RequestGlossaries, find_terms, read_glossaries

Search = Callable[[Document, tf.Tensor], Hypotheses]  # of a document, and which of its parts are wanted
_traced = functools.partial(tf.function, autograph=False)


class SearchResult(NamedTuple):
    document: Document
    found: Hypotheses  # of each part
    is_steered: tf.Tensor  # [parts]: its log-probabilities are the constrained search's, not the model's


class WrittenTranslation(NamedTuple):
    translation: tf.Tensor  # [batch]
    document: Document  # the translation, taken apart as its source is
    links: Links


class Pipeline:
    def __init__(
        self,
        model: TranslationModel,
        reader: Reader,
        config: SearchConfig,
        glossary: Mapping[str, str],
        lexicon: Lexicon | None,
    ) -> None:
        self.model, self._config = model, config
        self.tokenizers = reader.source_tokenizer, reader.target_tokenizer
        self._has_terms, self._built_in = bool(glossary), Glossaries.built_in(glossary)
        self.searcher = Searcher(model, reader.target_tokenizer, config, lexicon)
        self.beam = _traced(self.searcher.beam)
        self.link = _traced(functools.partial(link, model))
        self.write = _traced(self._write)
        self._read = _traced(reader.document)
        self._read_glossaries = _traced(read_glossaries)
        self._with_terms = _traced(self._search_with_terms)

    def translate(
        self,
        text: tf.Tensor,
        search: Search,
        *,
        errors: tf.Tensor | None = None,
        glossary: tf.Tensor | None = None,
        n_best: int = 1,
    ) -> SearchResult:
        """A part with a glossary's terms goes to the constrained search, and any other to `search`."""
        blank = tf.fill(tf.shape(text), "")
        errors = blank if errors is None else errors
        if glossary is None and not self._has_terms:
            document = self._read(text, errors)
            is_plain = tf.ones_like(document.part_segments, tf.bool)
            return SearchResult(document, search(document, is_plain), ~is_plain)
        requested = self._read_glossaries(blank if glossary is None else glossary)
        document = self._read(text, first_error(errors, requested.errors))
        errors, is_plain, constrained = self._with_terms(document, requested, tf.constant(n_best))
        plain = search(document, is_plain)
        room = tf.shape(constrained.tokens)[2] - tf.shape(plain.tokens)[2]
        plain = plain._replace(tokens=tf.pad(plain.tokens, [[0, 0], [0, 0], [0, room]]))
        return SearchResult(
            document._replace(errors=errors), tf.nest.map_structure(tf.add, plain, constrained), ~is_plain
        )

    def _search_with_terms(
        self, document: Document, requested: RequestGlossaries, n_best: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, Hypotheses]:
        """The rows' errors, which parts are left for a plain search, and the translations of the others."""
        targets, owners, sources = find_terms(document, self._built_in, requested, self.tokenizers[0])
        tokens, count = self.tokenizers[1].encode(targets), tf.size(document.part_segments)
        room = tf.math.unsorted_segment_sum(part_lengths(tokens), owners, count)
        most = self._config.max_output_length
        overflows = tf.math.unsorted_segment_max(room, document.part_rows, tf.size(document.errors)) > most
        message = f"the glossary's terms in one sentence have over {most:,} tokens; use fewer or shorter ones"
        errors = tf.where(overflows, message, document.errors)
        if self.tokenizers[1].is_by_words:
            unknown = tf.cast(self.tokenizers[1].is_unknown(tokens.values), tf.int32)
            rows = tf.gather(document.part_rows, tf.gather(owners, tokens.value_rowids()))
            has_unknown = tf.math.unsorted_segment_sum(unknown, rows, tf.size(errors)) > 0
            errors = tf.where(has_unknown, "a term's translation has a word that this model lacks; remove it", errors)
        is_good = tf.gather(errors == document.errors, document.part_rows)
        splits = tf.searchsorted(owners, tf.range(count + 1), out_type=tf.int64)
        terms = Terms(*(tf.RaggedTensor.from_row_splits(field, splits, validate=False) for field in (tokens, sources)))
        found = self.searcher.constrained(document.parts, is_good & (room > 0), terms, room, n_best)
        return errors, is_good & (room == 0), found

    def _write(self, document: Document, targets: tf.RaggedTensor, needs_links: tf.Tensor) -> WrittenTranslation:
        """`targets` may hold roles. `needs_links` has a flag for each part; those with marks get links anyway."""
        roles, targets = (
            targets.values // self.model.ids.size,
            targets.with_values(targets.values % self.model.ids.size),
        )
        marks = find_marks(document, self.tokenizers[0])
        has_marks = tf.math.unsorted_segment_max(marks.parts, marks.parts, tf.size(document.part_segments)) >= 0
        links = self.link(document.parts, targets, has_marks | needs_links)
        segments = write_segments(document, marks, targets, roles, links, self.tokenizers[1])
        text = join_text(segments, document.segment_rows, tf.size(document.errors))
        translation = tf.where(document.errors == "", unmask(text, document.spans), "")
        return WrittenTranslation(translation, document._replace(text=text, segments=segments, parts=targets), links)
