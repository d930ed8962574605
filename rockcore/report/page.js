const figures = JSON.parse(document.getElementById("figures").textContent);
const look = {
  font: { family: "system-ui, sans-serif", size: 11, color: "#1f2933" },
  margin: { l: 55, r: 15, t: 28, b: 45 },
  legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
  hovermode: "closest",
};
const config = { displayModeBar: false, responsive: true };

function save(button, address, suffix) {
  const link = document.createElement("a");
  link.download = button.previousSibling.textContent.replace(/[^\p{L}\p{N}]+/gu, "-") + suffix;
  link.href = address;
  link.click();
}

for (const button of document.querySelectorAll("button")) {
  const plot = button.closest("figure").querySelector(".plot");
  button.onclick = async () => {
    if (plot) {
      const size = { width: plot.clientWidth, height: plot.clientHeight };
      save(button, await Plotly.toImage(plot, { format: "svg", ...size }), ".svg");
    } else {
      save(button, URL.createObjectURL(new Blob(["\ufeff", button.dataset.csv])), ".csv");
    }
  };
}

const NARROW_PX = 600, HALVES_FROM_PX = 688, PRINT_PX = 920, STACKED_ROW_PX = 230;
const plots = [...document.querySelectorAll(".plot:not([data-view])")];
let pageWidth, opened = null;

// Side by side on a phone, panels' titles would overprint. One under another, each needs its axes.
function stack(layout) {
  const { columns } = layout.grid;
  const yAxis = (at) => layout[`yaxis${at ? at + 1 : ""}`];
  let count = 0;
  for (; yAxis(count); count++) {
    const own = yAxis(count), first = yAxis(count - (count % columns));
    Object.assign(own, { showticklabels: true, title: own.title?.text ? own.title : { ...first.title } });
  }
  Object.assign(layout.grid, { columns: 1, rows: count, ygap: 0.38 });
  layout.height = count * STACKED_ROW_PX + 40;
}

// The size is worked out here, since a folded section has none, and printing waits for nothing.
function draw(plot) {
  const figure = plot.closest("figure"), select = figure.querySelector(".choice");
  const { data, choices, layout: own } = figures[plots.indexOf(plot)];
  const room = figure.matches(".wide .half") ? pageWidth / 2 - 10 : pageWidth;
  const width = Math.floor(Math.max(room, Math.min(plot.dataset.leastWidth, opened ? room : Infinity)));
  // Plotly writes the ranges that it finds into the layout, so each drawing gets its own.
  const layout = structuredClone({ ...look, ...own, width, height: Number(plot.dataset.height) });
  if (pageWidth < NARROW_PX && layout.grid?.columns > 1 && !Number(plot.dataset.leastWidth)) stack(layout);
  Object.assign(plot.style, { width: `${width}px`, height: `${layout.height}px` });
  return Plotly.newPlot(plot, select ? choices[select.selectedIndex] : data, layout, { displayModeBar: false });
}

// Gives whether the width has changed.
function measure() {
  const before = pageWidth;
  pageWidth = opened ? PRINT_PX : document.querySelector("header").clientWidth;
  document.body.classList.toggle("wide", pageWidth >= HALVES_FROM_PX);
  return pageWidth !== before;
}

async function drawAll() {
  for (const plot of plots) {
    await draw(plot);
    await new Promise((next) => setTimeout(next)); // the first screen can be read meanwhile
  }
}

function fitViews() {
  for (const view of document.querySelectorAll(".plot[data-view].js-plotly-plot")) Plotly.relayout(view, { autosize: true });
}

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => !opened && measure() && drawAll(), 200);
});

// Whatever the window, the sheet gets the wide page with every section open.
addEventListener("beforeprint", () => {
  if (opened) return;
  opened = [...document.querySelectorAll("details:not([open])")];
  for (const section of opened) section.open = true;
  document.body.classList.add("printing");
  measure();
  plots.forEach(draw);
  fitViews();
});
addEventListener("afterprint", () => {
  for (const section of opened ?? []) section.open = false;
  opened = null;
  document.body.classList.remove("printing");
  fitViews();
  if (measure()) drawAll();
});

for (const link of document.querySelectorAll("nav a")) {
  link.onclick = () => void (document.querySelector(`${link.hash} details`).open = true);
}
for (const select of document.querySelectorAll(".choice")) {
  select.onchange = () => draw(select.closest("figure").querySelector(".plot"));
}

(async () => {
  if (!window.Plotly) {
    const advice = "This copy has left its store, so it has no charts. Save one that has, with: rockcore report NAME --out FILE";
    for (const plot of document.querySelectorAll(".plot")) plot.replaceWith(advice);
    return;
  }
  measure();
  for (const controls of document.querySelectorAll(".controls")) await TunnelViews.open(controls);
  await drawAll();
  document.body.dataset.drawn = "all";
})();
