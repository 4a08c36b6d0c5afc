"use strict";
const one = (selector) => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const number = (count) => count.toLocaleString("en");

// A link to something that is folded or filtered away brings it out, and takes the keyboard there.
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  for (let element = target; element; element = element.parentElement) {
    element.hidden = false;
    if (element.tagName === "DETAILS") element.open = true;
  }
  target.scrollIntoView();
  target.querySelector(":scope > summary")?.focus({ preventScroll: true });
}

function sortBy(table, heading) {
  const isNumeric = heading.classList.contains("number") || "value" in (table.tBodies[0].rows[0]?.cells[heading.cellIndex].dataset ?? {});
  const order = heading.ariaSort ? heading.ariaSort === "ascending" : isNumeric;
  for (const other of all("thead th", table)) other.ariaSort = null;
  heading.ariaSort = order ? "descending" : "ascending";
  const collate = new Intl.Collator("en", { numeric: true }).compare;
  const rows = [...table.tBodies[0].rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return [cell.dataset.value ?? cell.textContent.trim(), row];
  });
  // An empty cell is no zero, so it comes last either way.
  rows.sort(([a], [b]) => (a === "") - (b === "") || (order ? -1 : 1) * (isNumeric ? a - b : collate(a, b)));
  table.tBodies[0].append(...rows.map(([, row]) => row));
}

function makeSortable(table) {
  for (const heading of all("thead th:not([data-unsorted])", table)) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(table, heading));
    heading.append(button);
  }
}

function filterRuns() {
  const words = one("#filter").value.toLowerCase().split(/\s+/);
  const outcome = one("#outcome").value;
  const rows = all("#runs tbody tr");
  const kept = new Set();
  for (const row of rows) {
    const text = `${row.textContent} ${row.dataset.words}`.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word)) || (outcome !== "" && row.dataset.outcome !== outcome);
    if (!row.hidden) kept.add(row.dataset.run);
  }
  for (const mark of all("#grid .mark")) mark.hidden = !kept.has(mark.dataset.run);
  for (const row of all("#grid tbody tr")) row.hidden = !row.querySelector(".mark:not([hidden])");
  one("#count").value = `${number(kept.size)} of ${number(rows.length)} runs`;
}

const MOST_UNFOLDED = 30;
const MOST_HIGHLIGHTS = 1000;
let turns;

function highlight(pattern, found) {
  const marks = new Highlight();
  for (const turn of found) {
    const walker = document.createTreeWalker(turn, NodeFilter.SHOW_TEXT);
    while (walker.nextNode() && marks.size < MOST_HIGHLIGHTS) {
      const node = walker.currentNode;
      for (const match of [...node.data.matchAll(pattern)].slice(0, 50)) {
        const range = new Range();
        range.setStart(node, match.index);
        range.setEnd(node, match.index + match[0].length);
        marks.add(range);
      }
    }
  }
  CSS.highlights.set("match", marks);
}

function searchTranscript() {
  turns ??= all(".turn").map((turn) => [turn, turn.textContent.toLowerCase()]);
  const query = one("#search").value.trim().toLowerCase();
  const onlyFailures = one("#failures").checked;
  const isSearching = query !== "" || onlyFailures;
  const found = [];
  for (const [turn, text] of turns) {
    turn.hidden = !text.includes(query) || (onlyFailures && !turn.classList.contains("failed"));
    if (!turn.hidden) found.push(turn);
    turn.open = isSearching && !turn.hidden && found.length <= MOST_UNFOLDED;
  }
  for (const part of all(".batch, .chapter")) part.hidden = !part.querySelector(".turn:not([hidden])");
  for (const chapter of all(".chapter")) chapter.open = isSearching;
  one("#transcript").classList.toggle("searching", isSearching);
  one("#count").value = isSearching ? `${number(found.length)} of ${number(turns.length)} entries` : "";
  const pattern = new RegExp(query.replace(/[^\w\s]/g, "\\$&"), "gi");
  if (CSS.highlights) highlight(pattern, query ? found : []);
}

function fold(isOpen) {
  for (const part of all("#transcript details")) part.open = isOpen;
}

all("table.sortable").forEach(makeSortable);
for (const field of all("#filter, #outcome")) field.addEventListener("input", filterRuns);
let pending;
for (const field of all("#search, #failures")) {
  field.addEventListener("input", () => {
    clearTimeout(pending);
    pending = setTimeout(searchTranscript, 120);
  });
}
one("#unfold")?.addEventListener("click", () => fold(true));
one("#fold")?.addEventListener("click", () => fold(false));
addEventListener("keydown", (event) => {
  const field = one("#search, #filter");
  if (event.key === "/" && field && !event.ctrlKey && !event.metaKey && event.target !== field) {
    event.preventDefault();
    field.focus();
  }
});
addEventListener("hashchange", reveal);
addEventListener("click", (event) => event.target.closest("a")?.getAttribute("href") === location.hash && reveal());
reveal();
