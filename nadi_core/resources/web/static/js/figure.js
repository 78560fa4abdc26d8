// Draws a Plotly figure in the page's theme. The offline report uses this file too.
window.nadi ??= {};
{
  const axis = { gridcolor: "var(--line)", zerolinecolor: "var(--line-strong)", automargin: true };
  const template = JSON.stringify({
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
  });
  const config = {
    displaylogo: false,
    showSendToCloud: false,
    modeBarButtonsToRemove: ["select2d", "autoScale2d", "zoomIn2d", "zoomOut2d"],
    toImageButtonOptions: { filename: "nadi", scale: 2 },
  };

  // Plotly is several megabytes, so it is fetched when the first figure needs it.
  let loading;
  const library = () =>
    (loading ??= new Promise((onload, onerror) => {
      const src = "nadi-plotly/plotly.min.js";
      document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
    }));

  // Plotly knows no CSS variables, so each is looked up as the figure is drawn.
  const themed = (json, style) =>
    JSON.parse(json, (_, value) =>
      typeof value === "string" && /^var\(--[\w-]+\)$/.test(value)
        ? style.getPropertyValue(value.slice(4, -1)).trim()
        : value,
    );

  // Resolves to whether it drew: a hidden canvas has no size to draw in.
  nadi.draw = async (canvas, json) => {
    await Promise.all([window.Plotly ?? library(), document.fonts.ready]);
    if (!canvas.offsetWidth) return false;
    const style = getComputedStyle(canvas);
    const { data, layout } = themed(json, style);
    const size = { width: canvas.offsetWidth, height: canvas.offsetHeight };
    await Plotly.react(canvas, data, { ...layout, ...size, template: themed(template, style) }, config);
    canvas.figure = json;
    return true;
  };

  // A saved figure goes into a paper, away from the page: so it is light, and has `meta.title` on it.
  nadi.saveFigure = (canvas, format) => {
    const wasDark = document.body.classList.contains("dark");
    document.body.classList.remove("dark");
    const style = getComputedStyle(canvas);
    const { data, layout } = themed(canvas.figure, style);
    layout.template = themed(template, style);
    document.body.classList.toggle("dark", wasDark);
    // Keep the zoom, and leave room for the title.
    for (const axis of ["xaxis", "yaxis"]) layout[axis] = { ...layout[axis], range: canvas.layout[axis]?.range };
    const text = layout.meta?.title;
    if (text) layout.title = { text, font: { size: 14 }, yref: "container", y: 1, pad: { t: 8 }, automargin: true };
    const size = { width: canvas.offsetWidth, height: canvas.offsetHeight + (text ? 32 : 0) };
    return Plotly.downloadImage({ data, layout }, { filename: canvas.dataset.figure, format, scale: 2, ...size });
  };
}
