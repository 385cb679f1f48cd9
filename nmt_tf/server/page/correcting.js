// Confirming a person's translation into the server's memory.
async function openCorrection() {
  const shown = current;
  await lookAtServer();
  if (shown !== current) return;
  byId("no-corrections").hidden = health.takes_corrections;
  byId("correction-fields").hidden = !health.takes_corrections;
  byId("correction").hidden = false;
  say(byId("correction-status"), "");
  writtenIn(shown.direction.target, byId("corrected")).value = shown.best.translation.trim();
  byId("corrected").focus();
}

function closeCorrection() {
  byId("correction").hidden = true;
  byId("correct").focus();
}

async function confirmCorrection(event) {
  event.preventDefault();
  const { text, direction } = current;
  const fields = {
    api_key: byId("correction-key").value.trim(),
    source_lang: direction.source.code,
    target_lang: direction.target.code,
    source: text,
    target: byId("corrected").value,
  };
  const fail = (message) => say(byId("correction-status"), message, true);
  try {
    await post("corrections", fields, fail);
  } catch (error) {
    return fail(error.message);
  }
  translateText({ afterwards: "Your translation is now in the memory." });
}
