// The table of a batch's files.

const STATUSES = ["clean", "faults", "failed", "incomplete", "incomplete"]; // By exit status; the last is nothing compared.
const byName = new Intl.Collator("en", { numeric: true }).compare;
const countOf = (file, test) => file.groups.filter(test).reduce((sum, group) => sum + group.count, 0);
const isNewFault = (entry) => entry.status === "new" && KINDS[entry.kind].fault;

function worstCell(file) {
  const worst = file.findings.find(isNewFault);
  return make("span", {}, worst && mark(worst.kind), worst && [nameOf(worst), sizeOf(worst)].filter(Boolean).join(" \u00b7 "));
}

// Each is sorted by its `value`, and shows that number unless it has a `cell`.
const FILE_COLUMNS = [
  ["file", "File", (file) => file.path, (file) => make("a", { href: linkTo(file) }, file.path)],
  ["result", "Result", (file) => report.files.length - file.place,
    (file) => make("span", { className: STATUSES[file.status] }, file.result)],
  ["worst", "Worst fault", (file) => file.severity, worstCell],
  ["faults", "New faults", (file) => countOf(file, isNewFault)],
  ["must-fix", "Must fix", (file) => countOf(file, (group) => group.must_fix)],
  ["unchecked", "Not checked", (file) => file.unchecked.length],
  ["fixed", "Fixed", (file) => file.fixed.length],
  ["accepted", "Accepted", (file) => countOf(file, (group) => group.status === "accepted")],
  ["hidden", "Hidden by rules", (file) => file.hidden_by_rules],
  ["warnings", "Warnings", (file) => file.warnings.length],
].map(([key, title, value, cell]) => ({ key, title, value, cell, className: cell ? "name" : "number" }))
  .filter(({ key, value }) => ["file", "result", "faults"].includes(key) || report.files.some((file) => value(file) > 0));
const WORST_FILES_FIRST = "-result";
let fileOrder = WORST_FILES_FIRST; // A column's key, after a minus if it descends.

/** The address of a file, or of the list. Either keeps the list's filter and order. */
const linkTo = (file) => fragment({ file: file?.path, ...listState() });
const listState = () => ({ files: $("file-search").value, order: fileOrder !== WORST_FILES_FIRST && fileOrder });

function fileCell({ title, value, cell, className }, file) {
  const element = make("td", { className }, cell ? cell(file) : value(file) > 0 && whole(value(file)));
  element.dataset.title = title; // A narrow window has no room for headings above the cells.
  return element;
}

function showFiles() {
  const descending = fileOrder.startsWith("-");
  const column = FILE_COLUMNS.find(({ key }) => key === fileOrder.replace(/^-/, "")) ?? FILE_COLUMNS[1];
  $("file-columns").replaceChildren(make("tr", {}, ...FILE_COLUMNS.map((each) => {
    const cell = make("th", { className: each.className }, make("button", { id: `order-${each.key}` }, each.title));
    if (each === column) cell.setAttribute("aria-sort", descending ? "descending" : "ascending");
    cell.firstChild.onclick = () => {
      fileOrder = ((each === column ? !descending : each.key !== "file") ? "-" : "") + each.key;
      showFiles();
      $(`order-${each.key}`).focus();
    };
    return cell;
  })));
  const sign = descending ? -1 : 1;
  const files = report.files.map((file) => ({ file, key: String(column.value(file)) }))
    .filter(({ file }) => file.path.toLowerCase().includes($("file-search").value.toLowerCase()))
    .sort((one, other) => sign * byName(one.key, other.key) || one.file.place - other.file.place);
  $("files").replaceChildren(...files.map(({ file }) => make("tr", { file, onclick: () => (location.hash = linkTo(file)) },
    ...FILE_COLUMNS.map((each) => fileCell(each, file)))));
  rememberView(listState());
}
