import pytest

from nmt_tf.formats.directives import directive_pattern
from nmt_tf.formats.icu import expanded
from nmt_tf.translation.rewording import rewording_of


def test_each_branch_is_a_whole_sentence():
    message = expanded("You have {n, plural, =0 {no dog} one {# dog} other {# dogs}}.", ("en", "de"))
    assert message.sentences == ["You have no dog.", "You have %1$d dog.", "You have %1$d dogs."]
    assert message.assembled(["Kein Hund.", "%1$d Hund.", "%1$d Hunde."]) == (
        "{n, plural, =0 {Kein Hund.} one {# Hund.} other {# Hunde.}}"
    )


@pytest.mark.parametrize(
    ("language", "branches"),
    [
        ("ja", "other {# dogs}"),
        ("pl", "one {a dog} few {# dogs} many {# dogs} other {# dogs}"),
        ("ru", "one {# dogs} few {# dogs} many {# dogs} other {# dogs}"),  # whose "one" also serves 21
    ],
)
def test_the_branches_are_the_target_languages_plural_categories(language, branches):
    message = expanded("{n, plural, one {a dog} other {# dogs}}", ("en", language))
    assert message.assembled(message.sentences) == f"{{n, plural, {branches}}}"


def test_nested_choices_give_a_sentence_for_each_combination():
    text = "{who, select, female {She} other {They}} fed {n, plural, one {{pet}} other {# pets}}"
    assert expanded(text, ("en", "de")).sentences == [
        f"{who} fed {what}" for who in ("She", "They") for what in ("{pet}", "%1$d pets")
    ]


@pytest.mark.parametrize("text", ["{name} runs", "{n, plural, one {a dog}", "{n, plural, other {'{#}}"])
def test_other_text_and_malformed_messages_are_not_expanded(text):
    assert expanded(text, ("en", "de")) is None


def test_quoted_syntax_is_a_placeholder_and_comes_back_as_it_was():
    message = expanded("{n, plural, other {Don''t use '#' in {_0}}} or '{a}'", ("en", "ja"))
    assert message.sentences == ["Don't use {_1} in {_0} or {_2}"]
    assert message.assembled(["{_2} ou l'{_1} {_0}"]) == "{n, plural, other {'{a}' ou l'''#' {_0}}}"


def test_a_directive_that_only_the_format_flag_explains_is_hidden_from_the_model():
    rewording = rewording_of("Open ~a and %s", ("en", "de"), directive_pattern(["lisp-format"]))
    assert rewording.texts == ['Open <keep translate="no">~a</keep> and %s']
    assert rewording.assembled(rewording.texts) == "Open ~a and %s"
    assert rewording_of("é %lukB", ("en", "de"), directive_pattern(["c-format"])).texts[0].endswith(">%lu</keep>kB")
    assert rewording_of("Öffne %s", ("en", "de"), directive_pattern(["c-format"])) is None
