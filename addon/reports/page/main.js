// The list of files, and one level with its filters. The address's fragment says which is shown.

const STATUSES = ["clean", "faults", "failed", "incomplete", "incomplete"]; // By exit status; the last is nothing compared.
const SCREEN_ROWS = 20;
const view = { file: null, kinds: new Set(), findings: [], cards: [], opened: null, lit: null, chosen: null };
const levelMap = new LevelMap($("map"), jumpTo);
const timeline = new Timeline($("timeline"), jumpTo);
const byName = new Intl.Collator("en", { numeric: true }).compare;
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
}

function jumpTo(finding) {
  if (!finding) return choose(null);
  for (const card of document.querySelectorAll(".group[open]")) card.open = false;
  revealCard(view.cards.findIndex((rows) => rows.some((row) => row.findings.includes(finding)))).openAt(finding);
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

function showFindings() {
  const { file } = view;
  const words = $("search").value.toLowerCase().split(/\s+/);
  const [status, order] = [$("status").value, $("sort").value];
  const found = file.findings.filter((finding) => {
    const text = [label(finding.a), label(finding.b), finding.note, finding.id].join("\n").toLowerCase();
    return [finding.status, "all"].includes(status) && words.every((word) => text.includes(word));
  });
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

function notice(status, heading, lines) {
  if (!lines.length) return "";
  const list = make("ul");
  for (const line of lines) list.append(make("li", {}, line));
  return make("details", { className: `notice ${status}`, open: true }, make("summary", {}, heading), list);
}

function showHeader(title, tally, status, coverage) {
  document.title = `${title} \u2013 Collision Check`;
  $("title").textContent = title;
  Object.assign($("tally"), { textContent: tally, className: STATUSES[status] });
  $("coverage").textContent = coverage;
}

function showLevel(file) {
  Object.assign(view, { file, kinds: new Set() });
  for (const finding of file.findings) file.groups[finding.group].worst ??= finding;
  showHeader(file.path, file.error ? "Could not be checked" : file.tally, file.status, file.coverage);
  $("notices").replaceChildren(
    notice("failed", "Error", file.error ? [file.error] : []),
    notice("incomplete", `Not checked (${whole(file.unchecked.length)})`, file.unchecked),
    notice("incomplete", `Warnings (${whole(file.warnings.length)})`, file.warnings));
  const map = file.figures?.map;
  const moves = file.findings.some((finding) => "start" in finding);
  $("level").hidden = !file.findings.length;
  $("map-figure").hidden = !map;
  $("timeline-figure").hidden = !moves;
  $("map-figure").parentNode.hidden = !map && !moves;
  $("sort").querySelector("[value=time]").hidden = !moves;
  $("map-caption").textContent = `Seen from the ${map?.view}. Click a marker, drag to pan, scroll to zoom.`;
  const statuses = new Set(file.groups.map((group) => group.status));
  Object.assign($("status"), { value: statuses.has("new") ? "new" : "all", hidden: statuses.size < 2 });
  $("search").value = "";
  $("sort").value = "worst";
  levelMap.load(map, file.findings);
  showFindings();
}

const countOf = (file, test) => file.groups.filter(test).reduce((sum, group) => sum + group.count, 0);
const RESULTS = ["Clean", "Faults", "Failed", "Not fully checked", "Nothing compared"];
const FILE_COLUMNS = [
  ["File", "name", (file) => file.path],
  ["Result", "", (file) => [0, 3, 4, 2, 1][file.status]],
  ["New faults", "number", (file) => countOf(file, (group) => group.status === "new" && KINDS[group.kind].fault)],
  ["Not checked", "number", (file) => file.unchecked.length],
  ["Accepted", "number", (file) => countOf(file, (group) => group.status === "accepted")],
  ["Hidden by rules", "number", (file) => file.hidden_by_rules],
  ["Warnings", "number", (file) => file.warnings.length],
].map(([title, className, value]) => ({ title, className, value }));
const fileOrder = { column: FILE_COLUMNS[1], descending: true };

function showFiles() {
  const { column, descending } = fileOrder;
  $("file-columns").replaceChildren(make("tr", {}, ...FILE_COLUMNS.map((each) => {
    const cell = make("th", { className: each.className }, make("button", {}, each.title));
    if (each === column) cell.setAttribute("aria-sort", descending ? "descending" : "ascending");
    cell.firstChild.onclick = () => {
      Object.assign(fileOrder, { column: each, descending: each === column ? !descending : each.className !== "name" });
      showFiles();
    };
    return cell;
  })));
  const files = report.files.map((file, index) => ({ file, link: `#${index + 1}`, key: String(column.value(file)) }))
    .filter(({ file }) => file.path.toLowerCase().includes($("file-search").value.toLowerCase()))
    .sort((one, other) => (descending ? -1 : 1) * byName(one.key, other.key));
  $("files").replaceChildren(...files.map(({ file, link }) => make("tr", { onclick: () => (location.hash = link) },
    make("td", { className: "name" }, make("a", { href: link }, file.path)),
    make("td", { className: STATUSES[file.status] }, RESULTS[file.status], file.error && `: ${file.error}`),
    ...FILE_COLUMNS.slice(2).map(({ value }) => make("td", { className: "number" }, value(file) > 0 && whole(value(file)))))));
}

function route() {
  const file = report.files[report.files.length === 1 ? 0 : Number(location.hash.slice(1)) - 1];
  $("batch").hidden = Boolean(file);
  $("back").hidden = !file || report.files.length === 1;
  if (file) return showLevel(file);
  $("level").hidden = true;
  $("notices").replaceChildren();
  showHeader(counted(report.files.length, "file"), report.tally, report.status, report.verdicts);
  showFiles();
}

for (const id of ["search", "status", "sort"]) $(id).addEventListener("input", showFindings);
$("file-search").addEventListener("input", showFiles);
$("zoom-in").onclick = () => levelMap.zoomBy(1.6);
$("zoom-out").onclick = () => levelMap.zoomBy(1 / 1.6);
$("zoom-fit").onclick = () => levelMap.fit();
addEventListener("hashchange", route);
route();
