"""The first of the text stages: from raw text to token ids, with the glossary's terms and the memory's matches."""

import functools
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.config.lists import split_at_commas
from nmt_tf.config.search import SearchConfig
from nmt_tf.graph.built_in import BuiltIn
from nmt_tf.search.constrained import Terms
from nmt_tf.search.decoder import Sources
from nmt_tf.tensors import appended, count_below, counts_of, row_lengths, traced, value_rows
from nmt_tf.text import slot_writing
from nmt_tf.text.document import Document, SeenSides, Sentences, sentence_tokens
from nmt_tf.text.hints import with_hints, with_kept_terms_masked
from nmt_tf.text.ops import first_filled, on_one_line, size_errors, spelled, valid_text
from nmt_tf.text.pairs import memory_of
from nmt_tf.text.policy import TextPolicy
from nmt_tf.text.reader import Reader
from nmt_tf.text.recall import Exact, Offer, Recalled, exact_matches, recall
from nmt_tf.text.stems import stems
from nmt_tf.text.terms import (
    FoundTerms,
    Glossaries,
    Matching,
    PlacedTerms,
    RequestGlossaries,
    find_terms,
    place_terms,
    read_glossaries,
)
from nmt_tf.vocabulary.subwords import Vocabulary
from nmt_tf.vocabulary.tokenizer import Tokenizer, with_prefixes


class Reading(NamedTuple):
    """A batch of texts, ready for a decoder."""

    text: tf.Tensor  # [batch]: as valid UTF-8 and without a language's prefix; "" for a row that could not be read
    document: Document
    part_texts: tf.Tensor  # as the model reads them
    sources: Sources  # a row for each part
    unaided: tf.RaggedTensor  # its inputs without any match from the memory
    exact: Exact
    recalled: Recalled | None
    ready: tf.Tensor  # [batch]: the translation of a row that has no parts, from the memory or copied
    errors: tf.Tensor  # [batch]
    needs_search: tf.Tensor  # [parts]: it has no term to force, and the memory does not hold it
    has_terms: tf.Tensor  # [parts]: it needs the search with terms instead
    forced: Terms | None = None  # for that search
    shown_terms: PlacedTerms | None = None  # those that are in the model's input instead

    @property
    def has_match(self) -> tf.Tensor:
        """[parts]: it is shown a match."""
        return row_lengths(self.sources.inputs) > row_lengths(self.unaided)

    @property
    def has_wording(self) -> tf.Tensor:
        """[parts]: its match is so close that the search favours its wording."""
        return self.has_match if self.recalled is None else row_lengths(self.recalled.suggested) > 0


class ReadingStage:
    def __init__(self, policy: TextPolicy, vocabulary: Vocabulary, config: SearchConfig, built_in: BuiltIn) -> None:
        self.config = config
        self.reader = Reader(policy, config.protect, vocabulary.source)
        self.tokenizers = Tokenizer(vocabulary.source, vocabulary.ids), Tokenizer(vocabulary.target, vocabulary.ids)
        self.has_glossary_modes = policy.has_slots and config.glossary_mode != "exact"  # or all terms are forced
        self._can_inflect = self.has_glossary_modes and policy.reads_terms and built_in.calibration.takes_up_terms
        self.memory = memory_of(self.reader, built_in.memory) if built_in.memory else None
        self._has_glossary = bool(built_in.terms)
        self._glossaries = {
            inflects: Glossaries.built_in(built_in.terms, self._matching(inflects))
            for inflects in {False, self._can_inflect}
        }

    def read(
        self,
        text: tf.Tensor,
        errors: tf.Tensor | None = None,
        glossary: tf.Tensor | None = None,
        forces_terms: bool = False,
        offer: Offer | None = None,
    ) -> Reading:
        """The tensors are [batch]. `errors` has a message for each row that is already refused, and "" for the rest."""
        blank, inflects = tf.fill(tf.shape(text), ""), self._can_inflect and not forces_terms
        errors = blank if errors is None else errors
        if glossary is None and not self._has_glossary:
            text, sentences, prefixes = self._read_sentences(text, errors)
            terms = FoundTerms.none()
            exact = exact_matches(self.memory, text, terms, may_inflect=False)
            return self._recalling(*self._read_document(text, sentences, prefixes, terms, exact), offer)
        requested = self._read_glossaries(blank if glossary is None else glossary, inflects)
        text, sentences, prefixes = self._read_sentences(text, first_filled(errors, requested.errors))
        terms = self._find_terms(sentences, requested, inflects)
        exact = exact_matches(self.memory, text, terms, inflects)
        if self.has_glossary_modes and not forces_terms:
            sentences, terms = self._with_kept_terms_masked(sentences, terms)
        reading, placed = self._read_document(text, sentences, prefixes, terms, exact)
        reading = self._recalling(reading, placed, offer)
        return self._with_hints(reading, placed) if inflects else self._with_forced_terms(reading, placed)

    def read_offer(self, sources: tf.Tensor, targets: tf.Tensor) -> Offer:
        """A pair that is too long, or whose sides differ in their spans, counts as none."""
        is_short = (size_errors(sources) == "") & (size_errors(targets) == "")
        pairs = [valid_text(tf.where(is_short, side, "")) for side in (sources, targets)]
        seen = self._read_pairs(*pairs)
        sides = tf.where(seen.disagrees[:, None], "", tf.stack([seen.sources, seen.targets], 1))
        return Offer(tf.stack(pairs, 1), sides, tf.constant(self.reader.policy.match_threshold))

    def read_pair(self, text: tf.Tensor, translation: tf.Tensor) -> tuple[Sources, tf.RaggedTensor, tf.Tensor]:
        """The tokens of both sides, each read as one sentence, and each row's error."""
        errors = first_filled(size_errors(text), size_errors(translation, "translation"))
        prefixes, text, errors = self._checked(text, errors)
        seen = self._read_pairs(text, tf.where(errors == "", valid_text(translation), ""))
        config, (source_tokenizer, target_tokenizer) = self.config, self.tokenizers
        source, source_errors = sentence_tokens(seen.sources, source_tokenizer, config.max_source_length, "text")
        target, target_errors = sentence_tokens(seen.targets, target_tokenizer, config.max_output_length, "translation")
        if prefixes is not None:
            source = with_prefixes(source, prefixes)
        return Sources(source, source), target, first_filled(errors, seen.errors, source_errors, target_errors)

    def _matching(self, inflects: bool) -> Matching:
        own_stems = functools.partial(stems, languages=split_at_commas(self.reader.policy.languages[0]))
        return Matching(self.reader.normalised, own_stems if inflects else None)

    def _checked(self, text: tf.Tensor, errors: tf.Tensor) -> tuple[tf.Tensor | None, tf.Tensor, tf.Tensor]:
        """The token of each row's target language, if the model has several; the rest, as valid UTF-8; and the errors.

        A row that has an error becomes empty.
        """
        text = valid_text(tf.where(errors == "", text, ""))
        if not self.tokenizers[0].has_prefixes:
            return None, text, errors
        prefixes, text = self.tokenizers[0].take_prefixes(text)
        is_unknown = self.tokenizers[0].is_unknown(prefixes)
        message = "the model does not know this >>language<< prefix; its model card lists those it does"
        return prefixes, tf.where(is_unknown, "", text), first_filled(errors, tf.where(is_unknown, message, ""))

    @traced
    def _read_sentences(self, text: tf.Tensor, errors: tf.Tensor) -> tuple[tf.Tensor, Sentences, tf.Tensor | None]:
        """The text as in `Reading`, its sentences, and its prefixes."""
        prefixes, text, errors = self._checked(text, first_filled(size_errors(text), errors))
        sentences = self.reader.sentences(text, errors, self.config.split_sentences)
        return tf.where(sentences.errors == "", text, ""), sentences, prefixes

    @traced
    def _read_pairs(self, sources: tf.Tensor, targets: tf.Tensor) -> SeenSides:
        return self.reader.pairs(on_one_line(sources), on_one_line(targets))

    @traced
    def _read_glossaries(self, text: tf.Tensor, inflects: bool) -> RequestGlossaries:
        return read_glossaries(text, self._matching(inflects))

    @traced
    def _find_terms(self, sentences: Sentences, requested: RequestGlossaries, inflects: bool) -> FoundTerms:
        return find_terms(sentences, self._glossaries[inflects], requested, self._matching(inflects))

    @traced
    def _with_kept_terms_masked(self, sentences: Sentences, terms: FoundTerms) -> tuple[Sentences, FoundTerms]:
        return with_kept_terms_masked(sentences, terms)

    @traced
    def _read_document(
        self, text: tf.Tensor, sentences: Sentences, prefixes: tf.Tensor | None, terms: FoundTerms, exact: Exact
    ) -> tuple[Reading, PlacedTerms]:
        tokenizer, errors, is_open = self.tokenizers[0], sentences.errors, exact.translations == ""
        terms = terms.where(tf.gather(is_open, terms.rows))
        sentences = sentences._replace(
            is_translated=sentences.is_translated & tf.gather(is_open, sentences.segment_rows)
        )
        target_rows = {language: prefixes == token for language, token in tokenizer.languages.items()}
        sentences, (bounds, is_whole) = self.reader.with_slots(sentences, terms.bounds, target_rows)
        document = Document.of(sentences, tokenizer, self.config.max_source_length, prefixes)
        placed = place_terms(document, terms._replace(bounds=bounds).where(is_whole), tokenizer)

        ordered = None if sentences.slots is None else slot_writing.ordered_slots(document, sentences.slots)
        sources, no_terms = Sources(document.parts, document.parts, ordered), tf.zeros_like(document.part_rows, tf.bool)
        texts, ready = spelled(document.parts, tokenizer), first_filled(exact.translations, text)
        reading = Reading(
            text, document, texts, sources, document.parts, exact, None, ready, errors, ~no_terms, no_terms
        )
        return reading, placed

    def _recalling(self, reading: Reading, placed: PlacedTerms, offer: Offer | None) -> Reading:
        return self._with_matches(reading, placed.parts, offer) if self.memory or offer else reading

    @traced
    def _with_matches(self, reading: Reading, term_parts: tf.Tensor, offer: Offer | None) -> Reading:
        if not (recalled := recall(self.memory, reading.document, term_parts, offer, self.tokenizers)):
            return reading
        inputs = appended(reading.unaided, recalled.shown)
        sources = reading.sources._replace(inputs=inputs, suggested=recalled.suggested)
        return reading._replace(sources=sources, recalled=recalled, needs_search=~recalled.is_reused)

    @traced
    def _with_hints(self, reading: Reading, placed: PlacedTerms) -> Reading:
        unaided = with_hints(reading.document.parts, placed, self.tokenizers[0])
        inputs = appended(unaided, reading.recalled.shown) if reading.recalled else unaided
        return reading._replace(sources=reading.sources._replace(inputs=inputs), unaided=unaided, shown_terms=placed)

    @traced
    def _with_forced_terms(self, reading: Reading, placed: PlacedTerms) -> Reading:
        """With the tokens of its terms. A row whose terms no search could write is refused."""
        tokenizer, part_rows, errors = self.tokenizers[1], reading.document.part_rows, reading.errors
        tokens, count, most = tokenizer.encode(placed.targets), tf.size(part_rows), self.config.max_output_length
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
            forced=Terms(*fields),
        )
