// What the Errors and Map tabs add to tab.js: paging, filters, notes, and pointing at figures.
nadi.scripts.workbench = (tab) => {
  const find = (selector) => tab.root.querySelector(selector);

  // A change of the selection goes back to its first page, and names the set that was on view.
  tab.amend = (changes) => {
    const staysOnPage = ["tweet", "word", "case", "page"].some((key) => key in changes) && !("q" in changes);
    return { ...JSON.parse(find("[data-pin]")?.dataset.pin ?? "{}"), ...(!staysOnPage && { page: "" }), ...changes };
  };

  // On a narrow screen the list is below the figures, where a change to it would go unseen.
  tab.root.addEventListener("went", ({ detail: source }) => {
    const list = find(".tweet-list, .directions");
    if (!list || !source.matches(".plot, .row-button, .count-button, .stat-button, .pager *")) return;
    const { top } = list.getBoundingClientRect();
    if (top < 0 || top > innerHeight - 160) list.scrollIntoView({ behavior: "smooth" });
  });

  tab.root.addEventListener("click", ({ target }) => {
    const tick = target.closest(".xtick, .ytick");
    const canvas = tick?.closest("[data-figure]");
    const firstDot = canvas?.layout.meta?.first_dot?.[tick.classList[0]];
    if (firstDot !== undefined) tab.go(canvas.data[1].customdata[firstDot + tick.__data__.x], { source: canvas });
    if (!target.closest("button")) target.closest("tr")?.querySelector(".row-button")?.click();
  });

  // tab.js leaves a focused field alone, but after Back the address no longer has the field's value.
  tab.root.addEventListener("painted", () => {
    const field = find("input[data-key]:focus");
    if (field && field.value !== field.defaultValue) field.value = field.defaultValue;
  });

  // Neither handle of the confidence range can pass the other. This runs before tab.js reads it.
  function keepHandlesApart({ target }) {
    if (!target.dataset.end) return;
    const [low, high] = ["low", "high"].map((end) => find(`[data-end="${end}"]`));
    if (target === low) low.value = Math.min(low.value, high.value);
    else high.value = Math.max(high.value, low.value);
    [low.dataset.pattern, high.dataset.pattern] = [`{},${high.value}`, `${low.value},{}`];
  }
  tab.root.addEventListener("input", keepHandlesApart, true);

  tab.root.addEventListener("submit", ({ target }) => {
    if (target.matches(".label-choice")) tab.go({ labels: new FormData(target).getAll("label").join() });
  });

  // A note stays in the window's session storage until the server has it, so that it outlives a
  // reload or a lost connection. The server is sent only notes that were typed in this window.
  const [STORED, PAUSE_MS] = [`nadi-notes-${tab.root.dataset.name}`, 300];
  const unsaved = new Map(withStorage((storage) => JSON.parse(storage.getItem(STORED))) ?? []);
  const noteKey = ({ tweet, predicted }) => `${tweet} ${predicted}`;
  const noteFields = (field) => ({ ...Object.fromEntries(new FormData(field.closest("form"))), note: field.value });
  let [noteTimer, savingNotes, lastSaved] = [null, false, null];

  // A page in a frame may be denied storage.
  function withStorage(use) {
    try {
      return use(sessionStorage);
    } catch {
      return null;
    }
  }

  function showNote() {
    withStorage((storage) => (unsaved.size ? storage.setItem(STORED, JSON.stringify([...unsaved])) : storage.removeItem(STORED)));
    const [field, state] = [find("[name=note]"), find(".note-state")];
    if (!field) return;
    const key = noteKey(noteFields(field));
    const note = unsaved.get(key)?.note ?? (key === lastSaved && field.matches(":focus") ? field.value : field.defaultValue);
    if (field.value !== note) field.value = note;
    state.textContent = unsaved.has(key) ? state.dataset.unsaved : key === lastSaved ? state.dataset.saved : "";
  }

  async function saveNotes() {
    clearTimeout(noteTimer);
    if (savingNotes || !unsaved.size) return;
    savingNotes = true;
    for (const [key, fields] of [...unsaved]) {
      // True once it is stored, false if its tweet has gone, and neither if the server is away.
      const stored = await tab.ask("save_note", fields).catch(() => null);
      if (typeof stored !== "boolean" || unsaved.get(key) !== fields) continue;
      unsaved.delete(key);
      lastSaved = stored ? key : null;
      const field = find("[name=note]");
      if (stored && field && noteKey(noteFields(field)) === key) field.defaultValue = fields.note;
      tab.show({ quietly: true });
    }
    savingNotes = false;
    showNote();
    if (unsaved.size) noteTimer = setTimeout(saveNotes, 3 * PAUSE_MS);
  }

  tab.root.addEventListener("input", ({ target }) => {
    if (target.name !== "note") return;
    const fields = noteFields(target);
    unsaved.set(noteKey(fields), fields);
    showNote();
    clearTimeout(noteTimer);
    noteTimer = setTimeout(saveNotes, PAUSE_MS);
  });
  tab.root.addEventListener("focusout", saveNotes);
  tab.root.addEventListener("painted", showNote);
  window.addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());
  saveNotes();

  // A map holds no text: a tweet is fetched when the pointer rests on its point.
  const tip = Object.assign(document.createElement("div"), { className: "map-tip", hidden: true });
  tab.root.after(tip);
  let resting;
  const peek = (row) => tab.ask("peek", { corpus: find(".workbench").dataset.corpus, row });

  function pointAt(row, { clientX: x, clientY: y } = {}) {
    clearTimeout(resting);
    [resting, tip.hidden] = [null, true];
    if (row === undefined) return;
    const mine = (resting = setTimeout(async () => {
      const answer = await peek(row);
      if (!answer || resting !== mine) return;
      Object.assign(tip, { innerHTML: answer.html, hidden: false });
      const [width, height] = [tip.offsetWidth, tip.offsetHeight];
      tip.style.left = `${Math.max(8, Math.min(x - width / 2, innerWidth - width - 8))}px`;
      tip.style.top = `${y > height + 24 ? y - height - 16 : y + 20}px`;
    }, 40));
  }

  tab.root.addEventListener("figure", ({ detail: canvas }) => {
    if (!canvas.closest("[data-lasso-on]")) return;
    canvas.on("plotly_hover", ({ points: [{ customdata }], event }) => pointAt(customdata, event));
    canvas.on("plotly_unhover", () => pointAt());
    canvas.on("plotly_click", async ({ points: [{ customdata }] }) => {
      pointAt();
      const answer = await peek(customdata);
      if (answer) tab.go({ tweet: answer.tweet });
    });
    canvas.on("plotly_selected", (selection) => {
      if (!selection?.lassoPoints) return;
      // The outline, not its tweets, goes in the address: forty corners hold any number of them.
      const { x, y } = selection.lassoPoints;
      const kept = [...x.keys()].filter((corner) => corner % Math.ceil(x.length / 40) === 0);
      const lasso = kept.flatMap((corner) => [x[corner], y[corner]].map((at) => +at.toFixed(2)));
      canvas.look = null;
      tab.go({ lasso: lasso.join(), lasso_on: canvas.closest("[data-lasso-on]").dataset.lassoOn });
    });
  });
};
