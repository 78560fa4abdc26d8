// The tweet under the pointer on a map. It shows once the server's answer is for that point.
const tip = element.querySelector(".map-tip");
let point = null;

function place() {
  tip.hidden = !point || tip.firstElementChild?.dataset.row !== String(point.row);
  if (tip.hidden) return;
  const [width, height] = [tip.offsetWidth, tip.offsetHeight];
  tip.style.left = `${Math.max(8, Math.min(point.x - width / 2, innerWidth - width - 8))}px`;
  tip.style.top = `${point.y > height + 24 ? point.y - height - 16 : point.y + 20}px`;
}

window.addEventListener("nadi:point", ({ detail }) => {
  point = detail;
  place();
});
watch("value", () => {
  tip.innerHTML = props.value;
  place();
});
