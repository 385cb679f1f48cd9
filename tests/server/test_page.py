"""The server's page in one Chromium, at a phone's width, with models in plain Python."""

import contextlib
import os
import shutil
import urllib.parse

import pytest
from selenium import webdriver
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

import nmt_tf
from tests.server.fake import ARABIC, STORED, Graphs, add_export, metric, post, until

pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs chromium and chromedriver")
WIDTH = 360
_DROP = """const files = new DataTransfer();
for (const [name, content] of arguments[0]) files.items.add(new File([content], name));
document.body.dispatchEvent(new DragEvent("drop", {dataTransfer: files, bubbles: true, cancelable: true}))"""
_PASTE = """const source = document.getElementById("source");
source.value = arguments[0]; source.dispatchEvent(new Event("input"))"""
_HURRY = "const later = setTimeout; setTimeout = (work, milliseconds) => later(work, milliseconds / 10)"


class Page:
    def __init__(self, browser, downloads, graphs, folder):
        self.browser, self.downloads, self.graphs, self._folder = browser, downloads, graphs, folder
        self.running, self._port = contextlib.ExitStack(), 0

    def serve(self, models=None, **flags):
        """In place of any server before it, at the same address."""
        self.running.close()
        models = {name: add_export(self._folder / name, *pair) for name, pair in (models or {"nmt": ()}).items()}
        self.server = self.running.enter_context(nmt_tf.Server(models, port=self._port, **flags))
        self._port = urllib.parse.urlsplit(self.server.url).port

    def open(self, models=None, **flags):
        self.serve(models, **flags)
        self.browser.get(self.server.url)
        until(lambda: self.texts("option"))

    def __getitem__(self, name):
        return self.browser.find_element("id", name)

    def texts(self, selector):
        """Of the elements that can be seen."""
        script = """return [...document.querySelectorAll(arguments[0])]
        .filter((each) => (each.closest("select") ?? each).checkVisibility()).map((each) => each.textContent)"""
        return self.browser.execute_script(script, selector)

    def shows(self, selector, text):
        until(lambda: any(text in own for own in self.texts(selector)))

    def paste(self, text):
        self.browser.execute_script(_PASTE, text)

    def translate(self, text):
        self.paste(text)
        until(self["copy"].is_enabled)

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def drop(self, files):
        self.browser.execute_script(_DROP, list(files.items()))

    def download(self, name):
        self.shows("#files a", f"Download {name}")
        self.browser.find_element("link text", f"Download {name}").click()
        return until(lambda: (self.downloads / name).is_file() and (self.downloads / name).read_text())


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    folder, options = tmp_path_factory.mktemp("browser"), webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
    only_here = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    as_root = [] if os.geteuid() else ["--no-sandbox"]
    for flag in ["--headless", "--disable-gpu", f"--user-data-dir={folder}/profile", *quiet, *only_here, *as_root]:
        options.add_argument(flag)
    options.add_experimental_option(
        "mobileEmulation", {"deviceMetrics": {"width": WIDTH, "height": 900, "touch": False}}
    )
    options.add_experimental_option("prefs", {"download.default_directory": str(folder)})
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": _HURRY})
        yield browser, folder


@pytest.fixture
def page(browser, monkeypatch, tmp_path):
    page = Page(*browser, Graphs(monkeypatch), tmp_path)
    with page.running:
        yield page
        assert page.browser.execute_script("return document.documentElement.scrollWidth") <= WIDTH
        page.browser.get("about:blank")
    assert [entry for entry in page.browser.get_log("browser") if entry["source"] != "network"] == []


def test_the_translation_comes_before_its_alternatives_and_links_which_the_keyboard_reaches(page):
    page.open()
    with page.graphs.holding("align", "alternatives"):
        page.press(Keys.TAB, Keys.TAB, "A red bag")
        page.shows("#translation", "A RED BAG")
        assert page.texts("#confidence") == ["90%"] and not page.texts("#alternatives li, #links")
    page.shows("#alternatives li", "A RED BAG!")
    page.shows("#target-words", "BAG")
    page.press(*[Keys.TAB] * 4, Keys.ARROW_RIGHT)  # past the two buttons and the text's words
    assert page.browser.switch_to.active_element.text == "RED" and page.texts("#source-words .linked") == ["red"]


def test_it_says_that_the_server_is_away_and_goes_on_when_that_is_back(page):
    page.open()
    page.running.close()
    page.paste("Hello")
    page.drop({"away.txt": "Good day"})
    for place in ("#status", "#files"):
        page.shows(place, "The server does not answer")
    page.serve({"renamed": ()})
    page.shows("#translation", "HELLO")
    assert page.texts("#status") == [""]


def test_a_file_is_named_for_its_language_and_outlasts_the_server_and_typing(page):
    page.open()
    template = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\nmsgid "Open"\nmsgstr ""\n'
    page.drop({"en.json": '{"a": "Save"}', "a.pdf": "%PDF-", "app.pot": template})
    page.shows("#files a", "app.fr.po")
    page.translate("Hello")
    page.running.close()
    assert page.download("fr.json") == '{"a": "SAVE"}' and 'msgstr "OPEN"' in page.download("app.fr.po")
    assert "a .pdf file cannot be translated" in page.texts("#files > li")[1] and page.texts("output") == ["HELLO"]


def test_a_files_result_has_a_summary_and_every_refused_or_doubtful_line(page, tmp_path):
    page.open()
    (path := tmp_path / "a.txt").write_text("fine\na new one\n" + "refuse it\n" * 25 + "doubtful\n" * 150)
    page["file"].send_keys(str(path))
    page.shows("#files p", "177 texts: 151 by the model, 1 adapted from the memory, 25 not translated.")
    assert page.texts("#files summary") == ["25 texts not translated", "150 texts to check"]
    assert page.texts("#files ul li") == [f"Line {number}: it is refused" for number in range(3, 28)]


def test_an_edit_cancels_the_request_before_it_and_the_old_translation_looks_old(page):
    page.open()
    page.translate("Hello")
    page.shows("#links", "HELLO")
    long = "Here is one more sentence. " * 500
    with page.graphs.holding("serving_default"):
        for number in range(3):
            page.paste(f"{long}Edit {number}")
            until(
                lambda number=number: (
                    metric(page.server, 'nmt_tf_requests_total{endpoint="predict",status="499"') == number
                )
            )
            until(lambda: metric(page.server, "nmt_tf_waiting_texts"))
        assert float(page["translation"].value_of_css_property("opacity")) < 0.5 and not page["copy"].is_enabled()
    page.shows("#translation", "EDIT 2")
    assert page["translation"].value_of_css_property("opacity") == "1"
    assert len("".join(page.graphs.texts())) < 2 * len(long)
    page.shows("#alternatives-status", "Only a text of up to")


def test_a_match_shows_the_stored_pair_and_what_differs(page):
    page.open()
    page.translate("Good day. Delete the new file. Thank you.")
    assert page.texts("#match, #stored dd") == ["80% alike", *STORED, "Delete the new file."]
    assert page.texts("#stored del, #stored ins") == ["old", "new"]
    assert len(page.texts("#details dd > .hint:not(#alternatives-status)")) == 2  # for the confidence and the match


def test_a_text_in_an_unknown_script_gets_no_confidence_and_its_language_is_named(page):
    page.open()
    page.translate("ሰላም ለዓለም።")
    assert page.texts("#confidence") == ["none, as nothing was translated"]
    page.shows("#notice", "seems to be in Amharic, and this model reads English")


def test_the_copy_button_copies_the_translation_with_its_lines(page):
    page.open()
    page.translate("One  \n\ntwo")
    page["copy"].click()
    assert page.texts("#status") == ["Copied."]
    page["source"].send_keys(Keys.CONTROL, "a", "v")
    assert page["source"].get_property("value") == "ONE  \n\nTWO"


def test_a_correction_is_confirmed_into_the_memory(page, monkeypatch, tmp_path):
    page.open()
    page.translate("Open %s")
    page["correct"].click()
    page.shows("#no-corrections", "--corrections")
    monkeypatch.setenv("NMT_TF_CORRECTIONS_KEY", "reviewer")
    page.serve(corrections=tmp_path / "corrections.jsonl")
    page["correct"].click()
    until(page["corrected"].is_displayed)
    for target, key, place, said in [
        ("Ouvrir", "guess", "#correction-status", "That key for corrections is wrong"),
        ("Ouvrir", "reviewer", "#correction-status", "placeholders"),
        ("Ouvrir %s", "reviewer", "#status", "now in the memory"),
    ]:
        page["corrected"].send_keys(Keys.CONTROL, "a", Keys.NULL, target, Keys.TAB, key, Keys.ENTER)
        page.shows(place, said)
    assert page.texts("#translation") == ["Ouvrir %s"] and "100%" in page["match"].text
    assert (
        post(page.server, "/translate", q="Open %s", source="en", target="fr").json()["translatedText"] == "Ouvrir %s"
    )


def test_a_key_that_is_set_later_gets_a_field_and_a_wrong_one_its_own_message(page, monkeypatch):
    page.open()
    assert not page["key"].is_displayed()
    monkeypatch.setenv("NMT_TF_API_KEY", "secret")
    page.serve()
    page.paste("Hello")
    page.drop({"key.txt": "Good day"})
    for place in ("#status", "#files"):
        page.shows(place, "needs an API key")
    page["key"].send_keys("clé €", Keys.ENTER)
    page.shows("#status", "That API key is wrong")
    page["key"].send_keys(Keys.CONTROL, "a", Keys.NULL, "secret", Keys.ENTER)
    page.shows("#translation", "HELLO")
    page.browser.find_element("css selector", "#files button").click()
    assert page.download("key.fr.txt") == "GOOD DAY\n"


def test_the_menu_has_every_direction_and_arabic_runs_from_the_right(page):
    page.open({"one": ("en", "fr"), "many": ("en", "de,ar")})
    assert page.texts("option") == ["English → French · one", "English → German · many", "English → Arabic · many"]
    page.translate("good day")
    for number, translation, writing in [(1, "Good Day", "ltr"), (2, ARABIC, "rtl"), (0, "GOOD DAY", "ltr")]:
        Select(page["model"]).select_by_index(number)
        page.shows("#target-words", translation.split()[-1])
        assert page.texts("#translation") == [translation]
        for place in ("translation", "alternatives", "target-words"):
            assert page[place].value_of_css_property("direction") == writing


def test_markup_stays_text(page):
    page.open()
    markup = "<script>document.title = 'ran'</script> new <img src=x onerror=\"document.title = 'ran'\">"
    page.translate(markup)
    page.drop({"<img src=x>.txt": "a"})
    page.shows("#files a", "<img")
    page.shows("#links", "<IMG")
    assert page.browser.title == "nmt_tf" and not page.browser.find_elements("css selector", "main img, main script")
