"""The stages between a request's text and its translation. Each is traced once, for all the signatures."""

import functools
from collections.abc import Callable, Mapping
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.data.lexicon import Lexicon
from nmt_tf.graph.links import Links, link
from nmt_tf.graph.placement import find_marks, write_segments
from nmt_tf.graph.recall import Recalled, exact_matches, recall
from nmt_tf.graph.searcher import Searcher, Sources
from nmt_tf.models.base import TranslationModel
from nmt_tf.search.common import IMPOSSIBLE
from nmt_tf.search.constrained import Terms
from nmt_tf.search.groups import Found, together
from nmt_tf.text.document import Document, Sentences, part_lengths
from nmt_tf.text.memory import Memory
from nmt_tf.text.ops import counts_of, first_error, starts, valid_text
from nmt_tf.text.reader import Reader
from nmt_tf.text.terms import FoundTerms, Glossaries, PlacedTerms, find_terms, place_terms, read_glossaries

Search = Callable[[Document, Sources, tf.Tensor], Found]  # the last says which of the parts are wanted
_traced = functools.partial(tf.function, autograph=False)


class SearchResult(NamedTuple):
    document: Document
    found: Found  # of each part
    is_steered: tf.Tensor  # [parts]: its log-probabilities are the constrained search's, not the model's
    ready: tf.Tensor  # [batch]: the translation of a row that has no parts, from the memory or copied
    match: tf.Tensor  # [batch]: how close its match in the memory is


class WrittenTranslation(NamedTuple):
    translation: tf.Tensor  # [batch]
    document: Document  # the translation, taken apart as its source is
    links: Links
    was_completed: tf.Tensor  # [batch]: the search left a span unwritten, so it was appended


class Pipeline:
    def __init__(
        self,
        model: TranslationModel,
        reader: Reader,
        config: SearchConfig,
        glossary: Mapping[str, str],
        lexicon: Lexicon | None,
        memory: Memory | None,
        xla: bool = False,
    ) -> None:
        self.model, self._reader, self._config, self._memory = model, reader, config, memory
        self.tokenizers = reader.source_tokenizer, reader.target_tokenizer
        self._has_terms, self._built_in = bool(glossary), Glossaries.built_in(glossary, reader.normalised)
        self.searcher = Searcher(model, reader, config, lexicon, xla)
        self.link = _traced(
            lambda sources, lengths, targets, wanted: link(model, sources, lengths, targets, wanted, reader.slot_tokens)
        )
        self.write = _traced(self._write)
        self._sentences, self._read = _traced(reader.sentences), _traced(self._read_document)
        self._read_glossaries = _traced(lambda text: read_glossaries(text, reader.normalised))
        self._find_terms = _traced(lambda sentences, requested: find_terms(sentences, self._built_in, requested))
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
        errors, has_terms = blank if errors is None else errors, glossary is not None or self._has_terms
        if has_terms:
            requested = self._read_glossaries(blank if glossary is None else glossary)
            sentences = self._sentences(text, first_error(errors, requested.errors))
            terms = self._find_terms(sentences, requested)
        else:
            sentences, terms = self._sentences(text, errors), FoundTerms.none()
        document, sources, placed, recalled, ready = self._read(text, sentences, terms)
        is_plain = wanted = ~recalled.is_reused
        others = [_as_found(recalled, n_best)] if self._memory and self._memory.has_sentences else []
        if has_terms:
            errors, is_plain, constrained = self._with_terms(document, sources, placed, tf.constant(n_best))
            document, wanted, others = document._replace(errors=errors), wanted & is_plain, [*others, constrained]
        found = together([search(document, sources, wanted), *others])
        return SearchResult(document, found, ~is_plain & has_terms, ready, recalled.match)

    def _read_document(
        self, text: tf.Tensor, sentences: Sentences, terms: FoundTerms
    ) -> tuple[Document, Sources, PlacedTerms, Recalled, tf.Tensor]:
        text = valid_text(tf.where(sentences.errors == "", text, ""))
        exact = exact_matches(self._memory, text, terms)
        is_open = tf.gather(exact == "", sentences.segment_rows)
        has_row = tf.gather(exact == "", terms.rows)
        terms = FoundTerms(*(tf.boolean_mask(field, has_row) for field in terms))
        document, (bounds, is_kept) = self._reader.document(
            sentences._replace(is_translated=sentences.is_translated & is_open), terms.bounds
        )
        placed = place_terms(
            document, tf.boolean_mask(terms.targets, is_kept), tf.boolean_mask(bounds, is_kept), self.tokenizers[0]
        )
        recalled = recall(self._memory, document, exact != "", placed.parts, self.tokenizers)
        document = document._replace(inputs=recalled.inputs)
        sources = Sources(document.parts, document.inputs, self._reader.ordered_slots(document), recalled.suggested)
        return document, sources, placed, recalled, tf.where(exact == "", self._reader.copied(text, document), exact)

    def _search_with_terms(
        self, document: Document, sources: Sources, placed: PlacedTerms, n_best: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, Found]:
        """The rows' errors, which parts are left for a plain search, and the translations of the others."""
        tokens, owners, count = self.tokenizers[1].encode(placed.targets), placed.parts, tf.size(document.part_segments)
        room = tf.math.unsorted_segment_sum(part_lengths(tokens), owners, count)
        most = self._config.max_output_length
        overflows = tf.math.unsorted_segment_max(room, document.part_rows, tf.size(document.errors)) > most
        message = f"the glossary's terms in one sentence have over {most:,} tokens; use fewer or shorter ones"
        errors = tf.where(overflows, message, document.errors)
        if self.tokenizers[1].has_unknowns:
            rows = tf.gather(document.part_rows, tf.gather(owners, tokens.value_rowids()))
            has_unknown = counts_of(self.tokenizers[1].is_unknown(tokens.values), rows, tf.size(errors)) > 0
            unit = "word" if self.tokenizers[1].is_by_words else "character"
            errors = tf.where(
                has_unknown, f"a term's translation has a {unit} that this model lacks; remove it", errors
            )
        is_good = tf.gather(errors == document.errors, document.part_rows)
        splits = tf.searchsorted(owners, tf.range(count + 1), out_type=tf.int64)
        terms = Terms(
            *(tf.RaggedTensor.from_row_splits(field, splits, validate=False) for field in (tokens, placed.sources))
        )
        found = self.searcher.constrained(sources, is_good & (room > 0), terms, room, n_best)
        return errors, is_good & (room == 0), found

    def _write(
        self, document: Document, found: tf.RaggedTensor, needs_links: tf.Tensor, ready: tf.Tensor
    ) -> WrittenTranslation:
        """`found` may hold roles. `needs_links` has a flag for each part; those with marks get links anyway."""
        size, batch = self.model.ids.size, tf.size(document.errors)
        targets = self._reader.completed(document, found, size)
        was_completed = counts_of(part_lengths(targets) > part_lengths(found), document.part_rows, batch) > 0
        roles, targets = targets.values // size, targets.with_values(targets.values % size)
        marks = find_marks(document, self.tokenizers[0])
        has_marks = counts_of(tf.ones_like(marks.parts), marks.parts, tf.size(document.part_segments)) > 0
        links = self.link(document.inputs, part_lengths(document.parts), targets, has_marks | needs_links)
        segments = write_segments(document, marks, targets, roles, links, self.tokenizers[1])
        written = self._reader.written(document, segments, targets)
        was_completed |= self._reader.was_completed(written)
        has_parts = counts_of(tf.ones_like(document.part_rows), document.part_rows, batch) > 0
        translation = tf.where(has_parts, self._reader.translation(written), ready)
        return WrittenTranslation(tf.where(document.errors == "", translation, ""), written, links, was_completed)


def _as_found(recalled: Recalled, n_best: int) -> Found:
    """A reused translation is its part's only hypothesis, with probability 1. Other parts get zeros, as in a search."""
    lengths, others = part_lengths(recalled.reused), [[0, 0], [0, n_best - 1]]
    log_probs = tf.where(recalled.is_reused[:, None] & (tf.range(n_best) > 0), IMPOSSIBLE, 0.0)
    tokens = tf.pad(recalled.reused.values[:, None], others)
    return Found(tokens, starts(lengths), tf.pad(lengths[:, None], others), log_probs)
