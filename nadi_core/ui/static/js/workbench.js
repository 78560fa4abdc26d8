// The Errors and Map tabs. A control changes the address, and the server draws what it says.
// The events have Gradio's names; errors/tab.py says what each one does.
const root = element.querySelector(".workbench");
const find = (selector) => root.querySelector(selector);
const phone = matchMedia("(max-width: 560px)");
let figures = {};
// Events are numbered, since their answers can overtake each other.
let [asked, painted] = [0, 0];
let lastAction = {};

function send(event, more = {}) {
  const url = nadi.query();
  const box = find(`[data-open-row="${Number(url.row)}"] [data-edited]`);
  const edit = box && box.value !== box.textContent.replace(/\r\n?/g, "\n") ? { edited: box.value } : {};
  root.ariaBusy = "true";
  trigger(event, { url, typed: nadi.typed, narrow: phone.matches, serial: ++asked, ...edit, ...more });
}
const show = () => nadi.tab() === root.dataset.workbench && send("select");

// Typing and sliding replace the address, so that Back undoes a click and not a letter.
function go(changes, method = "pushState") {
  const staysOnPage = ["row", "word", "page"].some((key) => key in changes) && !("q" in changes);
  nadi.remember(staysOnPage ? changes : { page: "", ...changes }, method);
  lastAction = {};
  "tab" in changes ? nadi.open() : show();
}

// On a narrow screen the list is below the figures, where a change to it would go unseen.
function revealList() {
  const list = find(".tweet-list, .directions");
  const { top } = list?.getBoundingClientRect() ?? {};
  if (top < 0 || top > innerHeight - 160) list.scrollIntoView({ behavior: "smooth" });
}

// Update in place, so that focus, typing, open folds and drawn figures all survive.
function patch(node, wanted) {
  if (node.nodeName !== wanted.nodeName || node.id !== wanted.id) return node.replaceWith(wanted);
  if (node.nodeType !== Node.ELEMENT_NODE) return void (node.data !== wanted.data && (node.data = wanted.data));
  if (node.matches("[data-figure]")) return;
  const choice = wanted.querySelector("option[selected]")?.value;
  for (const name of new Set([...node.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    value === null ? node.removeAttribute(name) : node.setAttribute(name, value);
  }
  patchChildren(node, wanted);
  if (node.matches("select[data-key]")) node.value = choice ?? "";
  if (node.matches("input:is([data-key], [data-typed]):not(:focus)")) node.value = wanted.value;
}

function patchChildren(parent, wanted) {
  const [old, fresh] = [[...parent.childNodes], [...wanted.childNodes]];
  fresh.forEach((child, place) => (old[place] ? patch(old[place], child) : parent.append(child)));
  old.slice(fresh.length).forEach((child) => child.remove());
}

function paint() {
  if (!props.value) return;
  const page = JSON.parse(props.value);
  if (page.message) lastAction = page;
  nadi.remember(page.address);
  if (page.serial < painted) return show();
  painted = Number(page.serial);
  root.ariaBusy = String(painted < asked);
  const lastOpen = find("[data-open-row]")?.dataset.openRow;
  figures = page.figures;
  patchChildren(root, Object.assign(document.createElement("template"), { innerHTML: page.html }).content);
  for (const message of lastAction.message ? root.querySelectorAll(".message") : []) {
    Object.assign(message, { hidden: false, textContent: lastAction.message });
    message.classList.toggle("notice-warning", lastAction.failed);
  }
  for (const drawer of root.querySelectorAll("dialog:not([open])")) if (root.offsetWidth) drawer.showModal();
  if (lastOpen && !find("dialog")) find(`.tweet-row[data-row="${lastOpen}"]`)?.focus({ preventScroll: true });
  drawAll();
}

function drawAll() {
  for (const canvas of root.querySelectorAll("[data-figure]")) draw(canvas);
}

async function draw(canvas) {
  const figure = figures[canvas.dataset.figure];
  const look = [canvas.offsetWidth, document.body.className, figure].join();
  if (!canvas.offsetWidth || canvas.look === look) return;
  canvas.look = look;
  await nadi.draw(canvas, figure);
  if (canvas.listening || !canvas.on) return;
  canvas.listening = true;
  canvas.on("plotly_click", ({ points: [{ customdata }] }) => {
    if (typeof customdata === "number") return go({ row: customdata });
    if (!customdata) return;
    go(customdata);
    revealList();
  });
  if (canvas.closest("[data-lasso-on]")) listenToMap(canvas);
}

function listenToMap(canvas) {
  const point = (detail) => window.dispatchEvent(new CustomEvent("nadi:point", { detail }));
  canvas.on("plotly_hover", ({ points: [{ customdata: row }], event }) => {
    point({ row, x: event.clientX, y: event.clientY });
    trigger("expand", { url: { ...nadi.query(), row: String(row) } });
  });
  canvas.on("plotly_unhover", () => point(null));
  canvas.on("plotly_click", () => point(null));
  canvas.on("plotly_selected", (selection) => {
    if (!selection?.lassoPoints) return;
    // The outline, not its tweets, goes in the address: forty corners hold any number of them.
    const { x, y } = selection.lassoPoints;
    const kept = [...x.keys()].filter((corner) => corner % Math.ceil(x.length / 40) === 0);
    const lasso = kept.flatMap((corner) => [x[corner], y[corner]].map((at) => +at.toFixed(2)));
    canvas.look = null;
    go({ lasso: lasso.join(), lasso_on: canvas.closest("[data-lasso-on]").dataset.lassoOn });
  });
}

const judge = (verdict) => send("submit", { verdict, note: find("[data-note]").value });

root.addEventListener("click", ({ target }) => {
  if (target.matches("dialog")) return go({ [target.dataset.closes]: "" });
  const tick = target.closest(".xtick, .ytick");
  if (tick) {
    const lines = tick.closest("[data-figure]").layout.meta?.[tick.classList[0]];
    if (!lines) return;
    go(lines[tick.__data__.x]);
    return revealList();
  }
  const button = target.closest("button") ?? target.closest("tr")?.querySelector(".row-button");
  const { go: changes, export: list, format, image, verdict, undo } = button?.dataset ?? {};
  if (changes) go(JSON.parse(changes));
  if (changes && button.matches("[data-tag], .pager *, .ranked *, .labels *")) revealList();
  if (list) trigger("download", { url: nadi.query(), export: list, format, dialect: find("[data-sends]")?.value });
  if (image) Plotly.downloadImage(find(`[data-figure="${image}"]`), { filename: image, scale: 2 });
  if (verdict) judge(button.ariaPressed === "true" ? "" : verdict);
  if (undo !== undefined) {
    find("[data-edited]").value = find("[data-edited]").textContent;
    show();
  }
});

root.addEventListener("input", ({ target }) => {
  const { key, pattern = "{}", clears = "" } = target.dataset;
  if (target.matches("[data-typed]")) nadi.typed = target.value;
  if (target.matches("[data-typed], [data-edited]")) show();
  if (!key) return;
  const cleared = Object.fromEntries(clears.split(" ").map((name) => [name, ""]));
  const value = pattern.replace("{}", () => target.value);
  go({ ...cleared, [key]: value }, target.matches("select") ? "pushState" : "replaceState");
});

root.addEventListener("change", async ({ target }) => {
  const given = find('[data-verdict][aria-pressed="true"]');
  if (target.matches("[data-note]") && given) judge(given.dataset.verdict);
  const [file] = target.files ?? [];
  if (!file) return;
  lastAction = {};
  const { limit, tooLarge, uploading, failed } = target.closest(".dropzone").dataset;
  const status = target.closest(".dropzone").querySelector(".dropzone-status");
  const { upload: kind } = target.closest("[data-upload]").dataset;
  status.textContent = file.size > Number(limit) ? tooLarge : uploading;
  try {
    if (file.size <= Number(limit)) send("upload", { kind, file: (await upload(file)).path });
  } catch {
    status.textContent = failed;
  }
  target.value = "";
});

root.addEventListener("submit", (event) => {
  event.preventDefault();
  send("apply", { folder: event.target.elements.folder.value });
});

// Escape closes a drawer through the address, as its button does. The event does not bubble.
root.addEventListener("cancel", (event) => {
  if (event.target.matches("dialog")) go({ [event.target.dataset.closes]: "" });
}, true);

window.addEventListener("nadi:open", () => {
  if (nadi.tab() !== root.dataset.workbench) find("dialog")?.close();
  show();
});
watch("value", paint);
phone.addEventListener("change", show);
new ResizeObserver(drawAll).observe(root);
new MutationObserver(drawAll).observe(document.body, { attributeFilter: ["class"] });
show();
