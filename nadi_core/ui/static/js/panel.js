const send = (source, more) => trigger("click", { ...source.dataset, ...more });
const isField = (source) => source.matches("input, select, textarea");

element.addEventListener("click", (event) => {
  const source = event.target.closest("[data-action]");
  if (source && !isField(source)) send(source);
});
element.addEventListener("change", ({ target }) => {
  if (!target.dataset.action) return;
  send(target, { value: target.type === "checkbox" ? target.checked : target.value });
});
// What is not a button answers the keyboard too, if it has a tabindex.
element.addEventListener("keydown", (event) => {
  const plain = event.target.matches("[data-action]:not(button, a, input, select, textarea)");
  if (!plain || !["Enter", " "].includes(event.key)) return;
  event.preventDefault();
  send(event.target);
});
