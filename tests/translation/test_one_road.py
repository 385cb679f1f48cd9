"""Every way in gives a text the same translation. The stored student has a glossary and a memory."""

import json

import deepl
import pytest
import requests
from libretranslatepy import LibreTranslateAPI

import nmt_tf
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.models import load_model
from nmt_tf.runs.folder import RunFolder
from nmt_tf.training.validation import TextValidator
from tests.support import call_command, unpacked_run, write_lines

pytestmark = pytest.mark.slow
ICU = "You have {n, plural, one {# file} other {# files}}."
TAGS, GLOSSARY, MEMORY = "Delete the <b>list</b> today.", "_Delete the folder", "Save your work before you leave."
TEXTS = [ICU, TAGS, GLOSSARY, MEMORY]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return unpacked_run("format_2_student", tmp_path_factory.mktemp("student"))


@pytest.fixture(scope="module")
def expected(run):
    """What `translate` gave in the release that stored the run."""
    stored = json.loads((run / "expected.json").read_text(encoding="utf-8"))
    assert " many {" in stored[ICU] and "<b>" in stored[TAGS] and "répertoire" in stored[GLOSSARY]
    assert stored[MEMORY] == "Enregistrez votre travail avant de partir."
    return [stored[text] for text in TEXTS]


@pytest.fixture(scope="module")
def url(run):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        patch.delenv("NMT_TF_API_KEY", raising=False)
        with nmt_tf.Server(run, port=0) as server:
            yield server.url


@pytest.fixture(params=["run", "export"])
def model(request, run):
    return run if request.param == "run" else run / "export"


def translated_by_the_command(flag, folder):
    assert (
        call_command("translate", flag, f"--input={write_lines(folder / 'in', TEXTS)}", f"--output={folder}/out") == 0
    )
    return (folder / "out").read_text(encoding="utf-8").splitlines()


def test_translate(model, expected, tmp_path):
    assert translated_by_the_command(f"--model={model}", tmp_path) == expected


def test_translate_with_a_server(url, expected, tmp_path):
    assert translated_by_the_command(f"--server={url}/v1/models/nmt", tmp_path) == expected


def test_evaluate(model, expected, tmp_path, capsys):
    sources, references = write_lines(tmp_path / "in", TEXTS), write_lines(tmp_path / "references", expected)
    assert (
        call_command("evaluate", f"--model={model}", f"--source={sources}", f"--references={references}", "--json") == 0
    )
    scores = json.loads(capsys.readouterr().out)
    assert (scores["bleu"], scores["chrf"], scores["ter"]) == pytest.approx((100, 100, 0))


def test_python(run, expected):
    translator = nmt_tf.load(run / "export")
    assert translator.translate(TEXTS) == [result.translation for result in translator.results(TEXTS)] == expected


def test_libretranslates_api(url, expected):
    assert [LibreTranslateAPI(url).translate(text, "en", "fr") for text in TEXTS] == expected


def test_deepls_api(url, expected):
    results = deepl.DeepLClient("any", server_url=url).translate_text(TEXTS, target_lang="FR")
    assert [result.text for result in results] == expected


def test_only_predict_is_the_bare_signature(url, expected):
    rows = requests.post(f"{url}/v1/models/nmt:predict", json={"instances": TEXTS}, timeout=60).json()["predictions"]
    message, *others = (row["translation"] for row in rows)
    assert others == expected[1:] and "other {" in message and " many {" not in message


def test_validation_expands_a_message_too(run, expected):
    """It uses neither the glossary nor the memory, so that its scores are the weights' own."""
    folder = RunFolder(run)
    pairs = Pairs([ICU, TAGS], expected[:2])
    validator = TextValidator(folder, folder.config(), pairs, load_model(folder.trained_model_file()))
    figures = validator.measure()
    assert (figures["bleu"], figures["chrf"]) == pytest.approx((100, 100))
