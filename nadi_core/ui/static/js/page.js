// The address bar holds the page's state: its language, theme, tab, and whatever a tab puts there.
window.nadi = {
  query: () => Object.fromEntries(new URLSearchParams(location.search)),

  // Merge `changes` into the query string. An empty value removes its key.
  remember(changes, method = "replaceState") {
    const entries = Object.entries({ ...nadi.query(), ...changes });
    const query = new URLSearchParams(entries.filter(([, value]) => (value ?? "") !== ""));
    const search = query.size ? `?${query}`.replaceAll("%2C", ",") : "";
    history[method](null, "", location.pathname + search);
  },

  // What the box of the Classify tab holds. It is never put in the address or in storage.
  typed: "",

  go(changes) {
    nadi.remember(changes, "pushState");
    nadi.open();
  },

  // Tell the tab that the address names to show what the address says.
  open: () => window.dispatchEvent(new Event("nadi:open")),

  tab() {
    const names = [...document.querySelectorAll("[data-tab]")].map((link) => link.dataset.tab);
    return names.includes(nadi.query().tab) ? nadi.query().tab : names[0];
  },
};

document.documentElement.lang = /\/ar\/?$/.test(location.pathname) ? "ar" : "en";
document.documentElement.dir = document.documentElement.lang === "ar" ? "rtl" : "ltr";
window.addEventListener("popstate", nadi.open);

// A link to "?tab=..." opens that view without loading the page again. A tab's own link keeps
// the rest of the address, and any other replaces it.
document.addEventListener("click", (event) => {
  const link = event.target.closest?.('a[href^="?"]');
  if (!link) return;
  const { __theme, ...view } = nadi.query();
  const wanted = Object.fromEntries(new URLSearchParams(link.getAttribute("href")));
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const cleared = Object.fromEntries(Object.keys(view).map((key) => [key, null]));
  nadi.go(link.dataset.tab ? wanted : { ...cleared, ...wanted });
  window.scrollTo(0, 0);
});
// Gradio's <base> would send such a link, opened in a new window, to the English page.
document.querySelector("base")?.remove();
