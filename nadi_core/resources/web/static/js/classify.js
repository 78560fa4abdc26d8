// The box grows with its text, and runs from the left for Latin letters alone.
nadi.scripts.classify = (tab) => {
  function fit() {
    const box = tab.root.querySelector("#tweet textarea");
    if (!box) return;
    box.dir = /[a-z]/i.test(box.value) && !/\p{Script=Arabic}/u.test(box.value) ? "ltr" : "rtl";
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight}px`;
  }
  for (const event of ["input", "click", "painted"]) tab.root.addEventListener(event, fit);
};
