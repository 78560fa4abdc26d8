const zone = element.querySelector(".dropzone");
const input = zone.querySelector("input");
const status = zone.querySelector(".dropzone-status");

async function send(file) {
  if (!file) return;
  const say = (text, failed) => {
    status.textContent = text;
    status.classList.toggle("failed", failed);
  };
  if (file.size > Number(zone.dataset.limit)) return say(zone.dataset.tooLarge, true);
  say(zone.dataset.uploading, false);
  try {
    trigger("upload", { file: (await upload(file)).path });
    say(file.name, false);
  } catch {
    say(zone.dataset.failed, true);
  }
  input.value = "";
}

input.addEventListener("change", () => send(input.files[0]));
zone.addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("over");
});
zone.addEventListener("dragleave", () => zone.classList.remove("over"));
zone.addEventListener("drop", (event) => {
  event.preventDefault();
  zone.classList.remove("over");
  send(event.dataTransfer.files[0]);
});
