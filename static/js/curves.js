// Plots equity and the cumulative result with uPlot, and keeps them current.
(() => {
  "use strict";

  const panel = document.getElementById("curves");
  if (!panel) return;

  const RETRY_SECONDS = 5;
  const PATIENCE_MS = 15000;
  const FONT = `11px ${getComputedStyle(panel).fontFamily}`;
  const DAY_SECONDS = 86400;
  const { source, currency, zone } = panel.dataset;
  const form = panel.querySelector("form");
  const note = panel.querySelector("[data-trouble-note]");
  const list = panel.querySelector(".marks");
  const NOTHING = { times: [], equity: [], result: [], marks: [], decimals: 2, missing: "" };
  let curve = NOTHING;

  // Swedish writes dates as ISO does.
  const inZone = new Intl.DateTimeFormat("sv-SE", { timeZone: zone, dateStyle: "short", timeStyle: "medium" });
  const when = (seconds) => inZone.format(seconds * 1000);
  const figure = (value, decimals) =>
    value.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals, signDisplay: "negative" });

  // A canvas cannot read light-dark(), so an element resolves it.
  const probe = panel.appendChild(Object.assign(document.createElement("i"), { hidden: true }));
  function colour(name) {
    probe.style.color = `var(--${name})`;
    return getComputedStyle(probe).color;
  }

  function timeLabels(plot, ticks, axis, space, step) {
    const [from, to] = step >= 28 * DAY_SECONDS ? [0, 7] : step >= DAY_SECONDS ? [5, 10] : [11, step >= 60 ? 16 : 19];
    return ticks.map(when).map((text) => (from > 10 && text.endsWith("00:00:00") ? text.slice(5, 10) : text.slice(from, to)));
  }

  function valueLabels(plot, ticks, axis, space, step) {
    const decimals = Math.min((step.toFixed(10).replace(/0+$/, "").split(".")[1] ?? "").length, 8);
    return ticks.map((tick) => figure(tick, decimals));
  }

  // Wide enough for the largest figure of either plot, so that both have their times in line.
  function valueRoom() {
    const largest = Math.max(1, ...[...curve.equity, ...curve.result].map(Math.abs));
    return 16 + 6.2 * figure(largest, curve.decimals).length;
  }

  function drawMarks(plot) {
    const { ctx, bbox } = plot;
    const unit = devicePixelRatio;
    const x = (time) => plot.valToPos(time, "x", true);
    ctx.save();
    for (const { kind, since, until } of curve.marks) {
      if (kind === "pause" || kind === "stale") {
        ctx.globalAlpha = 0.2;
        ctx.fillStyle = colour(kind === "pause" ? "warn" : "muted");
        ctx.fillRect(x(since), bbox.top, Math.max(x(until) - x(since), 2 * unit), bbox.height);
      } else {
        const at = x(until);
        ctx.globalAlpha = 1;
        ctx.fillStyle = colour("doubt");
        for (let y = 0; y < bbox.height; y += 6 * unit) ctx.fillRect(at - unit / 2, bbox.top + y, unit, 3 * unit);
        ctx.fill(new Path2D(`M${at - 5 * unit} ${bbox.top - 4 * unit}h${10 * unit}l${-5 * unit} ${8 * unit}z`));
      }
    }
    ctx.restore();
  }

  function makePlot(node) {
    const name = node.dataset.plot;
    const box = node.querySelector("div");
    const isResult = name === "result";
    const size = () => ({ width: box.clientWidth, height: box.clientHeight });
    const axis = { font: FONT, stroke: () => colour("muted"), grid: { stroke: () => colour("line"), width: 1 }, ticks: { show: false } };

    // The point under the cursor, or else the last.
    function tell(plot) {
      const place = plot.cursor.idx ?? curve.times.length - 1;
      const value = curve[name][place];
      const words = value === null ? "no price" : value === undefined ? "" : figure(value, curve.decimals);
      node.querySelector("span").textContent = words && `${words} at ${when(curve.times[place])}`;
    }

    // A result is read against zero. A line that is flat gets some room around it.
    function range(plot, least, most) {
      if (least === null) return [0, 1];
      if (isResult) [least, most] = [Math.min(least, 0), Math.max(most, 0)];
      const room = Math.max((most - least) * 0.08, 5 * 10 ** -curve.decimals);
      return [least - room, most + room];
    }

    const plot = new uPlot(
      {
        ...size(),
        padding: [10, 20, 0, 0],
        tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), zone),
        legend: { show: false },
        cursor: { y: false, drag: { x: false }, sync: { key: "curves" } },
        scales: { y: { range } },
        axes: [
          { ...axis, size: 26, space: 70, values: timeLabels },
          { ...axis, size: valueRoom, values: valueLabels },
        ],
        series: [{}, { stroke: () => colour("info"), width: 2, points: { show: false } }],
        hooks: { drawAxes: [drawMarks], setCursor: [tell], setData: [tell] },
      },
      [[], []],
      box,
    );
    new ResizeObserver(() => plot.setSize(size())).observe(box);
    return () => plot.setData([curve.times, curve[name]]);
  }

  const plots = [...panel.querySelectorAll("[data-plot]")].map(makePlot);

  function markInWords({ kind, since, until, words }) {
    const [from, to] = [since, until].map(when);
    const time = from === to ? from : `${from} to ${to.replace(from.slice(0, 11), "")}`;
    return Object.assign(document.createElement("li"), { className: kind, textContent: `${words} (${time})` });
  }

  function draw() {
    for (const redraw of plots) redraw();
    list.replaceChildren(...curve.marks.toReversed().map(markInWords));
    list.hidden = !curve.marks.length;
  }

  function say(words, isOutdated) {
    note.textContent = words;
    note.hidden = !words;
    panel.classList.toggle("outdated", isOutdated);
  }

  let timer = 0;
  let latest = 0;

  async function refresh() {
    clearTimeout(timer);
    if (document.hidden) return panel.classList.add("outdated");
    const turn = ++latest;
    const { of, span } = Object.fromEntries(new FormData(form));
    const address = `${source}?${of}&${new URLSearchParams({ span, currency })}`;
    const fresh = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) })
      .then((reply) => (reply.ok ? reply.json() : null))
      .catch(() => null);
    if (turn !== latest) return;
    if (fresh) {
      curve = fresh;
      draw();
      say(curve.missing && `Incomplete: no price of ${curve.missing} for some or all of this time.`, false);
    } else say("The curve could not be read, and is not current. Trying again.", true);
    timer = setTimeout(refresh, 1000 * (fresh?.refresh ?? RETRY_SECONDS));
  }

  // One account's curve must never stand under another's name.
  form.addEventListener("change", () => {
    curve = NOTHING;
    draw();
    refresh();
  });
  document.addEventListener("visibilitychange", refresh);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  refresh();
})();
