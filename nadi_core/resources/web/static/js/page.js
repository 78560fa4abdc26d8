// What the tabs share. The address holds the language, the theme, the tab and its view.
{
  const html = document.documentElement;
  const asObject = (search) => Object.fromEntries(new URLSearchParams(search));
  const asSearch = (query) => {
    const filled = new URLSearchParams(Object.entries(query).filter(([, value]) => (value ?? "") !== ""));
    return filled.size ? `?${filled}`.replaceAll("%2C", ",") : "";
  };
  const folder = location.pathname.replace(/ar$/, "");
  const pathFor = (language) => folder + (language === "ar" ? "ar" : "");
  // The language and the theme are settings: Back does not undo them.
  let theme = asObject(location.search).__theme;
  // The language of the tab on view. It lags behind `nadi.language` until the server has answered.
  let shownLanguage = location.pathname === folder ? "en" : "ar";
  const direction = (language) => (language === "ar" ? "rtl" : "ltr");
  html.classList.toggle("framed", window.parent !== window);

  // The page's state is on the server. To find it after a reload, this window keeps a random name
  // for it, and whether there is anything to find. No text goes to the browser's storage.
  const STORED = `nadi ${folder}`;
  const MOST_BYTES_ON_LEAVING = 60_000;
  let stored = { secret: crypto.getRandomValues(new Uint32Array(4)).join("-"), hasWork: false };
  try {
    stored = JSON.parse(sessionStorage.getItem(STORED)) ?? stored;
  } catch {
    // A frame may be denied storage, and then a reload starts afresh.
  }

  // A link that is opened afresh shows what it names, and not what was typed here before.
  const cameBack = performance.getEntriesByType("navigation")[0]?.type !== "navigate";

  function store() {
    const hasWork = nadi.hasFiles || Object.values(nadi.typed).some(Boolean);
    try {
      sessionStorage.setItem(STORED, JSON.stringify({ secret: nadi.secret, hasWork }));
    } catch {
      // As above.
    }
  }

  Object.assign(nadi, {
    secret: stored.secret,
    language: shownLanguage,
    typed: {},
    // Whether the server is yet to say what was typed before a reload.
    restoring: cameBack,
    hasFiles: cameBack && stored.hasWork,

    // Take note of what a reply says about the page as a whole.
    heard(reply) {
      if (reply.lost) nadi.flag("lost", true);
      if (nadi.restoring) nadi.typed = { ...reply.restored, ...nadi.typed };
      Object.assign(nadi, { restoring: false, hasFiles: reply.has_files });
      for (const name of ["offline", "locked"]) nadi.flag(name, false);
      store();
    },

    // Say why a call had no reply. A server that has come to hold private text asks for its key.
    async unheard() {
      const locked = await fetch(folder, { method: "HEAD" }).then(({ status }) => status === 401, () => false);
      nadi.flag("locked", locked);
      nadi.flag("offline", !locked);
    },

    // Save a file of this page's. The server gives it only for the secret, which a link cannot send.
    async download(link) {
      const response = await fetch(link, { headers: { "X-Nadi-Secret": nadi.secret } });
      if (!response.ok) return false;
      const href = URL.createObjectURL(await response.blob());
      const download = decodeURIComponent(link.split("/").pop());
      Object.assign(document.createElement("a"), { href, download }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      return true;
    },

    query: () => asObject(location.search),
    tab: () => (nadi.tabs.includes(nadi.query().tab) ? nadi.query().tab : nadi.tabs[0]),

    // Merge `changes` into the query string. An empty value removes its key.
    remember(changes, method = "replaceState") {
      const search = asSearch({ ...nadi.query(), ...changes, __theme: theme });
      if (pathFor(nadi.language) + search !== location.pathname + location.search) {
        history[method](null, "", pathFor(nadi.language) + search);
        // A Space shows this in the address of the page around the app.
        if (window.parent !== window && location.hostname.endsWith(".hf.space")) {
          window.parent.postMessage({ queryString: search }, "https://huggingface.co");
        }
      }
      nadi.relink();
    },

    // Links carry the theme, and the masthead's the view too, so that a copied one is whole.
    relink() {
      for (const link of document.querySelectorAll('a[href^="?"]')) {
        const { tab } = link.dataset;
        const query = tab ? { ...nadi.query(), tab } : asObject(link.getAttribute("href"));
        link.setAttribute("href", asSearch({ ...query, __theme: theme }));
        if (tab) link.ariaCurrent = tab === nadi.tab() ? "page" : null;
      }
      const other = pathFor(nadi.language === "ar" ? "en" : "ar");
      document.querySelector("#language")?.setAttribute("href", other + location.search);
    },

    // Have the tab that the address names show what the address says.
    open() {
      html.dataset.open = nadi.tab();
      window.dispatchEvent(new Event("nadi:open"));
      nadi.remember({});
    },

    // Lay the page out for the language that the open tab is written in.
    layOut(language) {
      shownLanguage = language;
      if (html.lang !== language) html.lang = language;
      html.dir = direction(language);
    },

    // Fill `holder` with the version for the page's language, now and whenever that changes.
    translated(holder, versions) {
      const fill = () => {
        const lang = nadi.language;
        if (holder.lang !== lang) Object.assign(holder, { lang, dir: direction(lang), innerHTML: versions[lang] });
      };
      window.addEventListener("nadi:open", fill);
      fill();
      nadi.relink();
    },

    // Raise or lower one of the masthead's notices, "offline", "locked" or "lost".
    flag: (name, raised) => html.toggleAttribute(`data-${name}`, raised),
    words: (key) => document.querySelector("[data-words]").dataset[key],
  });

  async function copyLink(button) {
    const link = new URL(button.dataset.copyLink || location.href, location.href).href;
    try {
      await navigator.clipboard.writeText(link);
      button.dataset.copied = nadi.words("copiedLink");
      setTimeout(() => delete button.dataset.copied, 2000);
    } catch {
      // A frame may be denied the clipboard, and a page without TLS has none.
      prompt(nadi.words("linkPrompt"), link);
    }
  }

  document.addEventListener("click", (event) => {
    const control = event.target.closest?.('a[href^="?"], #language, #theme, [data-copy-link], [data-lowers]');
    if (!control || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (control.matches("[data-copy-link]")) return copyLink(control);
    if (control.dataset.lowers) return nadi.flag(control.dataset.lowers, false);
    if (control.id === "theme") {
      theme = document.body.classList.toggle("dark") ? "dark" : "light";
      return nadi.remember({});
    }
    if (control.id === "language") {
      // The page is not loaded again, so what was typed and uploaded stays.
      nadi.language = control.lang;
      nadi.open();
      return document.querySelector("#language").focus();
    }
    const cleared = Object.fromEntries(Object.keys(nadi.query()).map((key) => [key, ""]));
    nadi.remember({ ...cleared, ...asObject(control.getAttribute("href")) }, "pushState");
    nadi.open();
    window.scrollTo(0, 0);
  });
  window.addEventListener("popstate", nadi.open);
  window.addEventListener("pagehide", ({ persisted }) => {
    const headers = { "X-Nadi-Secret": nadi.secret };
    // The last keystrokes may not have been sent yet. A browser sends only so much as it leaves.
    const typed = new Blob([JSON.stringify(nadi.typed)]);
    const body = typed.size < MOST_BYTES_ON_LEAVING ? typed : "{}";
    if (!persisted) fetch(`${folder}nadi-leave`, { method: "POST", headers, body, keepalive: true }).catch(() => {});
  });
  // Gradio's <base> would send a link to "?tab=...", opened in a new window, to the English page.
  document.querySelector("base")?.remove();
  // Gradio sets <html lang> to the browser's language once it has loaded.
  new MutationObserver(() => nadi.layOut(shownLanguage)).observe(html, { attributeFilter: ["lang"] });
  nadi.layOut(shownLanguage);
  nadi.open();
}
