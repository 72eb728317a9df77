// Keeps the results page current. The server sends new markup, which is morphed into the old,
// so that focus, selection and unfolded tables survive an update.

import { drawCharts } from "./charts.js";

const live = document.getElementById("live");
const poller = document.getElementById("poller");
const relative = new Intl.RelativeTimeFormat("en");
const SPANS = [["day", 86400], ["hour", 3600], ["minute", 60]];
let chartData, loading, stale;

function showAges() {
  for (const time of live.querySelectorAll("time[data-ago]")) {
    const seconds = (Date.now() - Date.parse(time.dateTime)) / 1000;
    const [unit, length] = SPANS.find(([, length]) => seconds >= length) ?? [];
    time.textContent = unit ? relative.format(-Math.floor(seconds / length), unit) : "just now";
  }
}

async function refreshCharts() {
  const source = document.getElementById("charts")?.dataset.source;
  if (!source || !stale || loading) return;
  [loading, stale] = [true, false];
  const data = await fetch(source).then((response) => response.json()).catch(() => null);
  loading = false;
  if (data) drawCharts((chartData = data));
  else stale = true;
}

function updated() {
  stale = true;
  showAges();
  refreshCharts();
}

poller.addEventListener("htmx:before:request", (event) => {
  if (document.hidden) event.preventDefault();
});

poller.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  // The experiment or the right to see it has gone, and the whole page says which.
  if (ctx.response?.status >= 400 && ctx.response.status < 500) location.reload();
  showAges();
  refreshCharts();
});

live.addEventListener("htmx:after:settle", updated);

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  if (chartData) drawCharts(chartData);
});

updated();
