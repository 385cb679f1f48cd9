// Translating what is typed. A change cancels the requests for the text before it.
const PAUSE_MS = 400; // in typing, after which the text is translated
let requests = new AbortController();
let current = null; // the text, its direction and its row, while the translation that is shown is theirs

async function predict(signature, text, direction, onWait, signal) {
  const fields = { signature_name: signature, instances: [direction.prefix + text] };
  const [row] = (await post(`v1/models/${direction.name}:predict`, fields, onWait, signal)).predictions;
  if (row.error) throw new Error(`Refused: ${row.error}.`);
  return row;
}

function setCurrent(shown, isBusy = false) {
  current = shown;
  byId("copy").disabled = byId("correct").disabled = !shown;
  byId("translation").ariaBusy = byId("details").ariaBusy = String(isBusy);
  byId("correction").hidden = true;
}

function showNoTranslation(message = "") {
  setCurrent(null);
  byId("translation").textContent = "";
  byId("details").hidden = true;
  say(byId("status"), message, Boolean(message));
}

async function translateText({ delay = 0, afterwards = "" } = {}) {
  requests.abort();
  const { signal } = (requests = new AbortController());
  const [text, direction] = [byId("source").value, chosenDirection()];
  if (!direction) return showNoTranslation(health.models.length ? "This server has no model that translates." : AWAY);
  if (!text.trim()) return showNoTranslation();
  setCurrent(null, true);
  say(byId("status"), "Translating…");
  await pause(delay);
  try {
    const onWait = (message) => say(byId("status"), message, true);
    const best = await predict("serving_default", text, direction, onWait, signal);
    setCurrent({ text, direction, best });
    writtenIn(direction.target, byId("translation")).textContent = best.translation;
    say(byId("status"), afterwards);
    showFigures(current);
    await fetchDetails(current, signal);
  } catch (error) {
    if (signal.aborted) return;
    const isGone = !directions.some(({ name }) => name === direction.name); // the server now has other models
    if (isGone) translateText();
    else showNoTranslation(error.message);
  }
}

// Not by navigator.clipboard, which a page on another machine gets only with TLS.
function copyTranslation() {
  const fill = (event) => {
    event.clipboardData.setData("text/plain", current.best.translation);
    event.preventDefault();
  };
  getSelection().selectAllChildren(byId("translation"));
  document.addEventListener("copy", fill);
  const hasCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (hasCopied) getSelection().removeAllRanges();
  say(byId("status"), hasCopied ? "Copied." : "The translation is selected. Copy it with the keyboard.");
}
