// Ask after background work only while there is some, and reopen the tab when a piece is done.
const waiting = () => [...document.querySelectorAll("[data-pending]")].some((at) => at.offsetParent);
const running = () => element.querySelector(".job");
let finished = null;

setInterval(() => (waiting() || running()) && trigger("tick"), 700);
watch("value", () => {
  const count = element.querySelector("[data-finished]").dataset.finished;
  if (waiting() && (count !== finished || !running())) nadi.open();
  finished = count;
});
