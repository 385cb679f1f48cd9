"""What a model sees under the slot policy, and what becomes of what it writes. No model is involved."""

import dataclasses
import itertools
import random
import re
import unicodedata

import pytest
import tensorflow as tf

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.variants import variants_of
from nmt_tf.text.accelerators import Accelerators, put_accelerators
from nmt_tf.text.masking import without_marks
from nmt_tf.text.normalizing import Normalizer
from nmt_tf.text.pairs import seen_pairs
from nmt_tf.text.policy import SLOTS
from nmt_tf.text.reader import Reader
from nmt_tf.text.writing import write
from nmt_tf.vocabulary import slots
from nmt_tf.vocabulary.subwords import learn_vocabulary
from tests.support import SOFTWARE_SPANS, SPANS, phrases
from tests.text.stages import stages_for

_WORDS = "open the a file files of to window name rename options with in is café do not none exit save and at it costs"
_SIGNS = """ " ' , . : ( ) - ? / ! ; @ # + = * [ ] |"""
_CORPUS = Pairs([_WORDS + _SIGNS, "we save it as PDF"] * 3, ["ouvrir", "en PDF"] * 3)
POLICY = SLOTS.learned(_CORPUS, ("en", "de"), has_memory=False)
VOCABULARY = learn_vocabulary(_CORPUS, 400, reserved=POLICY.reserved_pieces)


def texts(tensor):
    return [text.decode() for text in tensor.numpy()]


def read(rows, policy=POLICY, **options):
    return stages_for(policy, VOCABULARY, **options).read(tf.constant(rows)).document


def seen(rows, **options):
    outline = read(rows, **options).sentences.outlined()
    return [slots.legible(text).replace("▁", " ").strip() for text in texts(without_marks(outline.text))]


def copied(rows):
    """The translations of a model that writes what it reads."""
    document = read(rows)
    return texts(write(document, document.segments, document.parts).translation)


def test_an_elided_word_gets_no_space_before_a_slot():
    document, slot = read(["Open it with XK-200", "Open it with XK-200"]), slots.CHARACTERS[0]
    segments = tf.where(document.sentences.is_translated, f"avec l' {slot}", document.segments)
    assert texts(write(document, segments, document.parts).translation) == ["avec l'XK-200"] * 2


def test_the_model_sees_a_slot_for_each_placeholder_and_name():
    expected = {
        'Open "%s"': 'Open "⟨word 1⟩"',
        "%d of %d files": "⟨number 1⟩ of ⟨number 2⟩ files",
        "Open <b>the <i>file</i></b>": "Open⟨tag 1⟩ the⟨tag 2⟩ file⟨/tag 2⟩⟨/tag 1⟩",
        "Open 3 of 1,250 files": "Open 3 of 1,250 files",
        "Open Zürichberg with XK-200 in 東京": "Open ⟨word 1⟩ with ⟨word 2⟩ in ⟨word 3⟩",
        "Open notes.txt with --dry-run": "Open ⟨word 1⟩ with ⟨word 2⟩",
        "Save it as PDF": "Save it as ⟨word 1⟩",
        "Open the windows": "Open the windows",
        "Open <code>the file</code>": "Open ⟨word 1⟩",
        'Open <span translate="no">the <b>file</b></span>': "Open ⟨word 1⟩",
        "<None>": "<None>",
        "Open it at < 10": "Open it at ⟨word 1⟩ 10",
        "Open the caf&eacute;, don&#39;t exit": "Open the café, do not exit",
        "Open `the file` with ^C, {": "Open ⟨word 1⟩ with ⟨word 2⟩, ⟨word 3⟩",
        "Open ‹ and \ufffd :tada:": "Open ⟨word 1⟩ and ⟨word 2⟩",
        "It costs $0, $4.99 and $1": "It costs $0, $4.99 and ⟨word 1⟩",
        "It costs $2 million": "It costs $2 million",
        "Open $2 with the Window": "Open ⟨word 1⟩ with the Window",
        "Open &amp; save": "Open ⟨word 1⟩ save",
        "Open && &save": "Open ⟨word 1⟩ save",
        "Open it with Ctrl+Shift+O": "Open it with ⟨word 1⟩",
        "&Open\tCtrl+PgUp": "Open",
        "It costs ± 5 €": "It costs ⟨word 1⟩ 5 ⟨word 2⟩",
        "Don''t open ''{0}''": "Do not open '⟨word 1⟩'",
    }
    assert dict(zip(expected, seen(list(expected)), strict=True)) == expected


def test_a_run_of_an_earlier_release_sees_a_slot_for_each_number():
    earlier = dataclasses.replace(POLICY, reads_numbers=False)
    assert seen(["Open 3 of 1,250 files at 9 pm"], policy=earlier) == [
        "Open ⟨digit 3⟩ of ⟨number 1⟩ files at ⟨number 2⟩"
    ]
    document = read(["Open at 9 pm, at 12:30 AM and at 12 p.m. in it"], earlier)
    assert texts(document.sentences.slots.translations) == ["21:00", "0:30", "12:00"]


def test_a_pretrained_model_reads_capitals_prices_and_contractions_as_they_are_written():
    pretrained = dataclasses.replace(SLOTS, is_pretrained=True).learned(_CORPUS, ("en", "de"), has_memory=False)
    rows = ["Save It in a Window", "Don't open the FILE of MP3", "Open It At 9 PM"]
    assert seen([*rows, "OPEN THE FILE"], policy=pretrained) == [*rows, "Open the file"]


def test_a_name_is_copied_if_its_capital_has_no_token_although_its_small_letter_has():
    words = dataclasses.replace(POLICY.words, copies_names=False)
    policy = dataclasses.replace(POLICY, is_pretrained=True, words=words)
    assert seen(["Open Élan", "Open Célan"], policy=policy) == ["Open ⟨word 1⟩", "Open Célan"]


def test_a_sentence_with_any_number_of_placeholders_has_a_slot_for_each():
    names = [f"{{n{number}}}" for number in range(30)]
    sentences = read(["Open " + ", and open ".join(names), "Open " + " with ".join(names)]).sentences
    assert texts(sentences.slots.texts) == names * 2 and not tf.size(sentences.spans)
    assert [text.endswith(",") for text in texts(sentences.segments) if text.strip()][:4] == [True] * 3 + [False]


def test_each_syntax_of_software_strings_is_one_span():
    document = read([f"Open {span} in a window" for span in SOFTWARE_SPANS])
    assert texts(document.sentences.slots.texts) == SOFTWARE_SPANS


def test_ordinary_text_has_no_span():
    document = read(["it costs 5% of it", "name: a file", "open & save", "a < the > of", "open :)", "a 50%-window"])
    assert not document.sentences.slots.is_span.numpy().any() and not tf.size(document.sentences.spans)


def test_the_users_own_pattern_goes_before_all_others():
    assert seen(["Open [[the %s file]] in @home@"], protect=r"\[\[.*?\]\]|@\w+@") == ["Open ⟨word 1⟩ in ⟨word 2⟩"]


def test_a_sentence_looks_the_same_however_it_is_typed():
    plain = 'Don\'t open the "café" window'
    variants = [
        unicodedata.normalize("NFD", plain),
        plain.replace(" ", "\xa0"),
        plain.replace("window", "win\xaddow"),
        plain.replace("window", "win&shy;dow"),
        f"\u200f{plain}\u200e",
        "Don’t open the “café” window",
        plain.upper(),
        'Don\'t Open the "Café" Window',
    ]
    assert seen(variants) == ['Do not open the "café" window'] * len(variants)


def test_accents_are_composed_as_unicode_composes_them():
    rng = random.Random(0)
    words = ["".join(rng.choices("aeệǖñçȫЙёᾅがパ한국", k=5)) for _ in range(200)]
    assert texts(Normalizer()(tf.constant([unicodedata.normalize("NFD", word) for word in words]))) == words


def test_a_model_that_copies_gives_the_text_back():
    rows = [
        "  Open <b>the <i>file</i></b> of {name}\t<a href='x y'>in a window</a>.\r\n\r\n%s: %d\n",
        "OPEN THE FILE WITH %s",
        "_Open the file",
        "Open Łódź at 12:45 with 7 of 7 files in PDF",
        "Open " + " ".join(f"{{n{number}}}" for number in range(20)),
        "17",
        "Save && &exit\tCtrl+E",
        "_Open user_name",
        "Name\tWindow",
        "{n, plural, one {open '{'} other {open '#' of # files}}",
    ]
    assert copied(rows) == rows


def test_a_quantity_gets_the_target_languages_separators_and_a_version_does_not():
    assert copied(["It costs 1,250.75 euros with 2.5 MB in 3.10"]) == ["It costs 1.250,75 euros with 2,5 MB in 3.10"]


def test_a_list_of_numbers_stays_as_it_is_whatever_the_next_row_begins_with():
    rows = ["Open 255,128,100 in a window", "Open at 640,480", " files", "Open 2.5", "MB of it", "in €", "2.5 of it"]
    assert copied(rows) == rows
    assert copied(["Open 1,024", "Open 1,250 files", "at € 2.5"]) == ["Open 1.024", "Open 1.250 files", "at € 2,5"]


def test_an_accelerator_leaves_a_label_but_not_an_identifier():
    labels = ["_Open", "E&xit", "~Save", "Re_name the file", "Open the op_tions", "Open file&name"]
    assert seen(labels) == [re.sub("[_&~]", "", label) for label in labels]
    assert seen(["Open file_name", "Open the R&D file"]) == ["Open ⟨word 1⟩", "Open the ⟨word 1⟩ file"]
    assert seen(["_Open a_b_c", "_Save in my_file.txt"]) == ["Open ⟨word 1⟩", "Save in ⟨word 1⟩"]


@pytest.mark.parametrize(
    ("translation", "key", "expected"),
    [
        ("Fermer la session", "s", "Fermer la _session"),
        ("Enregistrer", "S", "Enregi_strer"),
        ("Édition", "x", "É_dition"),
        ("打开…", "o", "打开(_O)…"),
    ],
)
def test_an_accelerator_returns_on_the_best_letter(translation, key, expected):
    accelerators = Accelerators(tf.constant(["_"]), tf.constant([key]))
    assert texts(put_accelerators(tf.constant([translation]), accelerators)) == [expected]


def test_a_targets_spans_get_the_slots_of_the_same_text_and_strays_are_counted():
    expected = {
        ("Open {a} with {b}", "Mit {b} {a} öffnen"): ("Open ⟨word 1⟩ with ⟨word 2⟩", "Mit ⟨word 2⟩ ⟨word 1⟩ öffnen"),
        ("_Open 1,250 files", "1.250 Dateien ö_ffnen"): ("Open 1,250 files", "1.250 Dateien öffnen"),
        ("Open 2 files in Munich", "Zwei in München"): ("Open 2 files in Munich", "Zwei in München"),
        ("Open {a} files", "Dateien {b} öffnen"): ("Open files", "Dateien öffnen"),
    }
    pairs, disagrees = seen_pairs(Reader(POLICY), Pairs.of(expected))
    assert list(pairs.map(slots.legible)) == list(expected.values())
    assert disagrees.tolist() == [False, False, False, True]


def test_training_and_serving_show_the_model_the_same_source():
    rng = random.Random(0)
    words = [*_WORDS.split(), "Open", "Öztürk", "42", "7", "A4", *SOFTWARE_SPANS, *SPANS[7:22]]
    rows = [" ".join(["open", *rng.choices(words, k=6)]) for _ in range(200)]
    trained_on = seen_pairs(Reader(POLICY), Pairs(rows, rows)).pairs.map(slots.legible).sources
    assert [text.replace("▁", " ") for text in trained_on] == [
        " ".join(text.split()) for text in seen(rows, split_sentences=False)
    ]


def test_a_corpus_without_spans_teaches_each_kind_of_slot_in_the_place_of_a_word_and_its_translation():
    pairs = phrases("train", 1500)
    taught = variants_of(pairs, POLICY, ("fr", "en"), seed=1)[1]
    own_slots = taught.pairs.map(lambda text: "".join(sorted(re.findall(f"[{slots.ANY}]", text))))
    assert own_slots.sources == own_slots.targets and set("".join(own_slots.sources)) == set(slots.CHARACTERS)
    replaced = [
        ("valise" in source, "suitcase" in target)
        for number, (source, target) in zip(taught.originals, taught.pairs, strict=True)
        if "valise " in pairs.sources[number]
    ]
    assert (False, False) in replaced and all(in_source == in_target for in_source, in_target in replaced)
    assert (
        taught.pairs
        == variants_of(pairs, POLICY, ("fr", "en"), seed=1)[1].pairs
        != variants_of(pairs, POLICY, ("fr", "en"), seed=2)[1].pairs
    )


def test_no_lesson_replaces_a_verb_and_leaves_its_auxiliary_without_a_translation():
    subjects = {"Il": "He", "Elle": "She", "Marie": "Mary", "Pierre": "Peter"}
    verbs = {"vérifié": "checked", "vendu": "sold", "perdu": "lost", "trouvé": "found", "lavé": "washed"}
    things = {"tout": "everything", "ceci": "this", "cela": "that", "beaucoup": "plenty"}
    rows = [
        (f"{who} a {did} {what}.", f"{subjects[who]} {verbs[did]} {things[what]}.")
        for who, did, what in itertools.product(subjects, verbs, things)
    ]
    rows += [(f"{did} {what}.", f"{verbs[did]} {things[what]}.") for did, what in itertools.product(verbs, things)]
    taught = variants_of(Pairs.of(rows * 5), POLICY, ("fr", "en"), seed=1)[1].pairs
    with_auxiliary = [source for source in taught.sources if " a " in source]
    assert len(with_auxiliary) > 100 and not any(re.search(f" a [{slots.WORD_LIKE}]", text) for text in with_auxiliary)


def test_a_taught_number_may_count_a_word_that_stays_on_both_sides():
    pairs = phrases("train", 1500)
    taught = variants_of(pairs, POLICY, ("fr", "en"), seed=1)[1]
    number = f"[{''.join(slots.CHARACTERS[slots.FIRST_NUMBER : slots.FIRST_OPENING])}] "
    stays = [
        (source == pairs.sources[n], target == pairs.targets[n])
        for n, (source, target) in zip(
            taught.originals, taught.pairs.map(lambda text: re.sub(number, "", text)), strict=True
        )
    ]
    assert stays.count((True, True)) > 20 and all(in_source == in_target for in_source, in_target in stays)


def test_a_corpus_whose_task_is_to_change_numbers_does_not_get_slots():
    assert not SLOTS.suits(Pairs(["12 March 2020", "3 1 2"], ["2020-03-12", "1 2 3"]))
    assert SLOTS.suits(Pairs(["Page 12", "Open"], ["Seite 12", "Öffnen"]))


def test_tags_get_slots_only_where_the_corpus_has_enough_of_its_own():
    plain, tagged = ("open it", "öffnen"), ("<b>open</b> it", "<b>öffnen</b>")
    corpora = [tagged] * 1000, [plain] * 30_000 + [tagged] * 999
    policies = [SLOTS.for_corpus(Pairs.of(pairs)).learned(_CORPUS, ("en", "de"), False) for pairs in corpora]
    stored = [SLOTS.with_json(policy.as_json()) for policy in policies]
    sources = [seen_pairs(Reader(policy), Pairs.of([tagged])).pairs.sources[0] for policy in stored]
    assert sources[0] != sources[1] == "open it"


def test_a_slot_that_comes_after_the_full_stop_moves_before_it():
    document = read(["Open {a} in a window.", "Open it at no.{a}"])
    written = tf.constant([text and f"Offen.{slots.CHARACTERS[0]}." for text in texts(document.segments)])
    assert texts(write(document, written, document.parts).translation) == ["Offen {a}.", "Offen.{a}."]
