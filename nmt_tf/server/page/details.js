// What is shown beneath a translation: its figures at once, and what takes further requests when it comes.
const LONGEST_DETAILED = 1000; // characters of a text that gets alternatives and word links
const SURE = 80; // percent, of a detected language

const lettersOf = (text) => text.normalize().replace(/\P{L}/gu, "");

function showFigures(shown) {
  const { text, direction, best } = shown;
  // The model's confidence is 1 where it has written nothing.
  const isCopied = !best.match && lettersOf(best.translation) === lettersOf(text);
  const reads = direction.source.code ? ` This model reads ${direction.source.name}.` : "";
  byId("notice").textContent = isCopied && lettersOf(text) ? `The text came back unchanged.${reads}` : "";
  let confidence = percent(best.confidence);
  if (isCopied) confidence = "none, as nothing was translated";
  else if (best.match >= 1) confidence = "none, as a person wrote this translation";
  byId("confidence").textContent = confidence;
  Object.assign(byId("warnings"), { textContent: best.warnings || "none", className: best.warnings ? "warned" : "" });
  showMatch(shown);
  byId("alternatives").replaceChildren();
  byId("links").hidden = true;
  byId("details").hidden = false;
}

// The translation stands even if these fail.
async function fetchDetails(shown, signal) {
  const { text, direction, best } = shown;
  const note = (message) => signal.aborted || say(byId("alternatives-status"), message);
  const detected = post("detect", { q: text.slice(0, LONGEST_DETAILED) }, note, signal);
  const asked = [detected.then(([found]) => warnOfLanguage(found, direction))];
  if (text.length > LONGEST_DETAILED) {
    note(`Only a text of up to ${counted(LONGEST_DETAILED, "character")} gets alternatives and word links.`);
  } else {
    note("Looking for some…");
    const others = predict("alternatives", text, direction, note, signal);
    asked.push(others.then((row) => showAlternatives(shown, row.translations)).catch((error) => note(error.message)));
    const aligned = predict("align", text, direction, note, signal); // which a model without attention refuses
    asked.push(aligned.then((row) => row.translation === best.translation && showLinks(shown, row.alignment)));
  }
  await Promise.allSettled(asked);
}

function warnOfLanguage({ language, confidence }, { source }) {
  if (source.code && confidence >= SURE && language.split("-")[0] !== source.tag.split("-")[0]) {
    const name = new Intl.DisplayNames("en", { type: "language" }).of(language);
    byId("notice").textContent = `The text seems to be in ${name}, and this model reads ${source.name}.`;
  }
}

function showAlternatives({ direction, best }, translations) {
  const others = [...new Set(translations)].filter((other) => other !== best.translation);
  writtenIn(direction.target, byId("alternatives")).replaceChildren(...others.map((other) => element("li", other)));
  say(byId("alternatives-status"), others.length ? "" : "none");
}

function showLinks({ text, direction, best }, alignment) {
  const links = alignment.split(" ").map((link) => link.split("-").map(Number));
  const buttonsOf = (own) => own.split(/\s+/).filter(Boolean).map((word) => element("button", word, { dir: "auto" }));
  const sides = [text, best.translation].map(buttonsOf);
  sides.forEach((words, side) => {
    words.forEach((word, number) => {
      const linked = links.filter((link) => link[side] === number).map((link) => sides[1 - side][link[1 - side]]);
      word.tabIndex = number ? -1 : 0;
      word.title = linked.map((other) => other?.textContent).join(" ");
      word.onfocus = word.onmouseenter = () => {
        for (const other of sides.flat()) other.classList.toggle("linked", other === word || linked.includes(other));
      };
      word.onkeydown = (event) => {
        const forward = getComputedStyle(word.parentElement).direction === "rtl" ? -1 : 1;
        const step = { ArrowRight: forward, ArrowLeft: -forward }[event.key];
        words[number + step]?.focus();
      };
    });
  });
  writtenIn(direction.source, byId("source-words")).replaceChildren(...sides[0]);
  writtenIn(direction.target, byId("target-words")).replaceChildren(...sides[1]);
  byId("links").hidden = !alignment;
}
