// Draws the figures that have a `data-view`, from the values that report/tunnel.py packed.

const ZONE_COLOURS = { weak: "#8c3b00", hard: "#053061", fractured: "#54278f", wet: "#006d2c" };
const ZONE_DASHES = { fractured: "2px,2px", wet: "6px,2px" };
const EMPTY = "#dfe3e8";

async function inflate(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

async function unpack({ bits, low, unit, codes }) {
  const Codes = { 8: Uint8Array, 16: Uint16Array, 32: Uint32Array }[bits];
  const packed = new Codes(await (await inflate(codes)).arrayBuffer());
  const values = new Float64Array(packed.length);
  const gap = 2 ** bits - 1;
  for (let at = 0; at < values.length; at++) values[at] = packed[at] === gap ? NaN : low + unit * packed[at];
  return values;
}

async function unpackAll(columns) {
  for (const name in columns) columns[name] = await unpack(columns[name]);
  return columns;
}

// Plotly reads tags in any string.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const rounded = (value) => (Number.isNaN(value) ? null : Number(value.toPrecision(3)));
const axis = (text, settings) => ({ title: { text, standoff: 6 }, automargin: true, zeroline: false, showgrid: false, ...settings });
const middles = ([low, high], count) => Array.from({ length: count }, (_, at) => low + ((at + 0.5) * (high - low)) / count);

function extent(values) {
  let low = Infinity, high = -Infinity;
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return [low, high];
}

// Means on a grid. A cell that no hole crosses takes the nearest within `reach` cells of its column.
class Grid {
  constructor(xRange, columns, yRange, rows) {
    Object.assign(this, { xRange, columns, yRange, rows });
    this.sums = new Float64Array(columns * rows);
    this.counts = new Float64Array(columns * rows);
  }

  add(x, y, value) {
    const column = Math.floor(((x - this.xRange[0]) / (this.xRange[1] - this.xRange[0])) * this.columns);
    const row = Math.floor(((y - this.yRange[0]) / (this.yRange[1] - this.yRange[0])) * this.rows);
    if (!(column >= 0 && column < this.columns && row >= 0 && row < this.rows) || Number.isNaN(value)) return;
    this.sums[row * this.columns + column] += value;
    this.counts[row * this.columns + column]++;
  }

  trace(reach) {
    const mean = (row, column) => {
      for (let away = 0; away <= reach; away++) {
        for (const at of [row - away, row + away].map((near) => near * this.columns + column)) {
          if (this.counts[at]) return rounded(this.sums[at] / this.counts[at]);
        }
      }
      return null;
    };
    const x = middles(this.xRange, this.columns), y = middles(this.yRange, this.rows);
    return { type: "heatmap", x, y, z: y.map((_, row) => x.map((_, column) => mean(row, column))), hoverongaps: false };
  }
}

class TunnelViews {
  static async open(controls) {
    const data = JSON.parse(controls.querySelector("script").textContent);
    for (const measure of data.measures) measure.values = await unpack(measure.values);
    const views = Object.assign(new TunnelViews(), data, {
      controls,
      names: await (await inflate(data.names)).json(),
      holes: await unpackAll(data.holes),
      zones: await unpackAll(data.zones),
      depth: (await unpack(data.depth_mm)).map((mm) => mm / 1000),
      plots: Object.fromEntries([...document.querySelectorAll("[data-view]")].map((plot) => [plot.dataset.view, plot])),
      distrusted: new Set(data.distrusted),
      zoom: null,
    });
    views.index();
    await views.connect();
  }

  index() {
    this.first = [0];
    this.holesOf = this.rounds.map(() => []);
    this.zonesOf = this.names.map(() => []);
    this.holes.points.forEach((count, hole) => {
      this.first.push(this.first[hole] + count);
      this.holesOf[this.holes.round[hole]].push(hole);
    });
    this.zones.hole.forEach((hole, at) => {
      const { kind, from_mm, to_mm } = this.zones;
      this.zonesOf[hole].push({ kind: this.kinds[kind[at]], from: from_mm[at] / 1000, to: to_mm[at] / 1000 });
    });
  }

  async connect() {
    const select = (name) => this.controls.querySelector(`[name=${name}]`);
    this.selects = { measure: select("measure"), round: select("round"), hole: select("hole") };
    const hasSites = new Set(this.rounds.map((each) => each.site)).size > 1;
    this.measures.forEach((each, at) => each.colours.length && this.selects.measure.add(new Option(each.name, at)));
    for (let at = this.rounds.length - 1; at >= 0; at--) {
      const { site, round } = this.rounds[at];
      this.selects.round.add(new Option([hasSites && site, round].filter(Boolean).join(", ") || "all holes", at));
    }
    this.selects.measure.onchange = () => this.draw("face", "strips", "unrolled", "plan", "section");
    this.selects.round.onchange = () => this.showRound();
    this.selects.hole.onchange = () => this.draw("log");
    await this.showRound();
    addEventListener("resize", () => this.draw("face", "log"));
    if (!this.plots.log) this.selects.hole.parentNode.remove();
    for (const name of this.plots.log ? ["face", "strips"] : []) {
      this.plots[name]?.on("plotly_click", ({ points: [point] }) => {
        this.selects.hole.value = name === "face" ? point.customdata : this.holesOf[this.round][Math.round(point.x)];
        this.draw("log");
        this.plots.log.closest("figure").scrollIntoView({ block: "nearest", behavior: "smooth" });
      });
    }
    for (const name of ["unrolled", "plan", "section"]) {
      this.plots[name]?.on("plotly_relayout", (change) => {
        if (!("xaxis.range[0]" in change || "xaxis.autorange" in change)) return;
        this.zoom = change["xaxis.autorange"] ? null : extent([change["xaxis.range[0]"], change["xaxis.range[1]"]]);
        this.draw("unrolled", "plan", "section");
      });
    }
  }

  get measure() { return this.measures[this.selects.measure.value]; }
  get round() { return Number(this.selects.round.value); }
  get roundName() { return this.rounds[this.round].round ? `round ${this.rounds[this.round].round}` : "the site"; }

  // Opens at the hole with the greatest length of zones.
  showRound() {
    const holes = this.holesOf[this.round], { site } = this.rounds[this.round];
    const zoned = (hole) => this.zonesOf[hole].reduce((sum, { from, to }) => sum + to - from, 0);
    this.selects.hole.replaceChildren();
    for (const hole of holes) this.selects.hole.add(new Option(this.names[hole], hole));
    this.selects.hole.value = holes.reduce((best, hole) => (zoned(hole) > zoned(best) ? hole : best));
    if (site === this.site) return this.draw("face", "strips", "log");
    Object.assign(this, { site, zoom: null });
    return this.draw(...Object.keys(this.plots));
  }

  async draw(...names) {
    const { colours, limits, ends } = this.measure;
    const [low, ramp, high] = this.controls.querySelector(".scale").children;
    low.textContent = `${ends[0]} ${rounded(limits[0])}`;
    high.textContent = `${rounded(limits[1])} ${ends[1]}`;
    ramp.style.background = `linear-gradient(to right, ${colours})`;
    for (const name of names.filter((each) => this.plots[each])) {
      const plot = this.plots[name];
      const { title, traces = [], layout } = this[name](plot) ?? { layout: this.nothing() };
      if (title) plot.closest("figure").querySelector("h3").firstChild.textContent = title;
      await Plotly.react(plot, traces, { ...look, showlegend: false, ...layout }, { ...config, doubleClick: "autosize" });
    }
  }

  nothing() {
    const note = { text: "These holes have no positions for this view.", showarrow: false, xref: "paper", yref: "paper" };
    return { annotations: [note], xaxis: { visible: false }, yaxis: { visible: false } };
  }

  // A narrow screen has only the scale among the controls.
  colouring(plot) {
    const { name, colours, limits } = this.measure;
    return {
      colorscale: colours.map((colour, at) => [at / (colours.length - 1), colour]),
      cmin: limits[0], cmax: limits[1], zmin: limits[0], zmax: limits[1],
      showscale: plot.clientWidth > 600,
      colorbar: { thickness: 10, title: { text: asText(name), side: "right" } },
    };
  }

  isDark(value) {
    const { colours, limits: [low, high] } = this.measure;
    const share = Math.max(0, Math.min(1, (value - low) / (high - low)));
    const green = parseInt(colours[Math.round(share * (colours.length - 1))].slice(3, 5), 16);
    return value === null || green < 145;
  }

  // Calls `visit` down a hole, at least every `step` metres within each sample's length.
  walk(hole, step, visit) {
    const { values } = this.measure, spacing = this.holes.spacing_m[hole];
    const parts = Math.min(Math.ceil(spacing / step) || 1, 1000);
    for (let at = this.first[hole]; at < this.first[hole + 1]; at++) {
      for (let part = 0; part < parts; part++) visit(this.depth[at] + spacing * ((part + 0.5) / parts - 0.5), values[at]);
    }
  }

  holesOfSite() {
    return this.holesOf.flatMap((own, round) => (this.rounds[round].site === this.site ? own : []));
  }

  length(hole) {
    return this.depth[this.first[hole + 1] - 1] + this.holes.spacing_m[hole] / 2;
  }

  describeZones(hole) {
    return this.zonesOf[hole].map(({ kind, from, to }) => `<br>${kind} from ${from.toFixed(1)} to ${to.toFixed(1)} m`).join("");
  }

  // A numbered mark for each hole, coloured by its mean.
  collars(plot, holes, x, y, size) {
    const means = holes.map((hole) => {
      const known = this.measure.values.subarray(this.first[hole], this.first[hole + 1]).filter((value) => !Number.isNaN(value));
      return rounded(known.reduce((sum, value) => sum + value, 0) / known.length);
    });
    const fitsInside = holes.every((hole) => this.names[hole].length <= 3);
    return {
      type: "scatter", mode: "markers+text", cliponaxis: false, textposition: fitsInside ? "middle center" : "top center",
      textfont: { size: Math.max(7, 0.45 * size), color: means.map((mean) => (fitsInside && this.isDark(mean) ? "#fff" : "#1f2933")) },
      x: holes.map((hole) => x[hole]), y: holes.map((hole) => y[hole]), customdata: holes,
      text: holes.map((hole) => asText(this.names[hole])), hoverinfo: "text",
      hovertext: holes.map((hole, at) => `hole ${asText(this.names[hole])}: ${means[at]}${this.describeZones(hole)}`),
      marker: {
        ...this.colouring(plot), color: means, size,
        symbol: holes.map((hole) => (this.distrusted.has(hole) ? "square" : "circle")),
        line: { color: "#1f2933", width: holes.map((hole) => (this.zonesOf[hole].length ? size / 8 : 0.5)) },
      },
    };
  }

  face(plot) {
    const { across_m, up_m } = this.holes, title = `The face of ${this.roundName}`;
    const holes = this.holesOf[this.round].filter((hole) => !Number.isNaN(across_m[hole]));
    if (!holes.length || !this.rounds[this.round].is_drive) return { title, layout: this.nothing() };
    const [left, right] = extent(holes.map((hole) => across_m[hole])), top = extent(holes.map((hole) => up_m[hole]))[1];
    const isWide = plot.clientWidth > 600, margin = { ...look.margin, l: isWide ? 55 : 22, r: 8 };
    const pixelsPerMetre = Math.min((plot.clientWidth - (isWide ? 150 : 50)) / (right - left + 1), 440 / (top + 1));
    plot.style.height = `${Math.max(240, Math.round(pixelsPerMetre * (top + 1)) + 90)}px`;
    const size = Math.max(9, Math.min(24, 0.75 * pixelsPerMetre * Math.sqrt((0.8 * (right - left + 1) * (top + 1)) / holes.length)));
    const side = (text, x, xanchor) => ({ text, x, xanchor, y: 1, yanchor: "bottom", xref: "paper", yref: "paper", showarrow: false, font: { size: 13 } });
    const trace = this.collars(plot, holes, across_m, up_m, size);
    return {
      title, traces: [trace],
      layout: {
        margin, height: plot.clientHeight, width: plot.clientWidth,
        xaxis: axis("across the face (m)"), yaxis: axis(isWide ? "height (m)" : "", { scaleanchor: "x" }),
        annotations: [side("<b>← Left</b>", 0, "left"), side("<b>Right →</b>", 1, "right")],
      },
    };
  }

  strips(plot) {
    const holes = this.holesOf[this.round];
    const deepest = extent(holes.map((hole) => this.length(hole)))[1];
    const rows = Math.min(400, Math.ceil(deepest / extent(holes.map((hole) => this.holes.spacing_m[hole]))[0]) * 2);
    const grid = new Grid([-0.5, holes.length - 0.5], holes.length, [0, deepest], rows);
    holes.forEach((hole, column) => this.walk(hole, deepest / rows / 2, (depth, value) => grid.add(column, depth, value)));
    const strips = { ...grid.trace(0), ...this.colouring(plot), xgap: holes.length < 150 ? 1 : 0 };
    strips.text = strips.y.map(() => holes.map((hole) => asText(this.names[hole])));
    strips.hovertemplate = "hole %{text}, %{y:.2f} m: %{z}<extra></extra>";
    const bars = this.kinds.map((kind, nth) => {
      const met = holes.flatMap((hole, column) => this.zonesOf[hole].filter((zone) => zone.kind === kind).map((zone) => [column + [0, 0, -0.25, 0.25][nth], zone]));
      return {
        type: "scatter", mode: "lines", name: kind, hoverinfo: "skip",
        line: { color: ZONE_COLOURS[kind], dash: ZONE_DASHES[kind], width: plot.clientWidth > 8 * holes.length ? 3 : 1.5 },
        x: met.flatMap(([x]) => [x, x, null]), y: met.flatMap(([, zone]) => [zone.from, zone.to, null]),
      };
    });
    const every = Math.ceil((26 * holes.length) / plot.clientWidth);
    const ticks = holes.map((_, column) => column).filter((column) => column % every === 0);
    return {
      title: `The holes of ${this.roundName}`, traces: [strips, ...bars.filter((each) => each.x.length)],
      layout: {
        showlegend: true, plot_bgcolor: EMPTY,
        xaxis: axis("hole", { tickvals: ticks, ticktext: ticks.map((column) => asText(this.names[holes[column]])), range: grid.xRange }),
        yaxis: axis("depth (m)", { range: [deepest, 0] }),
      },
    };
  }

  log(plot) {
    const hole = Number(this.selects.hole.value), [first, end] = [this.first[hole], this.first[hole + 1]];
    const drawn = this.measures.filter(({ values }) => values.subarray(first, end).some((value) => !Number.isNaN(value)));
    const shown = drawn.slice(0, Math.max(3, Math.floor(plot.clientWidth / 105)));
    const layout = { showlegend: true, yaxis: axis("depth (m)", { range: [this.length(hole), 0], showgrid: true }) };
    const traces = shown.flatMap(({ name, values, colours, limits, ends }, nth) => {
      const x = [], y = [], suffix = nth ? nth + 1 : "";
      for (let at = first; at < end; at++) {
        if (at > first && this.depth[at] - this.depth[at - 1] > 1.8 * this.holes.spacing_m[hole]) x.push(null), y.push(null);
        x.push(rounded(values[at])), y.push(this.depth[at]);
      }
      const [low, high] = extent([...values.subarray(first, end), ...(ends[0] ? limits : []), 0]);
      const range = [low - 0.04 * (high - low), high + 0.08 * (high - low)];
      const domain = [nth / shown.length, (nth + 0.86) / shown.length];
      layout[`xaxis${suffix}`] = axis(asText(name).replaceAll(/ (?=\S+$)|(?<=^\S{9,}) /g, "<br>"), { domain, range, anchor: "y", nticks: 4, tickangle: 0, showgrid: true });
      const bands = this.zonesOf[hole].map(({ kind, from, to }, at, all) => ({
        x: [range[0], range[1], range[1], range[0]], y: [from, from, to, to], xaxis: `x${suffix}`,
        mode: "none", fill: "toself", fillcolor: `${ZONE_COLOURS[kind]}33`, hoverinfo: "skip",
        name: kind, showlegend: !nth && at === all.findIndex((zone) => zone.kind === kind),
      }));
      const line = { color: colours.length ? "#1f2933" : "#7b8794", width: 1.3 };
      const mode = end - first > 80 ? "lines" : "lines+markers";
      return [...bands, { x, y, xaxis: `x${suffix}`, mode, line, marker: { size: 3 }, hoverinfo: "x+y", showlegend: false }];
    });
    const round = this.rounds[this.round].round;
    return { title: `The log of hole ${this.names[hole]}${round ? `, round ${round}` : ""}`, traces, layout };
  }

  // A map of the site's holes, with the distance along the drive against `y(hole, depth)`.
  map(plot, y, yAxis, { yRange, rows, reach = 1 } = {}) {
    const { along_m, along_per_m } = this.holes, { is_drive, has_chainage } = this.rounds[this.round];
    const x = (hole, depth) => along_m[hole] + (along_per_m[hole] || 0) * depth;
    const holes = this.holesOfSite().filter((hole) => !Number.isNaN(x(hole, 0) + y(hole, 0)));
    if (!holes.length) return null;
    const span = (place, margin) => {
      const [low, high] = extent(holes.flatMap((hole) => [place(hole, 0), place(hole, this.length(hole))]));
      return [low - margin - 0.02 * margin * (high - low), high + margin + 0.02 * margin * (high - low)];
    };
    const xRange = this.zoom ?? span(x, is_drive ? 0 : 1);
    const columns = is_drive ? Math.max(1, Math.min(Math.round(plot.clientWidth / 2), Math.round((xRange[1] - xRange[0]) / 0.1))) : 60;
    rows ??= is_drive ? Math.max(4, Math.min(24, Math.round(1.5 * Math.sqrt(this.holesOf[this.round].length)))) : 60;
    const grid = new Grid(xRange, columns, yRange ?? span(y, 0.3), rows);
    const step = Math.min((xRange[1] - xRange[0]) / columns, is_drive ? Infinity : (grid.yRange[1] - grid.yRange[0]) / rows) / 2;
    for (const hole of holes) {
      const [near, far] = extent([x(hole, 0), x(hole, this.length(hole))]);
      if (far >= xRange[0] && near <= xRange[1]) this.walk(hole, step, (depth, value) => grid.add(x(hole, depth), y(hole, depth), value));
    }
    const title = !is_drive ? "east (m)" : has_chainage ? "chainage (m)" : "distance along the drive (m)";
    // The drive always runs from left to right, so that its left wall is at the top.
    const range = is_drive && along_per_m[holes[0]] < 0 ? xRange.toReversed() : xRange;
    const trace = { ...grid.trace(is_drive ? reach : 0), ...this.colouring(plot), hovertemplate: "%{x:.1f} m: %{z}<extra></extra>" };
    return { traces: [trace], layout: { plot_bgcolor: EMPTY, margin: { ...look.margin, l: 70 }, xaxis: axis(title, { range, tickformat: "~f" }), yaxis: { fixedrange: true, ...yAxis } } };
  }

  unrolled(plot) {
    const { contour_deg } = this.holes;
    const onContour = this.holesOf[this.round].filter((hole) => !Number.isNaN(contour_deg[hole])).length;
    const ticks = { tickvals: [-180, -90, 0, 90, 180], ticktext: ["floor", "left wall", "crown", "right wall", "floor"], range: [180, -180] };
    return this.map(plot, (hole) => contour_deg[hole], axis("", ticks), { yRange: [-180.01, 180.01], rows: Math.max(12, Math.min(48, 2 * onContour)), reach: 2 });
  }

  plan(plot) {
    const { along_m, across_m, across_per_m } = this.holes;
    if (!this.rounds[this.round].is_drive) {
      const holes = this.holesOfSite().filter((hole) => !Number.isNaN(across_m[hole]));
      const layout = { xaxis: axis("east (m)", { tickformat: "~f" }), yaxis: axis("north (m)", { tickformat: "~f", scaleanchor: "x" }) };
      return holes.length ? { traces: [this.collars(plot, holes, along_m, across_m, holes.length < 200 ? 20 : 9)], layout } : null;
    }
    const yAxis = axis("← right · left → (m)", { autorange: "reversed" });
    return this.map(plot, (hole, depth) => across_m[hole] + (across_per_m[hole] || 0) * depth, yAxis);
  }

  section(plot) {
    const { up_m, up_per_m } = this.holes;
    const title = this.rounds[this.round].is_drive ? "height (m)" : "elevation (m)";
    return this.map(plot, (hole, depth) => up_m[hole] + up_per_m[hole] * depth, axis(title));
  }
}
