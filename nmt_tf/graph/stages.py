"""The text stages of a request, on either side of the decoder. None of them needs a model.

    read      raw text -> token ids, with the glossary's terms and the memory's matches
              (a decoder searches)
    complete  adds any slot that the search left out, and says which sentences need links
              (a decoder links)
    write     token ids and links -> raw text
    check     what a reviewer should look at

Each stage is traced once, for all the signatures.
"""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.graph.built_in import BuiltIn
from nmt_tf.search.common import IMPOSSIBLE
from nmt_tf.search.constrained import BEGINS_TERM, CONTINUES_TERM, Terms
from nmt_tf.search.decoder import Sources
from nmt_tf.search.groups import Found
from nmt_tf.search.links import Links
from nmt_tf.search.rules import TokenRules
from nmt_tf.tensors import (
    count_below,
    counts_of,
    item_counts,
    row_lengths,
    starts,
    traced,
    value_rows,
)
from nmt_tf.text import slot_writing, writing
from nmt_tf.text.checks import warnings_about
from nmt_tf.text.document import Document, Sentences, sentence_tokens
from nmt_tf.text.ops import first_error, on_one_line, size_errors, valid_text
from nmt_tf.text.pairs import memory_of
from nmt_tf.text.placing import Marks, Targets, find_marks, write_segments
from nmt_tf.text.policy import Substitute, TextPolicy
from nmt_tf.text.reader import Reader
from nmt_tf.text.recall import Recalled, exact_matches, recall
from nmt_tf.text.terms import (
    FoundTerms,
    Glossaries,
    PlacedTerms,
    RequestGlossaries,
    find_terms,
    place_terms,
    read_glossaries,
)
from nmt_tf.vocabulary import slots
from nmt_tf.vocabulary.subwords import Vocabulary
from nmt_tf.vocabulary.tokenizer import Tokenizer, with_prefixes

_SPARE_REPEATS_OF_LETTERS = 2  # a vocabulary of characters repeats its tokens more


class Reading(NamedTuple):
    """A batch of texts, ready for a decoder."""

    document: Document
    sources: Sources  # a row for each part
    recalled: Recalled
    ready: tf.Tensor  # [batch]: the translation of a row that has no parts, from the memory or copied
    errors: tf.Tensor  # [batch]
    needs_search: tf.Tensor  # [parts]: it has no term, and the memory does not hold it
    has_terms: tf.Tensor  # [parts]: it needs the search with terms instead
    terms: Terms | None = None  # None if there is no glossary

    def reused(self, n_best: int) -> Found:
        """As a search would give them: the translations that the memory holds, each with probability 1."""
        lengths, others = row_lengths(self.recalled.reused), [[0, 0], [0, n_best - 1]]
        log_probs = tf.where(self.recalled.is_reused[:, None] & (tf.range(n_best) > 0), IMPOSSIBLE, 0.0)
        tokens = tf.pad(self.recalled.reused.values[:, None], others)
        return Found(tokens, starts(lengths), tf.pad(lengths[:, None], others), log_probs)


class Completed(NamedTuple):
    tokens: tf.RaggedTensor  # [parts, (tokens)]
    roles: tf.Tensor  # of each token
    marks: Marks  # of the source
    needs_links: tf.Tensor  # [parts]: it has marks to place
    was_completed: tf.Tensor  # [batch]


class Translated(NamedTuple):
    written: writing.Written
    targets: Targets


class TextStages:
    def __init__(self, policy: TextPolicy, vocabulary: Vocabulary, config: SearchConfig, built_in: BuiltIn) -> None:
        self._vocabulary, self._config = vocabulary, config
        self.reader = Reader(policy, config.protect, vocabulary.source)
        self.tokenizers = Tokenizer(vocabulary.source, vocabulary.ids), Tokenizer(vocabulary.target, vocabulary.ids)
        self._memory = memory_of(self.reader, built_in.memory) if built_in.memory else None
        self.reuses_sentences = bool(self._memory and self._memory.has_sentences)
        self._has_glossary = bool(built_in.terms)
        self._glossary = Glossaries.built_in(built_in.terms, self.reader.normalised)
        self.tables = [self.reader, *self.tokenizers, self._memory]  # what an export must hold

    def token_rules(self) -> TokenRules:
        """What a decoder must obey, so that `write` can make text of its tokens."""
        target, substitute = self._vocabulary.target, self.reader.policy.substitute
        rules = TokenRules(may_follow_term=self.tokenizers[1].leaves_word)
        if substitute is Substitute.NOTHING:
            return rules
        if substitute is Substitute.STAND_IN:
            return rules._replace(banned=target.control_tokens())
        pieces = target.all_pieces()
        prefixes = [token for token in target.control_tokens() if token >= slots.FIRST_TOKEN]
        is_by_letters = all(len(piece) == 1 or piece[0] == "<" for piece in pieces)
        return rules._replace(
            banned=slot_writing.unwritten_tokens(pieces) + prefixes,
            slot_tokens=range(slots.FIRST_TOKEN, slots.FIRST_TOKEN + slots.COUNT),
            spare_repeats=_SPARE_REPEATS_OF_LETTERS if is_by_letters else 0,
        )

    def read(self, text: tf.Tensor, errors: tf.Tensor | None = None, glossary: tf.Tensor | None = None) -> Reading:
        """All three are [batch]. `errors` has a message for each row that is already refused, and "" for the others."""
        blank = tf.fill(tf.shape(text), "")
        errors = blank if errors is None else errors
        if glossary is None and not self._has_glossary:
            return self._read_document(text, *self._read_sentences(text, errors), FoundTerms.none())[0]
        requested = self._read_glossaries(blank if glossary is None else glossary)
        sentences, prefixes = self._read_sentences(text, first_error(errors, requested.errors))
        return self._with_terms(*self._read_document(text, sentences, prefixes, self._find_terms(sentences, requested)))

    def complete(self, document: Document, found: tf.RaggedTensor) -> Completed:
        """`found` is [parts, (tokens)], as a decoder gives them."""
        size, tokens = self._vocabulary.ids.size, found
        if self.reader.policy.has_slots:
            tokens = slot_writing.completed(
                document.parts, found, size, self._vocabulary.target.all_pieces().index("▁")
            )
        grew = row_lengths(tokens) > row_lengths(found)
        marks = find_marks(document, self.tokenizers[0])
        return Completed(
            tokens.with_values(tokens.values % size),
            tokens.values // size,
            marks,
            item_counts(marks.parts, tf.size(grew)) > 0,
            counts_of(grew, document.part_rows, tf.size(document.sentences.errors)) > 0,
        )

    def write(self, document: Document, ready: tf.Tensor, completed: Completed, links: Links) -> Translated:
        """`ready` is the reading's."""
        tokens, roles = completed.tokens, completed.roles
        targets = Targets(tokens, roles == BEGINS_TERM, roles == CONTINUES_TERM, links.sources, links.weights)
        written = writing.write(
            document, write_segments(document, completed.marks, targets, self.tokenizers[1]), tokens
        )
        has_parts = item_counts(document.part_rows, tf.size(ready)) > 0
        written = written._replace(
            translation=tf.where(has_parts, written.translation, ready),
            was_completed=written.was_completed | completed.was_completed,
        )
        return Translated(written, targets)

    @traced
    def check(
        self, text: tf.Tensor, translation: tf.Tensor, confidence: tf.Tensor, was_completed: tf.Tensor, match: tf.Tensor
    ) -> tf.Tensor:
        """Each row's warnings. All arguments are [batch]."""
        return warnings_about(self._take_prefixes(text)[1], translation, confidence, was_completed, match)

    def read_pair(self, text: tf.Tensor, translation: tf.Tensor) -> tuple[Sources, tf.RaggedTensor, tf.Tensor]:
        """The tokens of both sides, each read as one sentence, and each row's error."""
        errors = first_error(size_errors(text), size_errors(translation, "translation"))
        prefixes, text, errors = self._checked(text, errors)
        seen = self.reader.pairs(on_one_line(text), on_one_line(tf.where(errors == "", valid_text(translation), "")))
        config, (source_tokenizer, target_tokenizer) = self._config, self.tokenizers
        source, source_errors = sentence_tokens(seen.sources, source_tokenizer, config.max_source_length, "text")
        target, target_errors = sentence_tokens(seen.targets, target_tokenizer, config.max_output_length, "translation")
        if prefixes is not None:
            source = with_prefixes(source, prefixes)
        return Sources(source, source), target, first_error(errors, seen.errors, source_errors, target_errors)

    def _take_prefixes(self, text: tf.Tensor) -> tuple[tf.Tensor | None, tf.Tensor]:
        """The token of each row's target language, if the model has several; and the rest, as valid UTF-8."""
        text, tokenizer = valid_text(text), self.tokenizers[0]
        return tokenizer.take_prefixes(text) if tokenizer.has_prefixes else (None, text)

    def _checked(self, text: tf.Tensor, errors: tf.Tensor) -> tuple[tf.Tensor | None, tf.Tensor, tf.Tensor]:
        """As `_take_prefixes`, and then the errors. A row that has one becomes empty."""
        prefixes, text = self._take_prefixes(tf.where(errors == "", text, ""))
        if prefixes is None:
            return None, text, errors
        is_unknown = self.tokenizers[0].is_unknown(prefixes)
        message = "the model does not know this >>language<< prefix; its model card lists those it does"
        return prefixes, tf.where(is_unknown, "", text), first_error(errors, tf.where(is_unknown, message, ""))

    @traced
    def _read_sentences(self, text: tf.Tensor, errors: tf.Tensor) -> tuple[Sentences, tf.Tensor | None]:
        prefixes, text, errors = self._checked(text, first_error(size_errors(text), errors))
        return self.reader.sentences(text, errors, self._config.split_sentences), prefixes

    @traced
    def _read_glossaries(self, text: tf.Tensor) -> RequestGlossaries:
        return read_glossaries(text, self.reader.normalised)

    @traced
    def _find_terms(self, sentences: Sentences, requested: RequestGlossaries) -> FoundTerms:
        return find_terms(sentences, self._glossary, requested)

    @traced
    def _read_document(
        self, text: tf.Tensor, sentences: Sentences, prefixes: tf.Tensor | None, terms: FoundTerms
    ) -> tuple[Reading, PlacedTerms]:
        tokenizer, errors = self.tokenizers[0], sentences.errors
        _, text = self._take_prefixes(tf.where(errors == "", text, ""))
        exact = exact_matches(self._memory, text, terms)
        is_open = exact == ""
        terms = terms.where(tf.gather(is_open, terms.rows))
        sentences = sentences._replace(
            is_translated=sentences.is_translated & tf.gather(is_open, sentences.segment_rows)
        )
        target_rows = {language: prefixes == token for language, token in tokenizer.languages.items()}
        sentences, (bounds, is_whole) = self.reader.with_slots(sentences, terms.bounds, target_rows)
        document = Document.of(sentences, tokenizer, self._config.max_source_length, prefixes)
        placed = place_terms(document, terms._replace(bounds=bounds).where(is_whole), tokenizer)

        recalled = recall(self._memory, document, ~is_open, placed.parts, self.tokenizers)
        ordered = None if sentences.slots is None else slot_writing.ordered_slots(document, sentences.slots)
        sources = Sources(document.parts, recalled.inputs, ordered, recalled.suggested)
        ready, no_terms = tf.where(is_open, text, exact), tf.zeros_like(recalled.is_reused)
        return Reading(document, sources, recalled, ready, errors, ~recalled.is_reused, no_terms), placed

    @traced
    def _with_terms(self, reading: Reading, placed: PlacedTerms) -> Reading:
        """With the tokens of its terms. A row whose terms no search could write is refused."""
        tokenizer, part_rows, errors = self.tokenizers[1], reading.document.part_rows, reading.errors
        tokens, count, most = tokenizer.encode(placed.targets), tf.size(part_rows), self._config.max_output_length
        room = tf.math.unsorted_segment_sum(row_lengths(tokens), placed.parts, count)
        message = f"the glossary's terms in one sentence have over {most:,} tokens; use fewer or shorter ones"
        errors = tf.where(tf.math.unsorted_segment_max(room, part_rows, tf.size(errors)) > most, message, errors)
        if tokenizer.has_unknowns:
            rows = tf.gather(part_rows, tf.gather(placed.parts, value_rows(tokens)))
            unit = "word" if tokenizer.is_by_words else "character"
            message = f"a term's translation has a {unit} that this model lacks; remove it"
            errors = tf.where(
                counts_of(tokenizer.is_unknown(tokens.values), rows, tf.size(errors)) > 0, message, errors
            )
        is_good = tf.gather(errors == reading.errors, part_rows)
        splits = tf.cast(count_below(placed.parts, tf.range(count + 1)), tf.int64)
        fields = (tf.RaggedTensor.from_row_splits(field, splits, validate=False) for field in (tokens, placed.sources))
        return reading._replace(
            errors=errors,
            needs_search=reading.needs_search & is_good & (room == 0),
            has_terms=is_good & (room > 0),
            terms=Terms(*fields),
        )
