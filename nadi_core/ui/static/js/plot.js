const canvas = element.querySelector(".plot");

function listen() {
  canvas.on("plotly_click", ({ points: [point] }) => {
    const { x, y, customdata = null, curveNumber: trace } = point;
    trigger("click", { x, y, customdata, trace });
  });
  canvas.on("plotly_selected", (selection) => {
    // Plotly also sends this, without an outline, when a figure is drawn again.
    if (!selection?.lassoPoints && !selection?.range) return;
    const customdata = selection.points.map((point) => point.customdata ?? null);
    trigger("select", { customdata: customdata.filter((value) => value !== null) });
  });
  canvas.on("plotly_deselect", () => trigger("clear"));
}

let listening = false;
async function draw() {
  canvas.hidden = !props.value;
  if (!props.value || !(await nadi.draw(canvas, props.value)) || listening) return;
  listening = true;
  listen();
}

watch("value", draw);
new ResizeObserver(draw).observe(element);
new MutationObserver(draw).observe(document.body, { attributeFilter: ["class"] });
