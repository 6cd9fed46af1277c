// One level with its filters. The address's fragment holds the view, by the file's path and the findings' ids.

const SCREEN_ROWS = 20;
const view = { file: null, kinds: new Set(), findings: [], cards: [], opened: null, lit: null, chosen: null };
const levelMap = new LevelMap($("map"), jumpTo);
const timeline = new Timeline($("timeline"), jumpTo);
let revealCard = null;

// Each orders findings. Groups follow their first findings, except by count.
const ORDERS = {
  worst: () => 0,
  count: () => 0,
  depth: (f, g) => (g.depth ?? -1) - (f.depth ?? -1),
  name: (f, g) => byName(label(f.a), label(g.a)) || byName(label(f.b), label(g.b)),
  time: (f, g) => (f.start ?? Number.MAX_VALUE) - (g.start ?? Number.MAX_VALUE),
};

function redraw() {
  levelMap.show(view);
  timeline.show(view);
}

function light(findings) {
  view.lit = findings ?? view.opened;
  redraw();
}

function choose(finding, siblings, row) {
  document.querySelector("tr.chosen")?.classList.remove("chosen");
  row?.classList.add("chosen");
  view.chosen = finding;
  view.opened = finding ? siblings : null;
  light(null);
  rememberLevel();
}

const cardOf = (finding) => revealCard(view.cards.findIndex((rows) => rows.some((row) => row.findings.includes(finding))));

function jumpTo(finding) {
  if (!finding) return choose(null);
  for (const card of document.querySelectorAll(".group[open]")) card.open = false;
  cardOf(finding).groupOf(finding).openAt(finding);
}

const firstStatus = (file) => (file.groups.some((group) => group.status === "new") ? "new" : "all");

function rememberLevel() {
  if (!view.file) return;
  const open = (selector) => [...document.querySelectorAll(selector)].map((card) => card.worst)
    .filter((worst) => selector === ".fold[open]" || worst.group !== view.chosen?.group).map(({ id }) => id).join(" ");
  rememberView({
    file: view.file.path,
    search: $("search").value,
    status: $("status").value !== firstStatus(view.file) && $("status").value,
    sort: $("sort").value !== "worst" && $("sort").value,
    kinds: [...view.kinds].join(" "),
    folds: open(".fold[open]"),
    cards: open("#groups > div > .group[open]:not(.fold), .fold[open] .group[open]"),
    finding: view.chosen?.id,
    ...listState(),
  });
}

/** The rows of each card: one group, or in a list that is too long for a screen, all that share a fold. */
function cardsOf(findings, byCount) {
  const { groups, figures } = view.file;
  const rows = new Map();
  for (const finding of findings) {
    const { group } = finding;
    if (!rows.has(group)) rows.set(group, { group: groups[group], findings: [], picture: figures?.pictures[group] });
    rows.get(group).findings.push(finding);
  }
  const size = (card) => card.reduce((sum, row) => sum + row.findings.length, 0);
  const ordered = (cards) => (byCount ? cards.sort((one, other) => size(other) - size(one)) : cards);
  const cards = new Map();
  for (const [row] of ordered([...rows.values()].map((each) => [each]))) {
    const { kind, status, fold } = row.group;
    const key = fold !== undefined && rows.size > SCREEN_ROWS ? [kind, status, fold].join() : row;
    cards.set(key, [...(cards.get(key) ?? []), row]);
  }
  return ordered([...cards.values()]);
}

function showKinds(findings) {
  $("kinds").replaceChildren(...Object.keys(KINDS).flatMap((kind) => {
    if (!view.file.groups.some((group) => group.kind === kind)) return [];
    const count = findings.filter((finding) => finding.kind === kind).length;
    const button = make("button", { id: `kind-${kind}`, title: KINDS[kind].meaning },
      mark(kind), `${KINDS[kind].name} `, make("b", {}, whole(count)));
    button.setAttribute("aria-pressed", view.kinds.has(kind));
    button.onclick = () => {
      if (!view.kinds.delete(kind)) view.kinds.add(kind);
      showFindings();
      $(button.id).focus();
    };
    return [button];
  }));
}

/** Findings by their own names, note or id. Failing that, a card's title finds all that are on the card. */
function search(findings, query) {
  const tidy = (text) => text.toLowerCase().replace(/\s+[x\u00d7]\s+/g, " ").trim();
  const words = tidy(query).split(/\s+/);
  const has = (...texts) => words.every((word) => texts.some((text) => text?.toLowerCase().includes(word)));
  const found = new Set(cardsOf(findings).flatMap((rows) => rows.flatMap((row) => {
    if (rows.length > 1 && tidy(foldTitle(rows)) === tidy(query)) return row.findings;
    const title = pair(row.group.a, row.group.b);
    if (row.findings.length > 1 && tidy(title) === tidy(query)) return row.findings;
    const own = row.findings.filter((finding) => has(pairOf(finding), finding.note, finding.id));
    return own.length || !has(title) ? own : row.findings;
  })));
  return findings.filter((finding) => found.has(finding));
}

function showFindings() {
  const { file } = view;
  const [status, order] = [$("status").value, $("sort").value];
  const wanted = (finding) => [finding.status, "all", finding.must_fix && "must-fix"].includes(status);
  const found = search(file.findings.filter(wanted), $("search").value);
  showKinds(found);
  view.findings = found.filter((finding) => !view.kinds.size || view.kinds.has(finding.kind)).sort(ORDERS[order]);
  view.cards = cardsOf(view.findings, order === "count");
  const part = view.findings.length < file.findings.length ? `${whole(view.findings.length)} of ` : "";
  $("shown").textContent = view.findings.length
    ? `${part}${counted(file.findings.length, "finding")} in ${counted(view.cards.flat().length, "group")}`
    : "No finding matches these filters.";
  const list = make("div");
  $("groups").replaceChildren(list);
  const card = (rows) => (rows.length > 1 ? foldCard(rows, { choose, light }) : groupCard(rows[0], { choose, light }));
  revealCard = paged(list, list, view.cards, 50, card);
  choose(null);
}

function notice(status, heading, lines, open = true) {
  if (!lines.length) return "";
  const list = make("ul");
  const box = make("details", { className: `notice ${status}`, open }, make("summary", {}, heading), list);
  paged(list, list, lines, 200, (line) => make("li", {}, line));
  return box;
}

const counting = (heading, lines) => [`${heading} (${whole(lines.length)})`, lines];

function showHeader(title, tally, status, coverage, conditions = []) {
  document.title = `${title} \u2013 Collision Check`;
  $("title").textContent = title;
  Object.assign($("tally"), { textContent: tally, className: STATUSES[status] });
  $("coverage").textContent = coverage;
  $("conditions").replaceChildren(...conditions.map(([name, value]) =>
    make("li", {}, make("span", { className: "quiet" }, `${name}: `), value)));
}

function showNotices(file) {
  const inWords = (finding) => `${pairOf(finding)}: ${[nameOf(finding), measures(finding)].filter(Boolean).join(", ")}`;
  const marked = file.findings.filter((finding) => finding.must_fix).map((finding) =>
    make("span", {}, make("a", { href: fragment({ file: file.path, finding: finding.id, ...listState() }) }, inWords(finding)),
      finding.note && ` \u2013 ${finding.note}`));
  const hidden = file.hidden?.map((finding) => `${inWords(finding)} \u2013 ${finding.rule}`) ?? [];
  const rules = file.settings?.rules ?? [];
  $("notices").replaceChildren(
    notice("failed", "Error", file.error ? [file.error] : []),
    notice("faults", "Not fine", file.verdict["not fine"]),
    notice("clean", "Checked and fine", file.verdict.fine),
    notice("quiet", "Not looked at", file.verdict["not looked at"]),
    notice("faults", ...counting("Must fix", marked)),
    notice("incomplete", ...counting("Not checked", file.unchecked)),
    notice("incomplete", ...counting("Warnings", file.warnings)),
    notice("clean", ...counting("Fixed since the baseline", file.fixed)),
    notice("quiet", ...counting("Rules", rules), false),
    notice("quiet", ...counting("Hidden by rules", hidden), false));
}

const sayOfLink = (text) => $("notices").prepend(notice("incomplete", "This link is out of date", [text]));

function showLevel(file, address) {
  const words = (key) => address.get(key)?.split(" ") ?? [];
  const present = (kind) => file.groups.some((group) => group.kind === kind);
  Object.assign(view, { file, kinds: new Set(words("kinds").filter(present)) });
  file.findings.forEach((finding, place) => {
    finding.place = place;
    file.groups[finding.group].worst ??= finding;
  });
  showHeader(file.path, file.tally, file.status, file.coverage, file.conditions);
  showNotices(file);
  const map = file.figures?.map;
  const moves = file.findings.some((finding) => "start" in finding);
  $("level").hidden = !file.findings.length && !map;
  $("list").hidden = !file.findings.length;
  $("map-figure").hidden = !map;
  $("timeline-figure").hidden = !moves;
  $("map-figure").parentNode.hidden = !map && !moves;
  $("map-caption").textContent = `Seen from the ${map?.view}. Click a marker, drag to pan, scroll to zoom.`;
  const marked = file.groups.some((group) => group.must_fix);
  const mixed = new Set(file.groups.map((group) => group.status)).size > 1;
  $("sort").querySelector("[value=time]").hidden = !moves;
  $("status").querySelector("[value=must-fix]").hidden = !marked;
  $("status").hidden = !mixed && !marked;
  for (const [id, usual] of [["status", firstStatus(file)], ["sort", "worst"]]) {
    $(id).value = address.get(id);
    if ($(id).hidden || $(id).selectedOptions[0]?.hidden !== false) $(id).value = usual;
  }
  $("search").value = address.get("search") ?? "";
  levelMap.load(map, file.findings);
  showFindings();
  reopen(words("folds"), words("cards"), address.get("finding"));
}

/** Opens the cards that an address names. A filter gives way to its finding, which may have been accepted since. */
function reopen(folds, cards, id) {
  const named = (ids) => view.findings.filter((finding) => ids.includes(finding.id));
  const chosen = view.file.findings.find((finding) => finding.id === id);
  if (chosen && !view.findings.includes(chosen)) {
    [$("search").value, $("status").value] = ["", "all"];
    view.kinds.clear();
    showFindings();
  }
  for (const finding of named(folds)) cardOf(finding).groupOf(finding);
  for (const finding of named(cards)) cardOf(finding).groupOf(finding).openAt(finding);
  if (chosen) cardOf(chosen).groupOf(chosen).openAt(chosen);
  else choose(null);
  if (id && !chosen) sayOfLink(`Finding ${id} is not in this report. It was fixed or hidden by a rule, or has changed.`);
}

function route() {
  const address = new URLSearchParams(location.hash.slice(1));
  const [path, alone, left] = [address.get("file"), report.files.length === 1, view.file];
  const named = report.files.find((file) => fragment({ path: file.path }) === fragment({ path }));
  const file = named ?? report.files[alone ? 0 : Number(location.hash.slice(1)) - 1]; // `#3` is the third file.
  $("file-search").value = address.get("files") ?? "";
  fileOrder = address.get("order") ?? WORST_FILES_FIRST;
  $("batch").hidden = Boolean(file);
  Object.assign($("back"), { hidden: !file || alone, href: linkTo(null) });
  scrollTo(0, 0);
  if (file) {
    showLevel(file, address);
  } else {
    view.file = null;
    $("level").hidden = true;
    $("notices").replaceChildren();
    showHeader(counted(report.files.length, "file"), report.tally, report.status, report.verdicts);
    showFiles();
    [...$("files").children].find((row) => row.file === left)?.scrollIntoView({ block: "center" });
  }
  if (path && !named) sayOfLink(`${path} is not in this report.`);
}

for (const id of ["search", "status", "sort"]) $(id).addEventListener("input", showFindings);
$("groups").addEventListener("toggle", rememberLevel, true);
$("file-search").addEventListener("input", showFiles);
$("zoom-in").onclick = () => levelMap.zoomBy(1.6);
$("zoom-out").onclick = () => levelMap.zoomBy(1 / 1.6);
$("zoom-fit").onclick = () => levelMap.fit();
history.scrollRestoration = "manual";
addEventListener("hashchange", route);
route();
