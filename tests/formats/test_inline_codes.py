import pytest

from nmt_tf.formats.inline_codes import Code, CodeKind, Numbering, TaggedText


def pair(name, **properties):
    return Code(CodeKind.OPENS, name=name, **properties), Code(CodeKind.CLOSES, name=name, **properties)


def test_each_kind_of_code_has_the_tag_that_stored_runs_know():
    text = TaggedText([Code(kind) for kind in CodeKind]).text
    assert text == "<tag1></tag1><br tag2/>{tag3}%(tag4)d<!--tag5--><tag6/><tag7/>"


def test_text_that_looks_like_a_tag_stays_text():
    source = TaggedText(["<tag1/> and <tagx1/>", code := Code(CodeKind.STANDS_ALONE)])
    assert source.text == "<tag1/> and <tagx1/><tagxx1/>"
    assert source.parse("<tagxx1/><tag1/> et <tagx1/>") == [code, "<tag1/> et <tagx1/>"]


def test_counterparts_have_one_number_in_any_order():
    source, target = ([Code(CodeKind.WORD, id=each) for each in ids] for ids in ("ab", "cba"))
    numbering = Numbering(source, target)
    assert numbering.written(source) == ["{tag1}", "{tag2}"]
    assert numbering.written(target) == ["{tag3}", "{tag2}", "{tag1}"]


@pytest.mark.parametrize(
    "translation",
    [
        "<tag1></tag1>",
        "<tag1></tag1><tag2></tag2><tag2></tag2>",
        "<tag1></tag1><tag2></tag2>{tag3}",
        "</tag1><tag1><tag2></tag2>",
    ],
    ids=["lost", "repeated", "made up", "reversed"],
)
@pytest.mark.parametrize("may_overlap", [False, True])
def test_a_translation_with_other_tags_is_refused(translation, may_overlap):
    source = TaggedText([*pair("b", may_overlap=may_overlap), *pair("i", may_overlap=may_overlap)])
    assert source.parse("<tag2><tag1></tag1></tag2>") and source.parse(translation) is None


@pytest.mark.parametrize("may_overlap", [False, True])
def test_pairs_cross_only_if_their_format_allows_it(may_overlap):
    source = TaggedText([*pair("b", may_overlap=may_overlap), *pair("i")])
    assert (source.parse("<tag1><tag2></tag1></tag2>") is not None) == may_overlap


def test_fixed_codes_keep_their_order_among_themselves():
    first, second = (Code(CodeKind.UNSEEN, is_fixed=True) for _ in range(2))
    source = TaggedText([first, second, word := Code(CodeKind.WORD)])
    assert source.parse("{tag3}<!--tag1--><!--tag2-->") == [word, first, second]
    assert source.parse("<!--tag2--><!--tag1-->{tag3}") is None


def test_tags_that_may_repeat_must_still_all_be_there():
    source = TaggedText([one := Code(CodeKind.WORD), other := Code(CodeKind.WORD)])
    assert source.parse("{tag1}{tag2}{tag1}", may_repeat=True) == [one, other, one]
    assert source.parse("{tag1}{tag1}", may_repeat=True) is None


def test_codes_with_tags_of_their_own_are_counted_and_nested_too():
    def element(name):
        yield Code(CodeKind.OPENS, name=name, own_tag=f"<{name}>")
        yield Code(CodeKind.CLOSES, name=name, own_tag=f"</{name}>")

    source = TaggedText([*element("b"), *element("i"), *element("b")])
    assert source.text == "<b></b><i></i><b></b>"
    assert source.parse("<i><b></b><b></b></i>")
    assert source.parse("<i><b></b></i>") is None
    assert source.parse("<i><b></i></b><b></b>") is None
