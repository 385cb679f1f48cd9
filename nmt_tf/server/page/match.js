// Showing the memory's stored pair, and the words in which its text differs from the user's.
const MOST_COMPARED = 400; // words and signs of a text

function partsOf(text, granularity) {
  return Array.from(new Intl.Segmenter(undefined, { granularity }).segment(text), (part) => part.segment);
}

// The places, on each side, of a longest sequence of words that both have.
function sharedPlaces(ones, others) {
  const lengths = Array.from({ length: ones.length + 1 }, () => new Uint16Array(others.length + 1));
  for (let i = ones.length - 1; i >= 0; i--) {
    for (let j = others.length - 1; j >= 0; j--) {
      lengths[i][j] = ones[i] === others[j] ? lengths[i + 1][j + 1] + 1 : Math.max(lengths[i + 1][j], lengths[i][j + 1]);
    }
  }
  const places = [new Set(), new Set()];
  for (let i = 0, j = 0; i < ones.length && j < others.length; ) {
    if (ones[i] === others[j]) {
      places[0].add(i++);
      places[1].add(j++);
    } else if (lengths[i + 1][j] >= lengths[i][j + 1]) i++;
    else j++;
  }
  return places;
}

// In a text of several sentences, the stored pair belongs to one of them.
function likestPart(text, stored) {
  const wordsOf = (own) => new Set(partsOf(own, "word").filter((word) => word.trim()));
  const known = wordsOf(stored);
  const likeness = (part) => {
    const words = [...wordsOf(part)];
    return words.filter((word) => known.has(word)).length / (words.length + known.size);
  };
  const rated = [text, ...partsOf(text, "sentence")].map((part) => [likeness(part), part]);
  return rated.reduce((best, each) => (each[0] > best[0] ? each : best))[1].trim();
}

function showMatch({ text, direction, best }) {
  const share = best.match >= 1 ? "100%: this very text is in the memory" : `${percent(best.match)} alike`;
  byId("match").textContent = best.match ? share : "none";
  byId("stored").hidden = !best.match_source || best.match >= 1;
  if (byId("stored").hidden) return;
  const sides = [best.match_source, likestPart(text, best.match_source)].map((side) => partsOf(side, "word"));
  const shared = sharedPlaces(...sides.map((words) => words.slice(0, MOST_COMPARED)));
  ["stored-source", "new-source"].forEach((id, side) => {
    const differs = (word, place) => word.trim() && place < MOST_COMPARED && !shared[side].has(place);
    const shown = sides[side].map((word, place) => (differs(word, place) ? element(side ? "ins" : "del", word) : word));
    writtenIn(direction.source, byId(id)).replaceChildren(...shown);
  });
  writtenIn(direction.target, byId("stored-target")).textContent = best.match_target;
}
