// Translating files, one after another. Each has its own entry, which nothing else on the page replaces.
const STATUSES = {
  new: "by the model",
  near: "adapted from the memory",
  exact: "from the memory",
  kept: "already translated",
  refused: "not translated",
};
let lastFile = Promise.resolve();

function translateFiles(files) {
  const direction = chosenDirection();
  if (!direction) return translateText(); // which says why
  const entries = Array.from(files, (file) => {
    const entry = element("li");
    enqueue(file, direction, entry);
    return entry;
  });
  byId("files").prepend(...entries);
  entries[0]?.scrollIntoView({ block: "nearest" });
}

function enqueue(file, direction, entry) {
  const status = element("p", "Waiting…");
  entry.replaceChildren(element("strong", file.name, { dir: "auto" }), status);
  lastFile = lastFile.then(async () => {
    say(status, "Translating…");
    try {
      const fields = { file, model: direction.name, source: direction.source.code, target: direction.target.code };
      const answer = await post("translate_file", fields, (message) => say(status, message, true));
      const link = await downloadLink(answer);
      say(status, summary(answer.counts));
      entry.append(link, ...lineLists(answer));
    } catch (error) {
      say(status, error.message, true);
      const isTheFilesFault = [400, 413].includes(error.status);
      if (!isTheFilesFault) entry.append(element("button", "Try again", { onclick: () => enqueue(file, direction, entry) }));
    }
  });
}

// The page holds the file, as the server keeps it only for some minutes.
async function downloadLink({ translatedFileUrl, name }) {
  const response = await fetch(`download_file/${translatedFileUrl.split("/").pop()}`).catch(() => null);
  if (!response?.ok) throw new Error("The translation could not be fetched.");
  const content = new Blob([await response.blob()], { type: "application/octet-stream" }); // so that no browser runs it
  return element("a", `Download ${name}`, { href: URL.createObjectURL(content), download: name });
}

function summary(counts) {
  const present = Object.keys(STATUSES).filter((status) => counts[status]);
  const total = present.reduce((sum, status) => sum + counts[status], 0);
  const parts = present.map((status) => `${counts[status].toLocaleString("en")} ${STATUSES[status]}`);
  return total ? `${counted(total, "text")}: ${parts.join(", ")}.` : "It has nothing to translate.";
}

function lineLists({ refused, flagged }) {
  const lists = [
    [refused, "not translated", "failed"],
    [flagged, "to check", ""],
  ];
  return lists.filter(([lines]) => lines.length).map(([lines, what, className]) => {
    const list = element("ul", "", { tabIndex: 0 });
    for (const { line, error, warnings } of lines) list.append(element("li", `Line ${line}: ${error ?? warnings}`));
    const details = element("details", "", { open: lines === refused });
    details.append(element("summary", `${counted(lines.length, "text")} ${what}`, { className }), list);
    return details;
  });
}
