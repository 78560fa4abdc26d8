// The box grows with its text. Firefox lacks `field-sizing`, which would do this.
function fit() {
  const box = tab.root.querySelector("#tweet textarea");
  if (!box) return;
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
}
for (const event of ["input", "click", "painted"]) tab.root.addEventListener(event, fit);
