"use strict";
const table = document.querySelector("#recordings table"), body = table.tBodies[0];
const controls = document.getElementById("controls");
const [search, count, more] = ["input", "span", "button"].map((name) => controls.querySelector(name));
const headings = [...table.tHead.rows[0].cells];
const collator = new Intl.Collator(undefined, { numeric: true });
const rows = [...body.rows];
let order = rows, limit = Number(table.dataset.firstRows), texts;

function show() {
  const wanted = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = wanted.length ? order.filter((row) => wanted.every((word) => text(row).includes(word))) : order;
  const shown = document.createDocumentFragment();
  body.replaceChildren();
  for (const row of found.slice(0, limit)) {
    row.hidden = false;
    shown.append(row);
  }
  body.append(shown);
  const [some, all] = [body.rows.length, rows.length].map((number) => number.toLocaleString("en"));
  count.textContent = `Showing ${some} of ${all}` + (wanted.length ? `; ${found.length.toLocaleString("en")} found` : "");
  more.hidden = found.length <= limit;
}

// A search is for names and labels. Among the scores' digits, "12" would be in every row.
function text(row) {
  const named = (one) => [...one.cells].filter((cell) => cell.className !== "n").map((cell) => cell.textContent);
  texts ??= new Map(rows.map((one) => [one, named(one).join(" ").toLowerCase()]));
  return texts.get(row);
}

function sort(heading) {
  const descending = heading.getAttribute("aria-sort") === "ascending";
  const keyed = order.map((row) => [row.cells[heading.cellIndex].textContent.trim().replace("−", "-"), row]);
  const empty = ([key]) => key === "" || key === "–";
  const known = keyed.filter((one) => !empty(one));
  const numbers = heading.className === "n" || known.every(([key]) => !isNaN(key));
  const compare = numbers ? (a, b) => parseFloat(a) - parseFloat(b) : collator.compare;
  known.sort(([a], [b]) => (descending ? compare(b, a) : compare(a, b)));
  order = [...known, ...keyed.filter(empty)].map(([, row]) => row);
  for (const other of headings) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  show();
}

for (const heading of headings) heading.addEventListener("click", () => sort(heading));
search.addEventListener("input", show);
more.addEventListener("click", () => {
  limit = Infinity;
  show();
  search.focus();
});
controls.hidden = false;
show();
