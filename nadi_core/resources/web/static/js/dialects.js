// What the Dialects tab adds to tab.js: labelling the sample with the keyboard.
nadi.scripts.dialects = (tab) => {
  const find = (selector) => tab.root.querySelector(selector);

  document.addEventListener("keydown", (event) => {
    const panel = find("#dialects-labelling");
    const typing = event.target.matches("input, select, textarea");
    if (!panel?.offsetParent || typing || event.ctrlKey || event.metaKey || event.altKey) return;
    // `code` is the key's place, so the digits work on an Arabic or a French keyboard too.
    const key = event.code.replace(/^(Digit|Numpad)(?=\d)/, "");
    const control = panel.querySelector(`[data-shortcut="${CSS.escape(key)}"]`);
    if (!control) return;
    event.preventDefault();
    if (control.matches("input")) return control.focus();
    // Until the next text is on view, a second key would label the same text again.
    if (!event.repeat && tab.root.ariaBusy !== "true") control.click();
  });

  // The sample's card moves above the figures as it opens, which may be out of view.
  let wasOpen = false;
  new MutationObserver(() => {
    const open = Boolean(find("#dialects-labelling"));
    if (open && !wasOpen) find("#dialects-sample").scrollIntoView({ block: "nearest" });
    wasOpen = open;
  }).observe(tab.root, { childList: true, subtree: true });

  // A label that was typed is for one text only.
  tab.root.addEventListener("submit", ({ target }) => setTimeout(() => target.reset()));
};
