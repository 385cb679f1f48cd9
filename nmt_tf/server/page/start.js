// What each control does.
byId("source").oninput = () => translateText({ delay: PAUSE_MS });
byId("model").onchange = byId("key").onchange = () => translateText();
byId("key-field").onsubmit = () => false;
byId("copy").onclick = copyTranslation;
byId("correct").onclick = openCorrection;
byId("cancel-correction").onclick = closeCorrection;
byId("correction").onsubmit = confirmCorrection;
byId("file").onchange = (event) => {
  translateFiles(event.target.files);
  event.target.value = ""; // so that the same file can be chosen again
};
document.ondragover = document.ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  if (event.type === "drop") translateFiles(event.dataTransfer.files);
};

lookAtServer().then(async (isThere) => {
  if (!isThere) {
    showNoTranslation(AWAY);
    await serverIsBack();
  }
  translateText();
});
