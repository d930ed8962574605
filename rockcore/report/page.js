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

(async () => {
  for (const controls of document.querySelectorAll(".controls")) await TunnelViews.open(controls);
  for (const [number, plot] of document.querySelectorAll(".plot:not([data-view])").entries()) {
    const { data, layout, choices } = figures[number];
    const select = plot.parentNode.querySelector(".choice");
    // Plotly writes the ranges that it finds into the layout, so each drawing gets its own.
    const draw = () => Plotly.newPlot(plot, select ? choices[select.selectedIndex] : data, structuredClone({ ...look, ...layout }), config);
    if (select) select.onchange = draw;
    await draw();
    await new Promise((next) => setTimeout(next)); // the first screen can be read meanwhile
  }
  document.body.dataset.drawn = "all";
})();
