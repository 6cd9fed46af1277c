/** Whatever order they are shown in, the worst is the one that the report lists first. */
const worstOf = (findings) => findings.reduce((worst, finding) => (finding.place < worst.place ? finding : worst));
const rowTitle = ({ group, findings }) => (findings.length === 1 ? pairOf(findings[0]) : pair(group.a, group.b));
const foldTitle = (rows) => pair(counted(rows.length, "asset"), rows[0].group.fold);

/** A group has one picture, of its worst finding. The thumbnail is left out once a filter has taken that away. */
function cardSummary(name, { group, findings, picture }, light) {
  const worst = worstOf(findings);
  const size = measures({ ...worst, ...remediesFor(findings) });
  const oneReason = findings.every(({ reason }) => reason === worst.reason);
  return make("summary", { onpointerenter: () => light(findings), onpointerleave: () => light(null) },
    picture && worst === group.worst && make("img", { className: "thumb", src: picture.image, alt: "", loading: "lazy" }),
    make("div", {},
      make("h2", {}, name),
      make("p", {}, mark(group.kind), oneReason ? nameOf(worst) : KINDS[group.kind].name,
        size && make("span", { className: "size quiet" }, findings.length > 1 && "worst: ", size),
        group.status === "accepted" && make("span", { className: "accepted" }, "Accepted")),
      group.must_fix && make("p", { className: "must-fix" }, make("strong", {}, "Must fix"), worst.note && `: ${worst.note}`)),
    make("span", { className: "count", title: counted(findings.length, "finding") }, whole(findings.length)));
}

/** One row for several groups that share an asset. Opened, it lists them. */
function foldCard(rows, actions) {
  const findings = rows.flatMap((row) => row.findings);
  const worst = worstOf(findings);
  const rowOf = (finding) => rows.findIndex((row) => row.findings.includes(finding));
  const list = make("div");
  const card = make("details", { className: "group fold", worst },
    cardSummary(foldTitle(rows), { ...rows[rowOf(worst)], findings }, actions.light),
    make("div", { className: "detail" }, list));
  const reveal = paged(list, list, rows, 50, (row) => groupCard(row, actions));
  card.groupOf = (finding) => {
    card.open = true;
    return reveal(rowOf(finding));
  };
  return card;
}

/** A group's row in the list. Opened, it shows the worst pair large, and a table of the findings. */
function groupCard(row, { choose, light }) {
  const { group, findings, picture } = row;
  const worst = worstOf(findings);
  const card = make("details", { className: "group", worst }, cardSummary(rowTitle(row), row, light));
  const caption = make("p", { className: "caption" });
  let reveal = null;
  function pick(finding, line) {
    const other = finding && finding !== group.worst;
    const whose = (each) => pairOf(each) + ("start" in each ? `, frame ${frame(each.start)}` : "");
    const not = other && (whose(finding) === whose(group.worst) ? "the place that is chosen" : whose(finding));
    caption.textContent = `Pictured: ${whose(group.worst)}${other ? `, the worst of its group, and not ${not}` : ""}`;
    caption.classList.toggle("incomplete", Boolean(other));
    choose(finding, findings, line);
  }
  function fill() {
    if (reveal) return;
    const [table, showRow] = findingTable(findings, pick);
    reveal = showRow;
    card.append(make("div", { className: "detail" }, pictureView(group, picture, caption), table));
  }
  card.firstChild.addEventListener("click", () => {
    fill();
    pick(card.open ? null : worst);
  });
  card.addEventListener("toggle", fill);
  card.groupOf = () => card;
  card.openAt = (finding) => {
    fill();
    card.open = true;
    const line = reveal(findings.indexOf(finding));
    pick(finding, line);
    for (const element of [card, line]) element.scrollIntoView({ block: "nearest" });
  };
  return card;
}

function pictureView(group, picture, caption) {
  const { worst } = group;
  const meaning = make("p", {}, KINDS[group.kind].meaning, picture && "start" in worst && " Shown at first contact.");
  if (!picture) return make("div", { className: "view" }, meaning);
  const length = roundStep(picture.width / 4);
  const ruler = make("span", { className: "ruler" }, metres(length));
  ruler.style.width = `${(100 * length) / picture.width}%`;
  const crossing = "depth" in worst ? "Where they cross, seen through both" : "The place";
  const legend = [
    ["first", label(picture.swapped ? worst.b : worst.a)],
    ["second", label(picture.swapped ? worst.a : worst.b)],
    ["covered", picture.shows.includes("covered") && "Inside or behind it"],
    ["crossing", picture.shows.includes("crossing") && (KINDS[group.kind].dimensioned ? "The gap" : crossing)],
    ["patch", picture.shows.includes("patch") && "Faces that flicker"],
    ["crossing", picture.shows.includes("tint") && "The faces at fault"],
    ["ghost", picture.shows.includes("ghost") && ("start" in worst ? "Ticks before and after" : "What moves")],
  ].filter(([, text]) => text);
  return make("div", { className: "view" },
    make("div", { className: "picture" },
      make("img", { src: picture.image, alt: pairOf(worst) }), ruler),
    make("div", { className: "about" }, caption, meaning,
      make("ul", { className: "legend" }, ...legend.map(([className, text]) => make("li", { className }, text)))));
}

function findingTable(findings, choose) {
  const place = (f) => f.point?.map((x) => String(Number(x.toFixed(2)))).join(", ");
  const any = (key) => findings.some((finding) => key in finding);
  const titles = new Set(findings.flatMap((finding) => factsOf(finding).map(({ title }) => title)));
  const columns = [
    ["Object", "name", (f) => label(f.a)],
    ["Against", "name", (f) => label(f.b) || KINDS[f.kind].alone],
    ...[...titles].map((title) => [title, "number", (f) => factsOf(f).find((fact) => fact.title === title)?.text]),
    ["At x, y, z (m)", "number", place],
    ...(any("note") ? [["Note", "name", (f) => f.note]] : []),
  ];
  const body = make("tbody");
  const head = make("tr", {}, ...columns.map(([title, className]) => make("th", { className }, title)));
  const table = make("table", {}, make("thead", {}, head), body);
  const frame = make("div", { className: "scroll" }, table);
  const row = (finding) => make("tr", {
    tabIndex: 0,
    onclick: (event) => choose(finding, event.currentTarget),
    onkeydown: (event) => event.key === "Enter" && event.currentTarget.click(),
  }, ...columns.map(([, className, text]) => make("td", { className }, text(finding))));
  return [frame, paged(body, table, findings, 25, row)];
}
