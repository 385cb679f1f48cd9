"use strict";
// Texts are only ever set through textContent, so that markup in them stays text.
const byId = (id) => document.getElementById(id);
const PAUSE_MS = 400; // in typing, after which the text is translated
let models = [];
let latest = 0; // the number of the newest request, as an older one may be answered later
let timer;

const model = () => models[byId("model").selectedIndex];
const percent = (share) => `${Math.round(100 * share)}%`;

function element(name, text) {
  return Object.assign(document.createElement(name), { textContent: text, dir: "auto" });
}

function say(message, hasFailed = false) {
  Object.assign(byId("status"), { textContent: message, className: hasFailed ? "failed" : "" });
}

async function post(path, body) {
  const headers = byId("key").value ? { Authorization: `Bearer ${byId("key").value}` } : {};
  const response = await fetch(path, { method: "POST", headers, body });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

async function predict(signature, text) {
  const body = JSON.stringify({ signature_name: signature, instances: [model().prefix + text] });
  return (await post(`v1/models/${model().name}:predict`, body)).predictions[0];
}

// Runs `work`, which gives a function that shows its result, unless something newer has been asked for by then.
async function attempt(message, work) {
  const own = ++latest;
  byId("download").hidden = true;
  say(message);
  try {
    const show = await work();
    if (own === latest) show();
  } catch (error) {
    if (own === latest) {
      clear();
      say(error.message, true);
    }
  }
}

function clear() {
  byId("translation").textContent = "";
  byId("details").hidden = true;
  say("");
}

function translateText() {
  const text = byId("source").value;
  attempt("Translating…", async () => {
    if (!text.trim()) return clear;
    const signatures = ["serving_default", "align", "alternatives"];
    const [best, aligned, others] = await Promise.all(signatures.map((signature) => predict(signature, text)));
    if (best.error) throw new Error(best.error);
    best.alignment = aligned.translation === best.translation ? aligned.alignment : ""; // a model may have no attention
    return () => showTranslation(text, best, others.translations);
  });
}

function showTranslation(text, best, alternatives) {
  say("");
  Object.assign(byId("translation"), { textContent: best.translation, lang: model().target_lang.replace("_", "-") });
  byId("confidence").textContent = percent(best.confidence);
  byId("match").textContent = best.match ? percent(best.match) : "none";
  Object.assign(byId("warnings"), { textContent: best.warnings || "none", className: best.warnings ? "warned" : "" });
  const others = [...new Set(alternatives)].filter((other) => other !== best.translation);
  byId("alternatives").replaceChildren(...(others.length ? others : ["none"]).map((other) => element("li", other)));
  byId("links").hidden = !best.alignment;
  showLinks([text, best.translation], best.alignment.split(" ").map((link) => link.split("-").map(Number)));
  byId("details").hidden = false;
}

function showLinks(texts, links) {
  const sides = texts.map((text) => text.split(/\s+/).filter(Boolean).map((word) => element("button", word)));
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
    byId(side ? "target-words" : "source-words").replaceChildren(...words);
  });
}

function translateFile(file) {
  if (!file) return;
  clear();
  attempt(`Translating ${file.name}…`, async () => {
    const form = new FormData();
    form.append("file", file);
    form.append("model", model().name);
    form.append("source", model().source_lang || "auto");
    form.append("target", model().target_lang);
    const answer = await post("translate_file", form);
    return () => {
      const refused = answer.refused.map(({ line, error }) => `Line ${line} is not translated: ${error}`);
      say(refused.slice(0, 10).join("\n"), refused.length > 0);
      const href = `download_file/${answer.translatedFileUrl.split("/").pop()}`; // which also works behind a proxy
      Object.assign(byId("download"), { href, textContent: `Download ${file.name}`, hidden: false }).focus();
    };
  });
}

// A multilingual model's languages are lists, as in "fr,de".
function directions({ name, source_lang: sources, target_lang: targets }) {
  const prefix = (target) => (targets.includes(",") ? `>>${target}<< ` : "");
  const all = sources.split(",").flatMap((source) =>
    targets.split(",").map((target) => ({ name, source_lang: source, target_lang: target, prefix: prefix(target) })),
  );
  return all.filter((each) => all.length === 1 || each.source_lang !== each.target_lang);
}

attempt("", async () => {
  const health = await (await fetch("health")).json();
  models = health.models.filter((each) => each.translates).flatMap(directions);
  if (!models.length) throw new Error("This server has no model that translates.");
  for (const { name, source_lang: source, target_lang: target } of models) {
    byId("model").append(element("option", source && target ? `${name}: ${source} → ${target}` : name));
  }
  byId("key-field").hidden = !health.needs_key;
  byId("key-field").onsubmit = () => false;
  byId("source").oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(translateText, PAUSE_MS);
  };
  byId("model").onchange = byId("key").onchange = translateText;
  byId("file").onchange = (event) => {
    translateFile(event.target.files[0]);
    event.target.value = ""; // so that the same file can be chosen again
  };
  document.ondragover = document.ondrop = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (event.type === "drop") translateFile(event.dataTransfer.files[0]);
  };
  return translateText;
});
