function cardSummary(name, { group, findings, picture }, light) {
  const size = measures(findings[0]);
  return make("summary", { onpointerenter: () => light(findings), onpointerleave: () => light(null) },
    picture && make("img", { className: "thumb", src: picture.image, alt: "", loading: "lazy" }),
    make("div", {},
      make("h2", {}, name),
      make("p", {}, mark(group.kind), KINDS[group.kind].name,
        size && make("span", { className: "size quiet" }, findings.length > 1 && "worst: ", size),
        group.must_fix && make("strong", { className: "must-fix" }, " Must fix", findings[0].note && `: ${findings[0].note}`),
        group.status === "accepted" && make("span", { className: "accepted" }, "Accepted"))),
    make("span", { className: "count", title: counted(findings.length, "finding") }, whole(findings.length)));
}

/** One row for several groups that share an asset. Opened, it lists them. */
function foldCard(rows, actions) {
  const findings = rows.flatMap((row) => row.findings);
  const name = pair(counted(rows.length, "asset"), rows[0].group.fold);
  const list = make("div");
  const card = make("details", { className: "group fold" },
    cardSummary(name, { ...rows[0], findings }, actions.light), make("div", { className: "detail" }, list));
  const reveal = paged(list, list, rows, 50, (row) => groupCard(row, actions));
  card.openAt = (finding) => {
    card.open = true;
    return reveal(rows.findIndex((row) => row.findings.includes(finding))).openAt(finding);
  };
  return card;
}

/** A group's row in the list. Opened, it shows the worst pair large, and a table of the findings. */
function groupCard(row, { choose, light }) {
  const { group, findings, picture } = row;
  const worst = findings[0];
  const name = group.count === 1 ? pair(label(worst.a), label(worst.b)) : pair(group.a, group.b);
  const card = make("details", { className: "group" }, cardSummary(name, row, light));
  let reveal = null;
  function fill() {
    if (reveal) return;
    const [table, showRow] = findingTable(findings, choose);
    reveal = showRow;
    card.append(make("div", { className: "detail" }, pictureView(group, picture), table));
  }
  card.firstChild.addEventListener("click", () => {
    fill();
    choose(card.open ? null : worst, findings);
  });
  card.addEventListener("toggle", fill);
  card.openAt = (finding) => {
    fill();
    card.open = true;
    const line = reveal(findings.indexOf(finding));
    choose(finding, findings, line);
    for (const element of [card, line]) element.scrollIntoView({ block: "nearest" });
  };
  return card;
}

function pictureView(group, picture) {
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
      make("img", { src: picture.image, alt: pair(label(worst.a), label(worst.b)) }), ruler),
    make("div", { className: "about" }, meaning,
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
    onclick: (event) => choose(finding, findings, event.currentTarget),
    onkeydown: (event) => event.key === "Enter" && event.currentTarget.click(),
  }, ...columns.map(([, className, text]) => make("td", { className }, text(finding))));
  return [frame, paged(body, table, findings, 25, row)];
}
