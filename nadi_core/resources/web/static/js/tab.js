// The browser's half of a tab (ui/tab.py is the server's). Its markup says what a control does:
//   data-go='{"key": "value"}'   a click merges this into the address, where "" removes a key
//   data-toggle="key" value="A"  a click adds A to a list in the address, or takes it out
//   data-key="key"               a field bound to the address, with data-clears and data-pattern
//   data-typed="name"            a field sent as `typed`, which outlasts a reload; data-quiet: no redraw
//   data-type='{"name": "text"}' a click fills such a field, or with null resets it
//   data-undo                    a hidden button, shown while such a click can be undone
//   data-action="name"           calls that action with its own data-* and its form's fields
//   data-figure, data-image      a Plotly figure, and a button that saves it (data-format)
//   <dialog data-closes="key">   is shown as a modal, and closes by removing that key
//   data-message, data-follows   shows what an action said; is dimmed while it is out of date
// A tab's own script, in `nadi.scripts`, is given `api`. Its root gets "painted", "figure" and "went".
nadi.mount = (element, server, upload, script) => {
  const root = element.querySelector(".tab-root");
  const all = (selector) => root.querySelectorAll(selector);
  const emit = (name, detail) => root.dispatchEvent(new CustomEvent(name, { detail }));
  const isOpen = () => nadi.tab() === root.dataset.name;
  const phone = matchMedia("(max-width: 560px)");
  const [POLL_MS, RETRY_MS, PATIENCE_MS, STILL_OPEN_MS] = [400, 2000, 20_000, 60_000];

  // One call at a time: actions in their order, and then the view if it is out of date.
  const actions = [];
  let [wanted, calling, timer] = [null, false, null];
  let [figures, said, opener, lastTyped] = [{}, {}, null, null];
  // What the visitor had typed before choosing an example, and whether an example is on view.
  let [ownTyped, showsExample] = [null, false];

  const place = () => location.pathname + location.search;
  const call = (name, fields, more) =>
    server[name]({
      secret: nadi.secret,
      has_files: nadi.hasFiles,
      restore: nadi.restoring,
      language: nadi.language,
      address: nadi.query(),
      typed: Object.fromEntries(
        // A character can take two of JavaScript's units.
        Object.entries(nadi.typed).map(([key, text]) => [key, text.slice(0, 2 * nadi.longestText + 2)]),
      ),
      narrow: phone.matches,
      fields,
      ...more,
    });

  // `quietly` is for a call that no click or key has caused, and so dims nothing.
  function show({ quietly = false } = {}) {
    if (!isOpen()) return;
    if (!quietly) root.ariaBusy = "true";
    wanted = { idle: quietly && (wanted?.idle ?? true) };
    pump();
  }

  const act = (name, fields = {}) =>
    new Promise((resolve) => {
      root.ariaBusy = "true";
      actions.push({ name, fields, address: nadi.query(), from: place(), resolve });
      pump();
    });

  async function pump() {
    if (calling) return;
    calling = true;
    try {
      while (actions.length || wanted) await (actions.length ? doAction(actions.shift()) : doView());
    } finally {
      calling = false;
    }
  }

  async function doView() {
    const [from, more] = [place(), wanted];
    wanted = null;
    take(await Promise.race([call("show", {}, more), new Promise((end) => setTimeout(end, PATIENCE_MS))]), from);
  }

  async function doAction({ name, fields, address, from, resolve }) {
    const reply = await call(name, fields, { address });
    say(reply ?? { message: nadi.words("notDone"), failed: true });
    if (reply?.download) save(reply.download);
    take(reply, from);
    resolve(Boolean(reply) && !reply.failed);
  }

  async function save(link) {
    const fault = await nadi.download(link).then((saved) => !saved && "downloadGone", () => "notDone");
    if (fault) say({ message: nadi.words(fault), failed: true });
  }

  function take(reply, from) {
    const here = place();
    const later = (delay) => (timer = setTimeout(show, delay, { quietly: true }));
    clearTimeout(timer);
    if (!reply) {
      nadi.unheard();
      return later(RETRY_MS);
    }
    nadi.heard(reply);
    later(reply.waiting ? POLL_MS : STILL_OPEN_MS);
    // Where an action or a refused file leads counts even if the address has changed since.
    if (isOpen()) nadi.remember(reply.moves);
    if (from !== here) return show();
    if (actions.length) return;
    nadi.remember(reply.address);
    root.ariaBusy = String(Boolean(wanted) && !wanted.idle && root.ariaBusy === "true");
    paint(reply);
  }

  function say({ message = "", failed = false }) {
    said = { message, failed };
    const own = all(".view [data-message]");
    for (const box of all("[data-message]")) {
      box.hidden = !message || (own.length > 0 && !box.closest(".view"));
      box.textContent = message;
      box.classList.toggle("notice-warning", failed);
    }
  }

  function paint(reply) {
    document.title = reply.title;
    nadi.layOut((root.lang = nadi.language));
    figures = reply.figures;
    const hadDialog = all("dialog[open]").length;
    const refusal = () => root.querySelector(".replacement .notice-warning");
    const hadRefusal = refusal();
    patchChildren(root, Object.assign(document.createElement("template"), { innerHTML: reply.html }).content);
    if (!hadRefusal) refusal()?.scrollIntoView({ block: "nearest" });
    fillTyped();
    say(said);
    nadi.relink();
    for (const dialog of all("dialog:not([open])")) openDialog(dialog);
    if (hadDialog && !all("dialog").length && opener?.isConnected) {
      opener.focus({ preventScroll: true });
      opener.scrollIntoView({ block: "nearest" });
    }
    emit("painted");
    drawAll();
  }

  // Update in place, so that focus, typing, open folds and drawn figures all survive.
  function patch(node, fresh) {
    const named = (one) => [one.nodeName, one.id, one.dataset?.typed, one.dataset?.figure].join();
    if (named(node) !== named(fresh)) return node.replaceWith(fresh);
    if (node.nodeType !== Node.ELEMENT_NODE) return void (node.data !== fresh.data && (node.data = fresh.data));
    if (node.matches("[data-figure], [data-uploading]")) return;
    const [value, checked] = [fresh.value, fresh.checked];
    for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const text = fresh.getAttribute(name);
      if (name === "open" || text === node.getAttribute(name)) continue;
      text === null ? node.removeAttribute(name) : node.setAttribute(name, text);
    }
    patchChildren(node, fresh);
    if (!node.matches(":is(select, input):is([data-key], [data-action])")) return;
    if (node.type === "checkbox") node.checked = checked;
    else if (node.value !== value && !node.matches("input:focus")) node.value = value;
  }

  function patchChildren(parent, fresh) {
    const [old, young] = [[...parent.childNodes], [...fresh.childNodes]];
    young.forEach((child, at) => (old[at] ? patch(old[at], child) : parent.append(child)));
    old.slice(young.length).forEach((child) => child.remove());
  }

  const valueOf = (field) => (field.type !== "checkbox" ? field.value : field.checked ? "1" : "");

  function fillTyped() {
    for (const field of all("[data-typed]")) {
      const first = field.type === "checkbox" ? (field.defaultChecked ? "1" : "") : field.defaultValue;
      const text = nadi.typed[field.dataset.typed] ?? first ?? field.value;
      if (valueOf(field) !== text) field[field.type === "checkbox" ? "checked" : "value"] = text;
    }
    for (const button of all("[data-undo]")) button.hidden = !ownTyped;
  }

  function typeFor(texts) {
    const boxes = [...all("textarea[data-typed]")].map((box) => box.dataset.typed).filter((name) => name in texts);
    if (!showsExample && boxes.some((name) => nadi.typed[name])) {
      ownTyped = Object.fromEntries(Object.keys(texts).map((name) => [name, nadi.typed[name] ?? null]));
    }
    showsExample ||= boxes.length > 0;
    setTyped(texts);
  }

  function undoTyping() {
    const texts = ownTyped;
    [ownTyped, showsExample] = [null, false];
    setTyped(texts);
  }

  function setTyped(texts) {
    for (const [name, text] of Object.entries(texts)) {
      text === null ? delete nadi.typed[name] : (nadi.typed[name] = text);
    }
    fillTyped();
    show();
  }

  function openDialog(dialog) {
    // A Space's frame is as tall as the whole page, so its top may be far out of sight.
    const top = opener?.isConnected ? opener.getBoundingClientRect().top - screen.availHeight / 3 : 0;
    root.style.setProperty("--dialog-height", `${Math.min(innerHeight, screen.availHeight * 0.75)}px`);
    root.style.setProperty("--dialog-top", `clamp(0px, ${top}px, ${innerHeight}px - var(--dialog-height))`);
    dialog.showModal();
  }

  function drawAll() {
    for (const canvas of all("[data-figure]")) draw(canvas);
  }

  async function draw(canvas) {
    const figure = figures[canvas.dataset.figure];
    const look = [canvas.offsetWidth, document.body.className, figure].join();
    if (!figure || !canvas.offsetWidth || canvas.look === look) return;
    canvas.look = look;
    await nadi.draw(canvas, figure);
    if (canvas.listening || !canvas.on) return;
    canvas.listening = true;
    canvas.on("plotly_click", ({ points: [{ customdata }] }) => {
      if (customdata?.constructor === Object) go(customdata, { source: canvas });
    });
    emit("figure", canvas);
  }

  function go(changes, { replace = false, source = null } = {}) {
    lastTyped = null;
    nadi.remember(api.amend(changes), replace ? "replaceState" : "pushState");
    say({});
    "tab" in changes ? nadi.open() : show();
    if (source) emit("went", source);
  }

  function actFrom(control, more = {}) {
    const form = control.closest("form");
    return act(control.dataset.action, { ...(form && Object.fromEntries(new FormData(form))), ...control.dataset, ...more });
  }

  // A zone whose input is `multiple` adds each file to those it has. Any other replaces its file.
  async function sendFiles(zone, files) {
    const { slot, then, afterwards } = zone.dataset;
    const [input, status] = [zone.querySelector("input"), zone.querySelector(".dropzone-status")];
    const several = input.multiple;
    const faults = [];
    let taken = 0;
    zone.toggleAttribute("data-uploading", true);
    status.textContent = nadi.words("uploading");
    for (const file of several ? files : files.slice(0, 1)) {
      const tooLarge = file.size > Number(nadi.words("uploadBytes"));
      const sent = tooLarge ? null : await upload(file).catch(() => null);
      if (!sent) faults.push(`${file.name}: ${nadi.words(tooLarge ? "tooLarge" : "uploadFailed")}`);
      else if (await act(several ? "add_file" : "receive_file", { slot, file: sent.path })) taken += 1;
      else faults.push(`${file.name}: ${said.message}`);
    }
    zone.toggleAttribute("data-uploading", false);
    status.textContent = input.value = "";
    if (taken && then !== "{}" && isOpen()) nadi.remember(api.amend(JSON.parse(then)), "pushState");
    if (taken) afterwards ? await act(afterwards, { slot }) : show();
    if (faults.length) say({ message: faults.join(" "), failed: true });
  }

  root.addEventListener("click", (event) => {
    const { target } = event;
    const file = target.closest('a[href^="gradio_api/file="]');
    if (file) {
      event.preventDefault();
      return save(file.getAttribute("href"));
    }
    if (target.closest("[data-undo]")) return undoTyping();
    if (!target.closest("dialog")) opener = target.closest("button, a, [tabindex]") ?? target.closest("[data-figure]") ?? target;
    if (target.matches("dialog")) return go({ [target.dataset.closes]: "" });
    const control = target.closest("[data-go], [data-toggle], [data-type], [data-image], [data-action]");
    if (!control || control.matches("form, input, select, textarea")) return;
    const { go: changes, toggle, type, image, format = "png", action } = control.dataset;
    if (action) actFrom(control);
    if (changes) go(JSON.parse(changes), { source: control });
    if (toggle) {
      const listed = new Set(nadi.query()[toggle]?.split(","));
      control.ariaPressed = String(!listed.delete(control.value) && Boolean(listed.add(control.value)));
      go({ [toggle]: [...listed].join() }, { source: control });
    }
    if (type) typeFor(JSON.parse(type));
    if (image) nadi.saveFigure(root.querySelector(`[data-figure="${image}"]`), format);
  });

  root.addEventListener("keydown", (event) => {
    if (!ownTyped || !showsExample || event.code !== "KeyZ" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    undoTyping();
  });

  root.addEventListener("input", ({ target }) => {
    const { typed, quiet, key, pattern = "{}", clears = "" } = target.dataset;
    if (typed) [nadi.typed[typed], showsExample] = [valueOf(target), false];
    if (typed && quiet === undefined) show();
    if (!key) return;
    const cleared = Object.fromEntries(clears.split(" ").filter(Boolean).map((name) => [name, ""]));
    // A run of letters or a slide is one step for Back.
    const replace = lastTyped === target && !target.matches("select, [type=checkbox]");
    go({ ...cleared, [key]: pattern.replace("{}", () => valueOf(target)) }, { replace });
    lastTyped = target;
  });

  root.addEventListener("change", ({ target }) => {
    if (target.type === "file") sendFiles(target.closest(".dropzone"), [...target.files]);
    else if (target.dataset.action) actFrom(target, { value: valueOf(target) });
  });

  root.addEventListener("submit", (event) => {
    event.preventDefault();
    if (event.target.dataset.action) actFrom(event.target);
  });

  for (const name of ["dragover", "dragleave", "drop"]) {
    root.addEventListener(name, (event) => {
      const zone = event.target.closest?.(".dropzone");
      if (!zone) return;
      event.preventDefault();
      zone.classList.toggle("over", name === "dragover");
      if (name === "drop") sendFiles(zone, [...event.dataTransfer.files]);
    });
  }

  // Escape closes a dialog through the address, as its button does. The event does not bubble.
  root.addEventListener("cancel", ({ target }) => target.matches("dialog") && go({ [target.dataset.closes]: "" }), true);

  window.addEventListener("nadi:open", () => {
    if (!isOpen()) all("dialog[open]").forEach((dialog) => dialog.close());
    else if (root.lang) nadi.layOut(root.lang);
    lastTyped = null;
    say({});
    show();
  });
  window.addEventListener("online", () => show({ quietly: true }));
  document.addEventListener("visibilitychange", () => document.hidden || show({ quietly: true }));
  phone.addEventListener("change", () => show());
  new ResizeObserver(drawAll).observe(root);
  new MutationObserver(drawAll).observe(document.body, { attributeFilter: ["class"] });

  async function ask(name, fields = {}) {
    const reply = await call(name, fields);
    if (reply?.lost) nadi.flag("lost", true);
    return reply?.value;
  }

  const api = { root, go, act, ask, show, amend: (changes) => changes };
  nadi.scripts[script]?.(api);
  show();
};
