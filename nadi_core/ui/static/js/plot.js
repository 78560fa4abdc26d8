const canvas = element.querySelector(".plot");
const token = (name) => getComputedStyle(canvas).getPropertyValue(name).trim();
const axis = { gridcolor: "var(--line)", zerolinecolor: "var(--line-strong)", automargin: true };
const template = {
  layout: {
    paper_bgcolor: "var(--surface)",
    plot_bgcolor: "var(--surface)",
    font: { family: "var(--font)", color: "var(--ink-soft)", size: 12 },
    hoverlabel: {
      bgcolor: "var(--surface)",
      bordercolor: "var(--line-strong)",
      font: { family: "var(--font)", color: "var(--ink)", size: 14 },
    },
    modebar: { bgcolor: "var(--surface)", color: "var(--ink-faint)", activecolor: "var(--ink)" },
    margin: { l: 8, r: 8, t: 28, b: 8 },
    xaxis: axis,
    yaxis: axis,
  },
};
const config = {
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtonsToRemove: ["select2d", "autoScale2d", "zoomIn2d", "zoomOut2d"],
  toImageButtonOptions: { filename: "nadi", scale: 2 },
};

// Plotly is several megabytes, so it is fetched when the first figure needs it.
const library = () =>
  (nadi.plotly ??= new Promise((onload, onerror) => {
    const src = "nadi-plotly/plotly.min.js";
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  }));

const themed = (json) =>
  JSON.parse(json, (_, value) =>
    typeof value === "string" && /^var\(--[\w-]+\)$/.test(value) ? token(value.slice(4, -1)) : value,
  );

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
  if (!props.value || !canvas.offsetWidth) return;
  await Promise.all([library(), document.fonts.ready]);
  const { data, layout } = themed(props.value);
  const sized = { width: canvas.offsetWidth, height: canvas.offsetHeight };
  const look = themed(JSON.stringify(template));
  await Plotly.react(canvas, data, { ...layout, ...sized, template: look }, config);
  if (!listening) listen();
  listening = true;
}

watch("value", draw);
new ResizeObserver(draw).observe(element);
new MutationObserver(draw).observe(document.body, { attributeFilter: ["class"] });
