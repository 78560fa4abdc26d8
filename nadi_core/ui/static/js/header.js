const show = () => {
  for (const link of element.querySelectorAll("[data-tab]")) {
    link.ariaCurrent = link.dataset.tab === nadi.tab() ? "page" : null;
  }
  element.querySelector("[aria-current]").scrollIntoView({ block: "nearest", inline: "center" });
  trigger("select");
};
window.addEventListener("nadi:open", show);

element.querySelector("#theme").addEventListener("click", () => {
  nadi.remember({ __theme: document.body.classList.toggle("dark") ? "dark" : "light" });
});
element.querySelector("#language").addEventListener("click", (event) => {
  event.currentTarget.search = location.search;
});
