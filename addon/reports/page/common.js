"use strict";
// Names from the level only ever enter the page as text nodes, through `make`.

const $ = (id) => document.getElementById(id);
const report = JSON.parse($("data").textContent);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

// Each kind has a shape as well as a colour, for those who cannot tell the colours apart.
const SYMBOLS = {
  circle: "M-1 0A1 1 0 1 0 1 0A1 1 0 1 0 -1 0Z",
  square: "M-.9 -.9H.9V.9H-.9Z",
  diamond: "M0 -1.2L1.2 0L0 1.2L-1.2 0Z",
  up: "M0 -1.15L1.15 .95H-1.15Z",
  down: "M0 1.15L1.15 -.95H-1.15Z",
};
const KINDS = report.kinds;
for (const kind of Object.values(KINDS)) {
  kind.outline = SYMBOLS[kind.symbol];
  kind.path = new Path2D(kind.outline);
}

function mark(kind) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("class", "mark");
  svg.setAttribute("viewBox", "-1.3 -1.3 2.6 2.6");
  path.setAttribute("d", KINDS[kind].outline);
  path.setAttribute("fill", KINDS[kind].colour);
  svg.append(path);
  return svg;
}

const rounded = (value) => Number(value.toPrecision(3));
const whole = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const label = (side) => (side ? [side.object, side.instance].filter(Boolean).join(" / ") : "");
const pair = (a, b) => (b ? `${a} \u00d7 ${b}` : a);
const frame = (time) => String(Number(time.toFixed(2)));
const frames = (start, end) => [...new Set([frame(start), frame(end)])].join("\u2013");

function metres(value) {
  const [scale, unit] = rounded(value) >= 1 ? [1, "m"] : rounded(value) >= 0.01 ? [100, "cm"] : [1000, "mm"];
  return `${rounded(value * scale)} ${unit}`;
}

const squareMetres = (value) => (value >= 0.01 ? `${rounded(value)} m\u00b2` : `${rounded(value * 1e4)} cm\u00b2`);

const UNITS = { m: metres, m2: squareMetres, Hz: (value) => `${whole(Math.ceil(value))} Hz`, degrees: (value) => `${rounded(value)}\u00b0` };

/** What a finding has: for each, its column's title, its text, and that text in a sentence. */
function factsOf(finding) {
  const { reasons, measures } = KINDS[finding.kind];
  const facts = [];
  const add = (key, title, text, phrase) => facts.push({ key, title, text, phrase: phrase.split("{}").join(text) });
  if ("start" in finding) add("start", "Frames", frames(finding.start, finding.end), "frame {}");
  if (finding.reason) add("reason", "Reason", reasons[finding.reason], "");
  for (const [key, unit, title, phrase, noneIfZero] of measures[finding.reason ?? ""]) {
    if (!(key in finding) || (noneIfZero && !finding[key])) continue;
    add(key, title, UNITS[unit]?.(finding[key]) ?? `${rounded(finding[key])} ${unit}`, phrase);
  }
  if ("deepest_frame" in finding) add("deepest_frame", "Deepest Frame", frame(finding.deepest_frame), "");
  if ("closest_frame" in finding) add("closest_frame", "Closest On", frame(finding.closest_frame), "closest on frame {}");
  for (const [key, [title, phrase]] of Object.entries(report.names)) {
    if (key in finding) add(key, title, finding[key], phrase);
  }
  return facts;
}

/** The tick rate, speed and thickness that would do for all of these findings. */
function remediesFor(findings) {
  const found = {};
  for (const [key, strictest] of Object.entries(report.remedies)) {
    for (const finding of findings) if (key in finding) found[key] = Math[strictest](finding[key], found[key] ?? finding[key]);
  }
  return found;
}

const measures = (finding) => factsOf(finding).map(({ phrase }) => phrase).filter(Boolean).join(", ");

/** What heads a finding's row in the panel: its reason or else its kind, and one figure. */
const nameOf = (finding) => KINDS[finding.kind].reasons[finding.reason] ?? KINDS[finding.kind].name;

function sizeOf(finding) {
  const facts = factsOf(finding).filter(({ phrase }) => phrase);
  return (facts.find(({ key }) => key === KINDS[finding.kind].headline) ?? facts[0])?.phrase;
}

const pairOf = (finding) => pair(label(finding.a), label(finding.b));

/** An address's fragment, without the values that are empty. */
const fragment = (values) => `#${new URLSearchParams(Object.entries(values).filter(([, value]) => value))}`;

let wantedFragment = null;

/** Puts the view in the address, without a step in the browser's history. */
function rememberView(values) {
  wantedFragment = fragment(values);
  // Only once the view is whole: a reload would keep an address that was written halfway.
  queueMicrotask(() => {
    try {
      if (wantedFragment !== (location.hash || "#")) history.replaceState(null, "", wantedFragment);
    } catch {
      // A sandboxed frame may not, and Safari limits how often. The page works without it.
    }
  });
}

/** The greatest of 1, 2, 5, 10, 20... that is at most `limit`. */
function roundStep(limit) {
  const power = 10 ** Math.floor(Math.log10(limit));
  return power * ([5, 2].find((step) => step * power <= limit) ?? 1);
}

/** Clears a canvas to its size on the page, and returns a context that draws in CSS pixels. */
function freshContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  return context;
}

const themeColour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** Gives a canvas tooltips and clicks. `findingAt(x, y)` says what is under the pointer. */
function makePickable(canvas, findingAt, choose) {
  let pressed = null;
  canvas.addEventListener("pointerdown", (event) => (pressed = event));
  canvas.addEventListener("pointerleave", () => ($("tip").hidden = true));
  canvas.addEventListener("pointermove", (event) => {
    const finding = event.buttons ? null : findingAt(event.offsetX, event.offsetY);
    canvas.style.cursor = finding ? "pointer" : "";
    $("tip").hidden = !finding;
    if (!finding) return;
    const what = [nameOf(finding), measures(finding)].filter(Boolean).join(": ");
    $("tip").textContent = `${pairOf(finding)}\n${what}`;
    $("tip").style.left = `${Math.min(event.clientX + 14, innerWidth - $("tip").offsetWidth - 8)}px`;
    $("tip").style.top = `${Math.min(event.clientY + 14, innerHeight - $("tip").offsetHeight - 8)}px`;
  });
  canvas.addEventListener("click", (event) => {
    const dragged = pressed && Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) > 4;
    if (!dragged) choose(findingAt(event.offsetX, event.offsetY));
  });
}

/** Fills `parent` a page at a time, with a button after `anchor`. Returns a function that shows an item by index. */
function paged(parent, anchor, items, size, render) {
  const more = make("button", { className: "more", onclick: () => reveal(parent.children.length) });
  function reveal(index) {
    const end = Math.min(items.length, (Math.floor(index / size) + 1) * size);
    for (let next = parent.children.length; next < end; next++) parent.append(render(items[next]));
    more.textContent = `Show more (${whole(items.length - parent.children.length)} left)`;
    more.hidden = parent.children.length >= items.length;
    return parent.children[index];
  }
  anchor.after(more);
  reveal(0);
  return reveal;
}
