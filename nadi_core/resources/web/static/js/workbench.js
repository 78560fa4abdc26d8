// What the Errors and Map tabs add to tab.js: paging, notes, and pointing at figures.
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
    if (!list || !source.matches(".plot, .row-button, .stat-button, .pager *")) return;
    const { top } = list.getBoundingClientRect();
    if (top < 0 || top > innerHeight - 160) list.scrollIntoView({ behavior: "smooth" });
  });

  tab.root.addEventListener("click", ({ target }) => {
    const tick = target.closest(".xtick, .ytick");
    const canvas = tick?.closest("[data-figure]");
    const lines = canvas?.layout.meta?.[tick.classList[0]];
    if (lines) tab.go(lines[tick.__data__.x], { source: canvas });
    if (!target.closest("button")) target.closest("tr")?.querySelector(".row-button")?.click();
  });

  // A note is saved at each pause, for the tweet that it was typed under, however that is left.
  let unsavedNote = null;
  function saveNote() {
    if (unsavedNote) tab.act("judge", { ...unsavedNote.fields, verdict: "kept" });
    clearTimeout(unsavedNote?.timer);
    unsavedNote = null;
  }
  tab.root.addEventListener("input", ({ target }) => {
    if (target.name !== "note") return;
    const fields = Object.fromEntries(new FormData(target.form));
    fields.tweet === unsavedNote?.fields.tweet ? clearTimeout(unsavedNote.timer) : saveNote();
    unsavedNote = { fields, timer: setTimeout(saveNote, 400) };
  });
  tab.root.addEventListener("focusout", saveNote);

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
