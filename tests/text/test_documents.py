"""Spans, sentences and terms, without a model."""

import random
import re

import pytest
import tensorflow as tf

from nmt_tf.search.constrained import BEGINS_TERM, CONTINUES_TERM, FREE
from nmt_tf.tensors import value_rows
from nmt_tf.text.masking import mask, unmask, without_marks
from nmt_tf.text.placing import Targets, find_marks, write_segments
from nmt_tf.text.policy import STRIP_SPANS
from nmt_tf.text.reader import Reader
from nmt_tf.text.sentences import join_text, split_text
from nmt_tf.text.spans import BLOCK
from nmt_tf.text.terms import Glossaries, Matching, find_terms, read_glossaries
from nmt_tf.text.writing import write
from nmt_tf.vocabulary.subwords import learn_vocabulary
from nmt_tf.vocabulary.tokenizer import Tokenizer
from tests.support import SPANS, phrases
from tests.text.stages import stages_for

VOCABULARY = learn_vocabulary(phrases("train", 500), 600)


def texts(tensor):
    return [text.decode() for text in tensor.numpy()]


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer(VOCABULARY.source, VOCABULARY.ids)


def read(rows, **options):
    return stages_for(STRIP_SPANS, VOCABULARY, **options).read(tf.constant(rows)).document


def placed(document, tokens, roles, link_sources, tokenizer):
    """The translation that `tokens` spell, where each has one link."""
    sources = link_sources[:, None]
    targets = Targets(tokens, roles == BEGINS_TERM, roles == CONTINUES_TERM, sources, tf.ones_like(sources, tf.float32))
    segments, order = write_segments(document, find_marks(document, tokenizer), targets, tokenizer)
    return texts(write(document, segments, tokens, order).translation)


@pytest.mark.parametrize("frame", ["See {} now", "({}).", "«{}», so", "请看{}。"])
def test_each_span_is_found_whole(frame):
    masked = mask(tf.constant([frame.format(span) for span in SPANS]))
    assert texts(masked.spans) == SPANS
    assert texts(unmask(masked.text, masked.spans)) == [frame.format(span) for span in SPANS]


def test_ordinary_text_has_no_span():
    ordinary = ["1 < 2 > 0", "5% off, 100%ig, 3 % de plus", "R&D; AT&T", "I <3 you", "@ann at 5", "{ a b }", "© 20 °C"]
    assert texts(mask(tf.constant([*ordinary, "a 50%-discount, 100%sure"])).spans) == []


def test_spans_do_not_fuse_the_words_around_them():
    masked = mask(tf.constant(["10&ndash;20 is&nbsp;a&nbsp;<b>d</b><i>og</i> <a>Home</a><a>Help</a>"])).text
    assert texts(without_marks(masked)) == ["10 20 is a dog Home Help"]


def test_a_piece_without_a_letter_is_copied_unless_the_row_is_a_number():
    assert read(["<td>42</td>", "* * *", "4 2", "12\nOui"]).part_rows.numpy().tolist() == [2, 3]


@pytest.mark.parametrize(
    "marked",
    [
        "A dog runs.| Is it fast?| Yes!|  Very…| Good",
        "Dr. J. K. Smith paid $3.50 in the U.S. Senate, e.g. Today.| See www.a.com/b.Html.| No. 5 won.",
        "Am 3. Mai kam z. B. Prof. Weiß in die Straße.| Er ist 25.| „Gut.“| Über alles.",
        '"Stop!" he said.| (It did.)| <b>Then.</b>| {name} left.',
        "Il dit : « Viens. »| Elle va au café.| Quoi ? !| Rien.",
        "你好。|他说：“好！”|圆周率是3.14？|「行く。」と言った。",
        "1. Open it|\r\n\r\n2. Close it|</li><li>and more",
        "यह घर है।| वह है।",
        '"Why?" Ann asked on Mar. 5.| Good!🙂| An seinem 80. Geburtstag.',
    ],
    ids=range(9),
)
def test_sentences_end_where_a_reader_ends_them(marked):
    masked = mask(tf.constant([marked.replace("|", "")])).text
    segments = texts(split_text(masked, True).text)
    expected = [segment.strip().strip(BLOCK) for segment in texts(mask(tf.constant(marked.split("|"))).text)]
    assert [segment for segment in segments if segment.strip().strip(BLOCK)] == expected


def test_without_splitting_only_line_breaks_end_a_sentence():
    assert [segment for segment in texts(split_text(tf.constant(["A. Go. Stop.\nB"]), False).text) if segment] == [
        "A. Go. Stop.",
        "\n",
        "B",
    ]


def test_the_space_between_sentences_follows_the_translations_script():
    for source, translations, expected in [
        ("你好。再见。", ["Hi.", "Bye."], "Hi. Bye."),
        ("Hi. Bye.", ["好。", "见。"], "好。见。"),
    ]:
        segments = split_text(tf.constant([source]), True)
        written = [translations.pop(0) if segment.strip() else segment for segment in texts(segments.text)]
        assert texts(join_text(tf.constant(written), segments.owners, 1)) == [expected]


def test_a_model_that_copies_gives_the_text_back(tokenizer):
    rows = [
        "  Où est <b>la <i>valise</i></b> rouge, {name} ?\t<a href='x y'>Le sac</a>.\r\n\r\n%s: %d\n",
        '<p>Il a %1$d "<i>clés</i>" 🙂 &amp; un sac.</p><p>Voir https://a.org/b, vite.</p>',
        "",
        "Nom : <b>{a}</b> <b>{b}</b> a {n}% de &quot;sac&quot;, 10&ndash;20.",
        "le <b>sac</b> " * 150 + "</i> fin <u>là",
    ]
    document = read(rows, max_source_length=32)
    places = tf.range(tf.size(document.parts.values))
    places -= tf.gather(tf.cast(document.parts.row_starts(), tf.int32), value_rows(document.parts))
    written = placed(document, document.parts, places * FREE, places, tokenizer)
    assert written[:4] == rows[:4]
    assert written[4].replace(" ", "") == rows[4].replace(" ", "")


@pytest.mark.parametrize(
    ("is_term", "expected"), [(False, "the red <b>suitcase</b>"), (True, "the <b>red suitcase</b>")]
)
def test_a_pair_moves_with_its_words_but_never_into_a_term(is_term, expected, tokenizer):
    document, target = read(["la <b>valise</b> rouge"]), tokenizer.encode(tf.constant(["the red suitcase"]))
    la, valise, _ = tokenizer.encode(tf.constant(["la", "valise", "rouge"])).row_lengths().numpy()
    counts = tokenizer.encode(tf.constant(["the", "red", "suitcase"])).row_lengths()
    sources = tf.repeat(tf.constant([0, la + valise, la], tf.int32), counts)
    roles = tf.repeat([FREE, BEGINS_TERM, CONTINUES_TERM], [counts[0], 1, counts[1] + counts[2] - 1]) * int(is_term)
    assert placed(document, target, roles, sources, tokenizer) == [expected]


def test_a_term_follows_an_opening_quote_without_a_space(tokenizer):
    runs = tokenizer.encode(tf.constant(['"', 'bag"', "map"])).to_list()
    roles = tf.concat([[BEGINS_TERM if n else FREE] + [FREE] * (len(run) - 1) for n, run in enumerate(runs)], 0)
    document, target = read(["sac"]), tokenizer.encode(tf.constant(['" bag" map']))
    assert placed(document, target, roles, roles * 0, tokenizer) == ['"bag" map']


def matches(text, sent, built_in=None):
    sentences = Reader(STRIP_SPANS).sentences(tf.constant([text]), tf.constant([""]), splits_sentences=True)
    own, requested = Glossaries.built_in(built_in or {}, Matching()), read_glossaries([sent], Matching())
    return texts(find_terms(sentences, own, requested, Matching()).targets)


@pytest.mark.parametrize(
    ("text", "glossary", "expected"),
    [
        ("Dogs, a hotdog, a DOG, the dog's bone", "dog\tx", ["x", "x"]),
        ("it is IT, ÉTÉ", "IT\tx\nété\ty", ["x", "y"]),
        ("C++ and C, <b>New</b>  York", "\ufeffC\tc\r\n\r\nC++\t\r\nNew York\tny", ["C++", "c", "ny"]),
        ("我的手机坏了", "手机\tphone", ["phone"]),
        ("www.dog.org {dog} <dog> here", "dog\tx", []),
        ("New\nYork <li>New</li><li>York</li> Yahoo! Mail", "New York\tx\nYahoo! Mail\ty", ["y"]),
    ],
    ids=range(6),
)
def test_terms_match_whole_words(text, glossary, expected):
    assert matches(text, glossary) == expected


def test_a_requests_term_overrides_the_exports():
    assert matches("a b", "a\tsent", {"a": "own", "b": "own"}) == ["sent", "own"]


@pytest.mark.parametrize("seed", range(5))
def test_longer_terms_are_matched_first_and_then_from_the_left(seed):
    rng = random.Random(seed)
    rest = "".join(rng.choices("abc", k=60))
    terms = sorted({"".join(rng.choices("abc", k=rng.randint(1, 4))) for _ in range(8)})
    found = matches(" ".join(rest), "\n".join(f"{' '.join(term)}\t{term}" for term in terms))
    for size in (4, 3, 2, 1):
        pattern = "|".join(term for term in terms if len(term) == size) or "x"
        rest = re.sub(pattern, lambda match: f"[{match[0].upper()}]", rest)
    assert found == [term.lower() for term in re.findall("[ABC]+", rest)]


def test_tagged_phrases_that_change_places_keep_their_tags():
    document = stages_for(STRIP_SPANS, VOCABULARY).read(tf.constant(["<br/>", "<b>sac</b> <i>rouge</i> {x}"])).document
    tokenizer = Tokenizer(VOCABULARY.source, VOCABULARY.ids)
    bag, red = (len(VOCABULARY.source.processor().encode(word)) for word in ("sac", "rouge"))
    links = tf.constant([*range(bag, bag + red), *range(bag)])
    swapped = tokenizer.encode(tf.constant(["rouge sac"]))
    targets = Targets(swapped, links < 0, links < 0, links[:, None], tf.ones_like(links[:, None], tf.float32))
    segments, order = write_segments(document, find_marks(document, tokenizer), targets, tokenizer)
    assert texts(write(document, segments, swapped, order).translation) == ["<br/>", "<i>rouge</i> <b>sac</b> {x}"]


def test_a_forced_chinese_term_gets_no_space_before_it(tokenizer):
    first, term = (len(row) for row in tokenizer.encode(tf.constant(["我找", "手提箱"])).to_list())
    roles = tf.constant([FREE] * first + [BEGINS_TERM] + [CONTINUES_TERM] * (term - 1))
    target = tokenizer.encode(tf.constant(["我找 手提箱"]))
    assert placed(read(["sac"]), target, roles, roles * 0, tokenizer) == ["我找手提箱"]
