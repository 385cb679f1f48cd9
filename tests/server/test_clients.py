"""What other programs ask besides a translation, with models in plain Python: languages, settings and addresses."""

import deepl
import pytest
import requests
from libretranslatepy import LibreTranslateAPI

import nmt_tf
from nmt_tf.translation.file_names import translated_name
from tests.server.fake import Graphs, add_export, post, upload

ENGLISH, SPANISH = "Where did you put the yellow suitcase?", "¿Dónde has puesto la maleta amarilla de mi hermano?"
RUSSIAN, FRENCH = "Куда ты положил жёлтый чемодан?", "Où as-tu mis la valise jaune de mon frère ?"
SITE = "https://example.org"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    folder, pairs = tmp_path_factory.mktemp("exports"), {"a": ("en", "fr"), "b": ("es", "fr"), "c": ("en", "pt_BR")}
    return {name: add_export(folder / name, *pair) for name, pair in pairs.items()}


@pytest.fixture(scope="module")
def server(folders):
    with pytest.MonkeyPatch.context() as patch:
        Graphs(patch)
        with nmt_tf.Server(folders, port=0, allow_origins=[SITE]) as server:
            yield server


def get(server, path, **given):
    return requests.get(server.url + path, timeout=60, **given)


def test_any_language_is_detected_and_named_as_in_the_list_of_languages(server):
    client, portuguese = LibreTranslateAPI(server.url), "Onde é que você colocou a mala amarela do meu irmão?"
    found = [client.detect(text)[0] for text in (ENGLISH, FRENCH, portuguese, RUSSIAN, "12")]
    assert [own["language"] for own in found] == ["en", "fr", "pt-BR", "ru", "en"]
    assert found[1]["confidence"] > 50 and found[-1]["confidence"] == 0
    assert {"en", "fr", "pt-BR"} <= {language["code"] for language in client.languages()}


def test_each_text_goes_to_the_model_that_reads_it_and_a_short_one_follows_the_others(server):
    texts = [SPANISH, ENGLISH, f"{SPANISH} {SPANISH}", "OK"]
    results = deepl.DeepLClient("any", server_url=server.url).translate_text(texts, target_lang="FR")
    assert [(own.detected_source_lang, own.text) for own in results] == [
        (language, text.upper()) for language, text in zip(["ES", "EN", "ES", "ES"], texts, strict=True)
    ]
    page = f"<p>{SPANISH}</p><pre>{ENGLISH * 9}</pre>"
    answer = post(server, "/translate", q=page, source="auto", target="fr", format="html").json()
    assert answer["detectedLanguage"]["language"] == "es"


@pytest.mark.parametrize(
    ("texts", "said"),
    [([ENGLISH, RUSSIAN], "text 2 seems to be in Russian"), ([FRENCH], "French"), (["你好"], "text 1")],
)
def test_a_text_that_no_model_reads_is_refused_unless_its_source_is_named(server, texts, said):
    response = post(server, "/translate", q=texts, source="auto", target="fr")
    assert response.status_code == 400 and said in response.json()["error"]
    assert post(server, "/translate", q=texts, source="en", target="fr").ok


def test_one_label_that_seems_foreign_does_not_refuse_a_list_unless_its_script_differs(server):
    def status(*texts):
        return post(server, "/translate", q=list(texts), source="auto", target="fr").status_code

    label, others = "Maximum simultaneous &transfers:", [ENGLISH] * 4
    assert (status(label), status(label, *others), status("Где мой красный чемодан?", *others)) == (400, 200, 400)


def test_a_files_language_is_that_of_its_texts(server):
    keys = "the_first_and_only_heading_of_the_welcome_screen_that_everybody_should_read"
    assert upload(server, "es.json", f'{{"{keys}": "{SPANISH}"}}', target="fr").json()["name"] == "fr.json"
    assert upload(server, "es.yml", f"es:\n  a: {SPANISH}\n", target="fr").json()["name"] == "fr.yml"
    assert "a.txt seems to be in Russian" in upload(server, "a.txt", RUSSIAN, target="fr").json()["error"]


def test_deepls_languages_of_version_3_and_its_usage(server):
    languages = get(server, "/v3/languages?resource=translate_text").json()
    uses = {own["lang"]: (own["usable_as_source"], own["usable_as_target"]) for own in languages}
    assert uses == {"en": (True, False), "es": (True, False), "fr": (False, True), "pt-BR": (False, True)}
    assert [get(server, f"/v3/languages?resource={name}").json() for name in ("glossary", "write")] == [[], []]
    client = deepl.DeepLClient("any", server_url=server.url)
    before = client.get_usage().character.count
    client.translate_text(ENGLISH, target_lang="FR")
    usage = client.get_usage()
    assert usage.character.count == before + len(ENGLISH) and usage.character.valid and not usage.any_limit_reached


def test_the_settings_name_a_pair_and_the_files_that_can_be_sent(server):
    settings = get(server, "/frontend/settings").json()
    assert [side["name"] for side in settings["language"].values()] == ["English", "French"]
    assert {".txt", ".docx", ".po", ".json"} <= set(settings["supportedFilesFormat"]) and not settings["keyRequired"]


def test_only_a_named_site_may_read_the_answers(server, folders):
    def allowed(own, origin):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        preflight = requests.options(f"{own.url}/translate", headers=headers, timeout=60)
        answers = preflight, post(own, "/translate", headers={"Origin": origin})
        return {answer.headers.get("Access-Control-Allow-Origin") for answer in answers}

    assert (allowed(server, SITE), allowed(server, f"{SITE}.example")) == ({SITE}, {None})
    with nmt_tf.Server(folders["a"], port=0) as closed:
        assert allowed(closed, SITE) == {None}
    for origin in ("*", f"{SITE}/", "example.org"):
        with pytest.raises(nmt_tf.UserError, match="not an origin"):
            nmt_tf.Server(folders["a"], port=0, allow_origins=origin)


@pytest.mark.parametrize(
    ("headers", "start"),
    [
        ({"X-Forwarded-Proto": "https", "X-Forwarded-Host": "example.org, inner"}, SITE),
        ({"Forwarded": 'for=x;proto=https;host="example.org:8443"', "X-Forwarded-Prefix": "/mt/"}, f"{SITE}:8443/mt"),
        ({"X-Forwarded-Host": "example.org", "X-Forwarded-Port": "8080"}, "http://example.org:8080"),
    ],
)
def test_a_download_link_has_the_address_that_a_proxy_tells(server, headers, start):
    link = upload(server, "a.txt", "Hello", headers, source="en", target="fr").json()["translatedFileUrl"]
    assert link.startswith(f"{start}/download_file/") and get(server, link.removeprefix(start)).text == "HELLO\n"


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "en.json": "pt-BR.json",
        "app_en_US.arb": "app_pt_BR.arb",
        "messages.properties": "messages_pt_BR.properties",
        "garden.md": "garden.pt-BR.md",
        "app.pot": "app.pt_BR.po",
        "pt.po": "pt.po",
        "strings.xml": "strings.xml",
    }.items(),
)
def test_a_translated_file_is_named_for_its_language(name, expected):
    assert translated_name(name, ("en", "pt-BR")) == expected


def test_a_pool_is_refused_if_only_the_glossaries_differ(server, tmp_path):
    with nmt_tf.Server([add_export(tmp_path / "same"), add_export(tmp_path / "b", terms={"a": "b"})], port=0) as other:
        first = f"{server.url}/v1/models/a"
        assert nmt_tf.connect([first, f"{other.url}/v1/models/same"]).translate(["a"]) == ["A"]
        with pytest.raises(nmt_tf.UserError, match="serve different models"):
            nmt_tf.connect([first, f"{other.url}/v1/models/b"]).translate(["a"])
