"use strict";
// What the page's scripts share. The server joins them into one.
// Texts are only ever set through textContent, so that markup in them stays text.
const byId = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(100 * share)}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

function element(name, text = "", properties = {}) {
  return Object.assign(document.createElement(name), { textContent: text }, properties);
}

function say(place, message, hasFailed = false) {
  place.textContent = message;
  place.classList.toggle("failed", hasFailed);
}

// By its language, as a sentence in Arabic may begin with a Latin name.
function writtenIn(language, place) {
  return Object.assign(place, { lang: language.tag, dir: language.writing });
}
