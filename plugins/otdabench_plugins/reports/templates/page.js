const filter = document.getElementById("filter");
const isHeading = (row) => row.classList.contains("group");

// A row stays if each word is in its text, its group's heading or its table's title.
function show(table) {
  const words = filter.value.toLowerCase().replaceAll("->", "→").split(/\s+/).filter(Boolean);
  const section = table.closest("section");
  const title = section.querySelector("h2").textContent;
  let heading = null;
  section.hidden = words.length > 0;
  for (const row of table.tBodies[0].rows) {
    if (isHeading(row)) {
      heading = row;
      row.hidden = true;
      continue;
    }
    const labels = [...row.querySelectorAll("td:not(.number, .tail), td.absent")];
    const group = row.cells[0].dataset.group ?? "";
    const text = [title, group, ...labels.map((cell) => cell.textContent)].join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
    if (row.hidden) continue;
    section.hidden = false;
    if (heading && group && !table.classList.contains("sorted")) heading.hidden = false;
  }
}

// Cells without a number come last, whichever way the column is sorted.
function sorted(rows, column, numeric, sign) {
  const cellOf = (row) => row.querySelectorAll("td:not(.tail)")[column];
  return rows.filter((row) => !isHeading(row)).sort((first, second) => {
    const [a, b] = [cellOf(first), cellOf(second)];
    if (!numeric) return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    const absent = !("value" in a.dataset) - !("value" in b.dataset);
    return absent || sign * (a.dataset.value - b.dataset.value) || 0;
  });
}

// The first column stays in view while a wide table scrolls, and so do Average and what follows it.
function pin(table) {
  const headers = [...table.tHead.lastElementChild.cells];
  const start = headers.findIndex((header) => "pinned" in header.dataset);
  if (start < 0) return;
  const count = headers.length - start;
  for (const row of table.rows) {
    if (isHeading(row) || row.classList.contains("spans")) continue;
    // A column of numbers has two cells in the body.
    const cells = [...row.cells].slice(row.parentNode === table.tHead ? -count : -2 * count);
    let right = 0;
    for (const cell of cells.reverse()) {
      cell.classList.add("pinned");
      cell.style.right = `${right}px`;
      right += cell.getBoundingClientRect().width;
    }
    cells.at(-1).classList.add("edge");
  }
}

for (const table of document.querySelectorAll("table")) {
  new ResizeObserver(() => pin(table)).observe(table);
  pin(table);
  const original = [...table.tBodies[0].rows];
  const headers = [...table.tHead.lastElementChild.cells];
  headers.forEach((header, column) => {
    const numeric = header.classList.contains("number");
    // A third click restores the groups.
    const cycle = numeric ? ["descending", "ascending"] : ["ascending", "descending"];
    header.addEventListener("click", () => {
      const order = cycle[cycle.indexOf(header.getAttribute("aria-sort")) + 1];
      for (const other of headers) other.removeAttribute("aria-sort");
      if (order) header.setAttribute("aria-sort", order);
      table.classList.toggle("sorted", Boolean(order));
      const sign = order === "ascending" ? 1 : -1;
      table.tBodies[0].append(...(order ? sorted(original, column, numeric, sign) : original));
      show(table);
    });
  });
  filter.addEventListener("input", () => show(table));
}
