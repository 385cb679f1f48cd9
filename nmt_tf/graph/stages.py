"""The text stages of a request, on either side of the decoder. None of them needs a model.

    read      raw text -> token ids; see reading.py
              (a decoder searches)
    faults    what is wrong with each hypothesis
              (other token ids may be tried; see attempts.py)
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
from nmt_tf.graph.reading import Reading, ReadingStage
from nmt_tf.graph.token_rules import token_rules
from nmt_tf.search.constrained import BEGINS_TERM, CONTINUES_TERM
from nmt_tf.search.decoder import Sources
from nmt_tf.search.links import Links
from nmt_tf.search.rules import TokenRules
from nmt_tf.tensors import appended, counts_of, emptied, item_counts, only_where, row_lengths, traced
from nmt_tf.text import slot_writing, writing
from nmt_tf.text.checks import Checker, Fault, as_faults, has_fault, is_unchanged, warnings_about
from nmt_tf.text.document import Document
from nmt_tf.text.masking import without_marks
from nmt_tf.text.ops import spelled
from nmt_tf.text.placing import Marks, Targets, find_marks, write_segments
from nmt_tf.text.policy import Substitute, TextPolicy
from nmt_tf.text.sentences import split_clauses
from nmt_tf.text.stems import are_used
from nmt_tf.text.terms import PlacedTerms
from nmt_tf.vocabulary.subwords import Vocabulary
from nmt_tf.vocabulary.tokenizer import with_prefixes


class Pieces(NamedTuple):
    """What a decoder is given for one attempt: each part whole, or cut into clauses."""

    sources: Sources  # a row for each piece
    parts: tf.Tensor  # that each piece comes from
    is_tried: tf.Tensor  # [parts]
    texts: tf.Tensor  # [parts]: as the model reads them


class Completed(NamedTuple):
    tokens: tf.RaggedTensor  # [parts, (tokens)]
    roles: tf.Tensor  # of each token
    marks: Marks  # of the source
    needs_links: tf.Tensor  # [parts]: it has marks to place
    was_completed: tf.Tensor  # [batch]


class Translated(NamedTuple):
    written: writing.Written
    targets: Targets


class TextStages(ReadingStage):
    def __init__(self, policy: TextPolicy, vocabulary: Vocabulary, config: SearchConfig, built_in: BuiltIn) -> None:
        super().__init__(policy, vocabulary, config, built_in)
        self._vocabulary, self._calibration, self._checker = vocabulary, built_in.calibration, Checker(policy)
        self.tries_again = policy.substitute is not Substitute.NOTHING  # whose task may be to change numbers
        self.tables = [self.reader, self._checker, *self.tokenizers, self.memory]  # what an export must hold

    def token_rules(self) -> TokenRules:
        return token_rules(self.reader.policy, self._vocabulary, self.tokenizers[1])

    def as_read(
        self, reading: Reading, wanted: tf.Tensor, shows_match: tf.Tensor, favours_wording: tf.Tensor
    ) -> Pieces:
        """The `wanted` parts as they are. The other two arguments are one flag for them all."""
        sources = reading.sources._replace(bans_digits=tf.constant(False))
        if recalled := reading.recalled:
            shown, suggested = emptied(recalled.shown, ~shows_match), emptied(recalled.suggested, ~favours_wording)
            sources = sources._replace(inputs=appended(reading.unaided, shown), suggested=suggested)
        return Pieces(sources, tf.range(tf.size(wanted)), wanted, reading.part_texts)

    def with_number_slots(self, reading: Reading, faults: tf.Tensor) -> Pieces:
        """The parts whose numbers went wrong. Each number becomes a slot, and the search may write no digit."""
        pieces = self._with_number_slots(reading.document, _without_match(reading), reading.part_texts, faults)
        return _like(reading, pieces, bans_digits=True)

    def in_clauses(self, reading: Reading, faults: tf.Tensor) -> Pieces:
        """The parts that lost content, cut into clauses."""
        has_lost = has_fault(faults, Fault.MUCH_SHORTER | Fault.UNTRANSLATED | Fault.NUMBER_LOST)
        wanted = has_lost & ~reading.has_terms
        pieces = self._in_clauses(reading.document, _without_match(reading), reading.part_texts, wanted)
        return _like(reading, pieces, bans_digits=False)

    def faults(self, pieces: Pieces, terms: PlacedTerms | None, found: tf.RaggedTensor, n: tf.Tensor) -> tf.Tensor:
        """[parts, n], which says nothing of a part that is not tried. `found` has `n` rows of tokens for each part."""
        translations, faults = self._faults(pieces.texts, pieces.is_tried, found, n)
        if terms is not None:
            places = tf.reshape(terms.parts[:, None] * n + tf.range(n), [-1])
            is_unused = ~are_used(tf.repeat(terms.targets, n), tf.gather(translations, places), may_inflect=True)
            faults += as_faults({Fault.TERM_UNUSED: counts_of(is_unused, places, tf.size(faults)) > 0})
        return tf.reshape(faults, [tf.size(pieces.texts), n])

    def without_roles(self, found: tf.RaggedTensor) -> tf.RaggedTensor:
        return found.with_values(found.values % self._vocabulary.ids.size)

    @traced
    def with_all_slots(self, sources: tf.RaggedTensor, found: tf.RaggedTensor) -> tf.RaggedTensor:
        """Each row of `found`, and then any slot of its source that the search had no room for."""
        if not self.reader.policy.has_slots:
            return found
        space = self._vocabulary.target.all_pieces().index("▁")
        return slot_writing.completed(sources, found, self._vocabulary.ids.size, space)

    def complete(self, document: Document, found: tf.RaggedTensor) -> Completed:
        """`found` is [parts, (tokens)], as a decoder gives them."""
        size, tokens = self._vocabulary.ids.size, self.with_all_slots(document.parts, found)
        grew = row_lengths(tokens) > row_lengths(found)
        marks = find_marks(document, self.tokenizers[0])
        return Completed(
            self.without_roles(tokens),
            tokens.values // size,
            marks,
            item_counts(marks.parts, tf.size(grew)) > 0,
            counts_of(grew, document.part_rows, tf.size(document.sentences.errors)) > 0,
        )

    def write(self, document: Document, ready: tf.Tensor, completed: Completed, links: Links) -> Translated:
        """`ready` is the reading's."""
        tokens, roles = completed.tokens, completed.roles
        targets = Targets(tokens, roles == BEGINS_TERM, roles == CONTINUES_TERM, links.sources, links.weights)
        segments, mark_order = write_segments(document, completed.marks, targets, self.tokenizers[1])
        written = writing.write(document, segments, tokens, mark_order)
        has_parts = item_counts(document.part_rows, tf.size(ready)) > 0
        written = written._replace(
            translation=tf.where(has_parts, written.translation, ready),
            was_completed=written.was_completed | completed.was_completed,
        )
        return Translated(written, targets)

    @traced
    def check(
        self,
        text: tf.Tensor,
        translation: tf.Tensor,
        confidence: tf.Tensor,
        was_completed: tf.Tensor,
        match: tf.Tensor,
        faults: tf.Tensor,
        part_rows: tf.Tensor,
    ) -> tf.Tensor:
        """Each row's warnings. `text` is the reading's. The last two arguments are [parts], and the others [batch]."""
        is_copy = is_unchanged(text, translation) & (match < 1)
        of_rows = as_faults({Fault.SPAN_LOST: was_completed, Fault.UNTRANSLATED: is_copy})
        rows = tf.concat([part_rows, tf.range(tf.size(text))], 0)
        return warnings_about(tf.concat([faults, of_rows], 0), rows, confidence < self._calibration.least_confidence)

    @traced
    def _faults(
        self, texts: tf.Tensor, is_tried: tf.Tensor, found: tf.RaggedTensor, n: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The text of each row of `found`, and its faults."""
        translations = spelled(self.without_roles(found), self.tokenizers[1])
        parts = tf.range(tf.size(translations)) // n
        sides = tf.gather(texts, parts), translations
        return translations, only_where(tf.gather(is_tried, parts), self._checker.faults, sides, tf.zeros_like(parts))

    @traced
    def _with_number_slots(self, document: Document, sources: Sources, texts: tf.Tensor, faults: tf.Tensor) -> Pieces:
        own, parts = document.sentences.slots, tf.range(tf.size(faults))
        is_tried = has_fault(faults, Fault.NUMBER_LOST | Fault.NUMBER_INVENTED)
        if own is None:
            return Pieces(sources, parts, tf.zeros_like(is_tried), texts)
        texts = tf.where(document.is_whole, without_marks(tf.gather(own.with_spares, document.part_segments)), texts)
        is_tried &= ~tf.strings.regex_full_match(texts, r"(?s).*\p{Nd}.*")  # as when there are too few slots
        tokens = self._encoded(tf.where(is_tried, texts, ""), document, parts)
        return Pieces(Sources(tokens, tokens, sources.ordered_slots), parts, is_tried, texts)

    @traced
    def _in_clauses(self, document: Document, sources: Sources, texts: tf.Tensor, wanted: tf.Tensor) -> Pieces:
        clauses = split_clauses(spelled(emptied(sources.inputs, ~wanted), self.tokenizers[0]))
        tokens = self._encoded(clauses.text, document, clauses.owners)
        is_cut = item_counts(clauses.owners, tf.size(texts)) > 1
        ordered = None if sources.ordered_slots is None else tf.fill(tf.shape(clauses.owners), slot_writing.ALL_ORDERED)
        return Pieces(Sources(tokens, tokens, ordered), clauses.owners, is_cut, texts)

    def _encoded(self, texts: tf.Tensor, document: Document, parts: tf.Tensor) -> tf.RaggedTensor:
        """`parts` says which part each text comes from."""
        tokens = self.tokenizers[0].encode(texts)
        return tokens if document.prefixes is None else with_prefixes(tokens, tf.gather(document.prefixes, parts))


def _without_match(reading: Reading) -> Sources:
    return reading.sources._replace(inputs=reading.unaided, suggested=None)


def _like(reading: Reading, pieces: Pieces, bans_digits: bool) -> Pieces:
    """With the fields that `as_read` gives, as all the attempts share one search."""
    suggested = None if reading.recalled is None else emptied(pieces.sources.tokens, tf.constant(True))
    return pieces._replace(sources=pieces.sources._replace(suggested=suggested, bans_digits=tf.constant(bans_digits)))
