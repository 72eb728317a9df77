// Draws the four charts of the results page from what dashboard/results/charts.py sends.

const DASHES = [[], [7, 3], [2, 3]];
const plain = new Intl.NumberFormat("en", { maximumSignificantDigits: 6 });
const brief = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

// As in figures.py, neither a probability nor a rounded share is shown as certain.
const chance = (p) => (p > 0.99 ? ">99%" : p < 0.01 ? "<1%" : `${Math.round(100 * p)}%`);
const share = (p) => (p === 0 || p === 1 ? `${100 * p}%` : chance(p));
const measure = (percent, format) => (value) => percent ? `${format.format(100 * value)}%` : format.format(value);
const faded = (colour, alpha) => Chart.helpers.color(colour).alpha(alpha).rgbString();
const shortened = (name) => (name.length > 40 ? `${[...name].slice(0, 39).join("")}…` : name);

const swatch = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

/** Chart.js reads neither variables nor mixed colours, so paint the colour and look at it. */
function resolve(variable, className = "") {
  const probe = Object.assign(document.createElement("span"), { className, hidden: true });
  probe.style.color = `var(${variable})`;
  document.body.append(probe);
  swatch.fillStyle = getComputedStyle(probe).color;
  probe.remove();
  swatch.fillRect(0, 0, 1, 1);
  return `rgb(${swatch.getImageData(0, 0, 1, 1).data.slice(0, 3)})`;
}

/** A numbered line for each edit; the page lists what the numbers stand for. */
const marks = {
  id: "marks",
  afterDatasetsDraw({ ctx, chartArea: { top, bottom }, scales: { x } }, _, { at = [], colour }) {
    ctx.save();
    Object.assign(ctx, { strokeStyle: colour, fillStyle: colour, textAlign: "center" });
    ctx.font = `600 11px ${Chart.defaults.font.family}`;
    ctx.setLineDash([3, 3]);
    let labelled = -Infinity;
    at.forEach((moment, index) => {
      if (moment < x.min || moment > x.max) return;
      const pixel = x.getPixelForValue(moment);
      ctx.beginPath();
      ctx.moveTo(pixel, top);
      ctx.lineTo(pixel, bottom);
      ctx.stroke();
      if (pixel - labelled > 12) ctx.fillText(index + 1, (labelled = pixel), top - 5);
    });
    ctx.restore();
  },
};

function draw(id, datasets, { x, y, plugins }) {
  const canvas = document.getElementById(id);
  if (!canvas) return;
  const ticks = { color: resolve("--muted"), maxRotation: 0, autoSkipPadding: 14, includeBounds: false };
  const options = {
    animation: false,
    maintainAspectRatio: false,
    parsing: false,
    layout: { padding: { top: 16 } },
    interaction: { mode: "nearest", axis: "x", intersect: false },
    elements: { point: { radius: 0 }, line: { borderWidth: 2, borderJoinStyle: "round" } },
    scales: {
      x: { type: "linear", grid: { display: false }, border: { color: resolve("--line-strong") }, ...x, ticks: { ...ticks, ...x.ticks } },
      y: { grid: { color: resolve("--line") }, border: { display: false }, ...y, ticks: { ...ticks, maxTicksLimit: 5, ...y.ticks } },
    },
    plugins: { legend: { display: false }, ...plugins },
  };
  const chart = Chart.getChart(canvas);
  if (!chart) return void new Chart(canvas, { type: "line", data: { datasets }, options, plugins: [marks] });
  Object.assign(chart, { options, data: { datasets } }).update();
}

function drawOverTime(id, timeline, datasets, y, describe) {
  const { at, labels } = timeline;
  const ticks = new Map(timeline.ticks);
  const [first, last] = [at[0], at[datasets[0].data.length - 1] ?? at[0]];
  const margin = first === last ? 1 : 0;
  for (const dataset of datasets) {
    const values = dataset.data;
    dataset.data = values.map((y, index) => ({ x: at[index], y }));
    // A value without a neighbour has no line to show it.
    dataset.pointRadius = values.map((_, i) => (values[i - 1] == null && values[i + 1] == null ? 3 : 0));
  }
  draw(id, datasets, {
    x: {
      min: first - margin,
      max: last + margin,
      ticks: { callback: (value) => ticks.get(value) },
      afterBuildTicks: (axis) => {
        axis.ticks = [...ticks.keys()].filter((value) => value <= last).map((value) => ({ value }));
      },
    },
    y,
    plugins: {
      marks: { at: timeline.marks, colour: resolve("--muted") },
      tooltip: {
        filter: ({ raw }) => raw.y !== null,
        callbacks: {
          title: ([item]) => item && labels[item.dataIndex],
          label: (item) => ` \u2068${item.dataset.label}\u2069: ${describe(item.raw.y, item)}`,
        },
      },
    },
  });
}

export function drawCharts({ percent, variants, curves, history, daily }) {
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const faint = resolve("--line-strong");
  const lines = variants.map(({ key, name, colour, dash }) => {
    const color = resolve("--variant", colour);
    return { key, label: shortened(name), borderColor: color, backgroundColor: color, borderDash: DASHES[dash] };
  });
  const filled = (line, alpha) => ({ ...line, backgroundColor: faded(line.borderColor, alpha) });
  const each = (series) => lines.map((line) => ({ ...line, data: series[line.key] }));

  const densities = Object.entries(curves).map(([key, [xs, ys]]) => {
    const line = lines.find((line) => line.key === key);
    const look = line ? { ...filled(line, 0.12), fill: "origin" } : { borderColor: faded(faint, 0.6), borderWidth: 1 };
    return { ...look, data: xs.map((x, index) => ({ x, y: ys[index] })) };
  });
  draw("curves-chart", densities, {
    x: { ticks: { maxTicksLimit: 7, callback: measure(percent, plain) } },
    y: { display: false, min: 0 },
    plugins: { tooltip: { enabled: false } },
  });

  const whole = { min: 0, max: 1, ticks: { stepSize: 0.25, callback: measure(true, plain) } };
  const chances = each(history.chance).map((line) => ({ ...line, clip: 4 }));
  drawOverTime("chance-chart", history, chances, whole, chance);

  const shares = each(history.traffic);
  if (history.other_traffic.some(Boolean)) {
    shares.push({ label: "The others", borderColor: faint, data: history.other_traffic });
  }
  const bands = shares.map((line, index) => ({
    ...filled(line, 0.55), borderWidth: 1, borderDash: [], stepped: true, fill: index ? "-1" : "origin",
  }));
  drawOverTime("traffic-chart", history, bands, { ...whole, stacked: true }, share);

  const means = { beginAtZero: true, ticks: { callback: measure(percent, plain) } };
  drawOverTime("daily-chart", daily, each(daily.means), means, (value, { dataset, dataIndex }) =>
    `${measure(percent, brief)(value)} (${daily.notes[dataset.key][dataIndex]})`);
}
