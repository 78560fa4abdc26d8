window.addEventListener("nadi:open", () => {
  if (nadi.tab() === props.value) trigger("expand", { url: nadi.query() });
});
