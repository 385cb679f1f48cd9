"""The export as TF Serving runs it: in a graph session, far from its run folder."""

import random
import re
import shutil

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import nmt_tf
from nmt_tf.config.search import MAX_ROW_BYTES
from nmt_tf.translation.opening import find_model
from tests.servable import assert_servable, ops_of
from tests.support import SPANS, call_command, exporting_only, phrases, plain_session, unpacked_run, write_lines

pytestmark = pytest.mark.slow
SENTENCES = phrases("test", 150).sources


@pytest.fixture(scope="module")
def run_dir(tmp_path_factory):
    return unpacked_run("format_2", tmp_path_factory.mktemp("stored"))


@pytest.fixture(scope="module")
def moved(run_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("moved")
    shutil.copytree(run_dir, folder / "run")
    glossary = write_lines(folder / "terms.tsv", ["tandem\tsociable"])
    assert call_command("export", f"--run_dir={folder / 'run'}", f"--glossary={glossary}") == 0
    (folder / "run" / "export" / "2").rename(folder / "7")
    shutil.rmtree(folder / "run")
    return folder / "7"


@pytest.fixture(scope="module")
def serve(moved):
    session = plain_session()
    with session.graph.as_default():
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], str(moved)).signature_def

    def call(name, text, **given):
        signature = signatures[name]
        defaults = {"seed": 0, "temperature": 1.0, "glossary": "sac\tpouch", "translation": "the bag"}
        inputs = {"text": text, **{key: [value] * len(text) for key, value in defaults.items()}, **given}
        feed = {info.name: inputs[key] for key, info in signature.inputs.items()}
        outputs = session.run({key: info.name for key, info in signature.outputs.items()}, feed)
        decode = np.frompyfunc(bytes.decode, 1, 1)
        return {key: decode(column).tolist() if column.dtype == object else column for key, column in outputs.items()}

    yield call
    session.close()


def test_the_export_translates_as_the_run_folder_does(serve, run_dir):
    translator = nmt_tf.Translator(model=run_dir)
    assert serve("serving_default", SENTENCES)["translation"] == translator.translate(SENTENCES)
    sampled = serve("sample", SENTENCES, seed=list(range(5, 155)))["translation"]
    assert sampled == translator.sample(SENTENCES, seed=5, batch_size=40)


def test_the_export_tells_its_languages(serve):
    assert serve("languages", [""]) == {"source_lang": ["fr"], "target_lang": ["en"], "error": [""]}


def test_a_shortlisted_export_keeps_the_translations_and_shares_probability_among_fewer_tokens(
    serve, run_dir, tmp_path
):
    with exporting_only("serving_default"):
        assert call_command("export", f"--run_dir={run_dir}", f"--export_dir={tmp_path}", "--shortlist=20") == 0
    whole, short = serve("serving_default", SENTENCES), find_model(tmp_path)
    rows = short.call("serving_default", {"text": SENTENCES})
    assert np.mean([row["translation"] for row in rows] == np.array(whole["translation"])) > 0.9
    assert np.median([row["confidence"] for row in rows] - whole["confidence"]) > 0.01


@pytest.mark.parametrize("name", ["serving_default", "greedy", "sample", "with_glossary"])
def test_a_sentence_translates_the_same_alone_padded_and_in_any_batch(serve, name):
    whole = serve(name, SENTENCES)
    rng = random.Random(0)
    for count in (1, 1, 1, 2, 7, 70):
        for padding in ([], [" ".join(SENTENCES[:8])] * 2):
            rows = rng.sample(range(len(SENTENCES)), count)
            part = serve(name, [SENTENCES[row] for row in rows] + padding)
            assert part["translation"][:count] == [whole["translation"][row] for row in rows]
            if name != "sample":
                np.testing.assert_allclose(part["confidence"][:count], whole["confidence"][rows], atol=1e-4)


@pytest.mark.parametrize("name", ["serving_default", "greedy", "sample", "align", "with_glossary"])
def test_no_row_fails_the_batch(serve, name):
    good = SENTENCES[0].encode()
    rows = [b"", b" \t\xc2\xa0", b"a" * (MAX_ROW_BYTES + 1), b"\xff\xfe", b"a\0b", "🙂".encode(), b"x" * 10_000, good]
    outputs = serve(name, rows)
    assert outputs["translation"][:3] == ["", " \t\xa0", ""]
    assert [bool(error) for error in outputs["error"]] == [False, False, True] + [False] * 5
    assert outputs["translation"][-1] == serve(name, [good])["translation"][0]
    assert all(0 <= confidence <= 1 for confidence in outputs.get("confidence", []))
    assert serve(name, [""])["translation"] == [""]
    assert serve(name, [])["translation"] == []


def test_a_paragraph_is_its_sentences_with_the_gaps_between_them(serve):
    frame = "  {} {}\r\n\n\t<p>{}</p>{}\n"
    each, whole = serve("serving_default", SENTENCES[:4]), serve("serving_default", [frame.format(*SENTENCES)])
    assert whole["translation"] == [frame.format(*each["translation"])]
    assert min(each["confidence"]) < whole["confidence"][0] < max(each["confidence"])


def test_tags_enclose_their_words_translation(serve):
    rows = ["Où est la <b>valise</b> rouge ?", "Où est la valise <b>rouge</b> ?"]
    assert serve("serving_default", rows)["translation"] == [
        "Where is the red <b>suitcase</b>?",
        "Where is the <b>red</b> suitcase?",
    ]


@pytest.mark.parametrize("name", ["serving_default", "sample", "align", "alternatives", "with_glossary"])
def test_spans_come_out_once_from_any_text(serve, name):
    rng = random.Random(0)
    words = [*SENTENCES[0].split(), "sac", "tandem", ".", "。", "\n", "▁", "\0", "\ufdd0", "\ufdd5", "\xa0", "ж" * 70]
    rows = [rng.choices(words + SPANS, k=rng.randrange(12)) for _ in range(100)]
    outputs = serve(name, [" ".join(row) for row in rows])
    translations = outputs.get("translation") or [each[-1] for each in outputs["translations"]]
    pattern = "|".join(map(re.escape, SPANS))
    found = [sorted(re.findall(pattern, text)) for text in translations]
    assert found == [sorted(word for word in row if word in SPANS) for row in rows]
    assert not any(outputs["error"])


@pytest.mark.parametrize("name", ["serving_default", "greedy", "sample", "align", "with_glossary"])
def test_every_signature_uses_the_built_in_glossary(serve, name):
    (translation,) = serve(name, ["Où est le tandem ? Je cherche le Tandem."])["translation"]
    assert re.findall(r"\w*sociable\w*", translation) == ["sociable"] * 2


def test_a_glossary_belongs_to_its_row(serve):
    text, many = "Où est la valise rouge ?", "valise " * 20
    glossaries = [
        "valise\tmap",
        "",
        b"valise\t\xff",
        "\nvalise map",
        "a\tb\tc",
        "\tb",
        "a\t" + "b" * 201,
        "\t" * 100_001,
    ]
    outputs = serve("with_glossary", [text] * 8 + [many], glossary=[*glossaries, "valise\t" + "ж" * 90])
    assert outputs["translation"][:2] == ["Where is the red map?", "Where is the red suitcase?"]
    assert [bool(error) for error in outputs["error"]] == [False] * 3 + [True] * 6
    assert "line 2" in outputs["error"][3] and outputs["translation"][3:] == [""] * 6


@pytest.mark.parametrize("name", ["serving_default", "with_glossary"])
def test_confidence_is_the_score_of_the_translation(serve, name):
    """The search shares out the probability of the tokens that it may never write, which is about 1%."""
    texts = [*SENTENCES[:20], "Où est le <b>sac</b> ?"]
    outputs = serve(name, texts, glossary=["sac\tmap"] * 21)
    scored = serve("score", texts, translation=outputs["translation"])
    ratios = outputs["confidence"] / np.exp(scored["log_prob"] / scored["tokens"])
    assert ratios.min() > 0.9999 and ratios.max() < 1.02


def test_a_pair_too_long_to_score_is_refused(serve):
    outputs = serve("score", ["a " * 200, "a", "", "a"], translation=["a", "ж" * 300, "", b"\xff"])
    assert [bool(error) for error in outputs["error"]] == [True, True, False, False]
    assert list(outputs["tokens"][:3]) == [0, 0, 1]


def test_alternatives_begin_with_the_translation_and_get_worse(serve):
    texts = [*SENTENCES[:20], " ".join(SENTENCES[:3])]
    outputs = serve("alternatives", texts)
    assert [each[0] for each in outputs["translations"]] == serve("serving_default", texts)["translation"]
    distinct = sorted(len(set(each)) for each in outputs["translations"])  # other subwords may spell the same text
    assert distinct[0] > 1 and distinct[1] > 2 and np.all(np.diff(outputs["scores"]) <= 0)


def test_alignments_count_the_words_of_the_whole_row(serve):
    texts = ["Où est le sac ?", "Où est la valise rouge ?"]
    texts.append(" 🙂 {}\xa0\n<p b='c d'> {} </p>".format(*texts))
    outputs, pairs = serve("align", texts), []
    for text, translation, alignment in zip(texts, outputs["translation"], outputs["alignment"], strict=True):
        links = (map(int, link.split("-")) for link in alignment.split())
        pairs.append([(text.split()[i], translation.split()[j]) for i, j in links])
    assert ("sac", "bag?") in pairs[0] and pairs[2] == pairs[0] + pairs[1]


def test_seed_and_temperature_belong_to_their_row(serve):
    text, seeds = [SENTENCES[0]] * 20, list(range(20))
    assert len(set(serve("sample", text, seed=seeds, temperature=[1.5] * 20)["translation"])) > 5
    outputs = serve("sample", text[:4], seed=seeds[:4], temperature=[0.0, -1.0, float("nan"), float("inf")])
    assert outputs["translation"][0] == serve("greedy", text[:1])["translation"][0]
    assert [bool(error) for error in outputs["error"]] == [False, True, True, False]


def test_the_graph_has_no_op_that_the_server_lacks(moved):
    (graph,) = SavedModel.FromString((moved / "saved_model.pb").read_bytes()).meta_graphs
    ops = ops_of(graph)
    assert "SentencepieceTokenizeOp" in ops
    assert not [op for op in ops if op.startswith("Xla") or "PyFunc" in op]
    assert not any(function.attr["_XlaMustCompile"].b for function in graph.graph_def.library.function)


def test_the_export_meets_tf_servings_contract(moved):
    assert_servable(moved, optimised=True)


def test_the_python_api_refuses_what_it_cannot_do(moved):
    with pytest.raises(nmt_tf.UserError, match="--beam_size=8 cannot be honoured"):
        nmt_tf.load(moved, beam_size=8)
    translator = nmt_tf.load(moved.parent, beam_size=1)
    with pytest.raises(TypeError, match="list of strings"):
        translator.translate("Où est le sac ?")
    with pytest.raises(nmt_tf.UserError, match="text 2: the text has over"):
        translator.translate(["", "a" * (MAX_ROW_BYTES + 1)])
