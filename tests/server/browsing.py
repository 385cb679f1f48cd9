"""The server's page in Chromium, at a phone's width, used by keyboard."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

SCRIPT = "<script>document.title = 'ran'</script> <img src=x onerror=\"document.title = 'ran'\">"
_DROP = """const files = new DataTransfer(); files.items.add(new File([arguments[0]], "<b>.md"));
document.body.dispatchEvent(new DragEvent("drop", {dataTransfer: files, bubbles: true, cancelable: true}))"""


def browser(folder, width):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
    only_here = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    for flag in [
        "--headless",
        f"--user-data-dir={folder}/profile",
        *quiet,
        *only_here,
        *["--no-sandbox"] * (not os.geteuid()),
    ]:
        options.add_argument(flag)
    options.add_experimental_option("mobileEmulation", {"deviceMetrics": {"width": width, "height": 900}})
    options.add_experimental_option("prefs", {"download.default_directory": str(folder)})
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def check_page(url, key, text, translation, folder):
    with browser(folder, 360) as page:

        def part(name):
            return page.find_element("id", name)

        def press(*keys):
            webdriver.ActionChains(page).send_keys(*keys).perform()

        def until(is_so):
            WebDriverWait(page, 120, 0.05).until(lambda _: is_so())

        def retype(new, shown):
            part("source").send_keys(Keys.CONTROL, "a", Keys.NULL, new)
            until(lambda: shown in part("translation").text)

        page.get(url)
        until(part("key").is_displayed)
        press(Keys.TAB, Keys.TAB, key, Keys.TAB, text)
        until(lambda: part("translation").text == translation)
        assert part("alternatives").text and part("confidence").text.endswith("%") and part("match").text

        press(Keys.TAB, Keys.TAB, Keys.TAB, Keys.ARROW_RIGHT)  # past the file and the text's words
        assert page.switch_to.active_element.text == translation.split()[1]
        assert [word.text in text.split() for word in page.find_elements("css selector", "#source-words .linked")] == [
            True
        ]

        retype(SCRIPT, "<script>")
        assert page.title == "nmt_tf" and not page.find_elements("css selector", "main img, main script")
        assert page.execute_script("return document.documentElement.scrollWidth") <= 360

        retype("مرحبا 7788", "7788")
        assert part("source").value_of_css_property("direction") == "rtl"
        page.execute_script("arguments[0].textContent = 'مرحبا'", part("translation"))  # the model writes no Arabic
        assert part("translation").value_of_css_property("direction") == "rtl"

        page.execute_script(_DROP, f"> {text}\n")
        until(lambda: part("download").text == "Download <b>.md")
        press(Keys.ENTER)
        until(lambda: [path.read_text() for path in folder.glob("*.md")] == [f"> {translation}\n"])
        assert page.get_log("browser") == []
