// Asking the server, waiting for it while it is away, and the menu of its models.
const RETRY_MS = 1000;
const AWAY = "The server does not answer. The page will go on when it is back.";
let health = { models: [] };
let directions = []; // one for each entry of the menu

const chosenDirection = () => directions[byId("model").selectedIndex];

// Whether it answers. It may have been started again, with other models or with a key.
async function lookAtServer() {
  try {
    const answer = await (await fetch("health", { cache: "no-store" })).json();
    if (!answer.models) return false;
    health = answer;
  } catch {
    return false;
  }
  byId("key-field").hidden = !health.needs_key;
  fillMenu();
  return true;
}

function fillMenu() {
  const chosen = byId("model").value;
  directions = health.models.flatMap(({ name, directions: own, target_lang: targets }) =>
    own.map(([source, target]) => ({ name, source, target, prefix: targets.includes(",") ? `>>${target.code}<< ` : "" })),
  );
  const named = ({ name, tag }) => (tag.includes("-") ? `${name} (${tag})` : name);
  const labels = directions.map(({ name, source, target }) => {
    if (!source.code || !target.code) return name;
    return `${named(source)} → ${named(target)}${health.models.length > 1 ? ` · ${name}` : ""}`;
  });
  byId("model").replaceChildren(...labels.map((label) => element("option", label, { selected: label === chosen })));
}

// Gives the answer's JSON. `onWait` is told why the request has to be sent again.
async function post(path, fields, onWait, signal) {
  for (;;) {
    const response = await fetch(path, { method: "POST", body: bodyOf(fields), signal }).catch(() => null);
    const answer = await response?.json().catch(() => null);
    signal?.throwIfAborted();
    if (response?.ok && answer) return answer;
    if (response?.status === 429) {
      onWait("The server is busy. The page keeps trying.");
      await pause(RETRY_MS);
    } else if (await lookAtServer()) {
      throw Object.assign(new Error(refusal(response, answer, fields)), { status: response?.status });
    } else {
      signal?.throwIfAborted();
      onWait(AWAY);
      await serverIsBack(signal);
    }
  }
}

async function serverIsBack(signal) {
  do {
    await pause(RETRY_MS);
    signal?.throwIfAborted();
  } while (!(await lookAtServer()));
}

// The key goes in the body, which takes any characters, and leaves the header to a proxy's own password.
function bodyOf(fields) {
  const all = { api_key: byId("key").value.trim(), ...fields };
  if (!all.file) return JSON.stringify(all);
  const form = new FormData();
  for (const [name, value] of Object.entries(all)) form.append(name, value);
  return form;
}

function refusal(response, answer, fields) {
  if (!response) return "The request was cut off. It may be too large.";
  if (response.status === 403 && "api_key" in fields) return "That key for corrections is wrong.";
  if (response.status === 403 && health.needs_key) {
    return byId("key").value.trim() ? "That API key is wrong." : "This server needs an API key. Enter it at the top.";
  }
  return answer?.error ? `Refused: ${answer.error}.` : `The server answered with HTTP ${response.status}.`;
}
