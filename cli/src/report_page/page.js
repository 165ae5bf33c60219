"use strict";
const PAGE_ROWS = 100;
const MOST_QUEUES = 1000;
/** @type {(id: string) => any} */
const byId = (id) => document.getElementById(id);
/** @typedef {Record<string, any>} Item An item of `report --json`. */
/** @type {[Record<string, any>, Item[]]} */
const [totals, items] = JSON.parse(byId("data").textContent);
/** @type {(value: number) => string} */
const number = (value) => value.toLocaleString("en");
/** @type {(share: number) => string} */
const percent = (share) => `${(share * 100).toFixed(share < 0.001 ? 3 : 1)}%`;

/** @type {(tag: string, text?: string, className?: string) => HTMLElement} */
function element(tag, textContent = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent, className });
}

/** @type {(id: string, bars: [label: string, value: number, tone?: string][], show?: (value: number) => string) => void} */
function chart(id, bars, show = number) {
  const largest = Math.max(...bars.map((bar) => bar[1])) || 1;
  for (const [label, value, tone] of bars) {
    const [name, bar] = [element("span", label), element("div", "", tone)];
    bar.style.width = value ? `max(2px, ${(100 * value) / largest}%)` : "0";
    byId(id).append(name, bar, element("span", show(value)));
  }
  if (!bars.length) byId(id).append(element("span", "none", "quiet"));
}

/** @type {(key: string) => [string, number][]} */
function leaders(key) {
  const ranked = items.filter((item) => item[key] > 0).sort((a, b) => b[key] - a[key]);
  return ranked.slice(0, 10).map((item) => [item.id, item[key]]);
}

/** @type {[string, (item: Item) => boolean, string][]} */
const FINDINGS = [
  ["all", () => true, ""],
  ["never matching", (item) => !item.matched, "warn"],
  ["failing", (item) => item.errors > 0, "bad"],
  ["FOR ALL over nothing", (item) => item.absent_list != null, "bad"],
  ["doubled", (item) => item.same_as !== null, "warn"],
  ["not indexed", (item) => !item.indexed, "warn"],
];

function drawCharts() {
  const { messages, unmatched, failed } = totals;
  chart("messages", [["delivered", messages - unmatched - failed], ["discarded", unmatched, "warn"], ["refused", failed, "bad"]]);
  chart("findings", FINDINGS.slice(1).map(([name, test, tone]) => [name, items.filter(test).length, tone]));
  /** @type {number[]} */
  const byDigits = [];
  for (const { matched } of items) {
    const digits = matched ? String(matched).length : 0;
    byDigits[digits] = (byDigits[digits] ?? 0) + 1;
  }
  chart("spread", Array.from(byDigits, (count = 0, digits) =>
    digits ? [`${number(10 ** (digits - 1))} to ${number(10 ** digits - 1)}`, count] : ["none", count, "warn"]));
  /** @type {[string, number][]} */
  const queues = totals.queues.map((/** @type {Item} */ total) => [total.queue, total.puts]);
  const rest = queues.splice(MOST_QUEUES);
  if (rest.length) queues.push([`${number(rest.length)} other queues`, rest.reduce((sum, [, puts]) => sum + puts, 0)]);
  chart("queues", queues);
  chart("busiest", leaders("matched"));
  chart("costliest", leaders("time_share"), percent);
}

/** @type {[heading: string, key: string, width: string, className: string][]} */
const COLUMNS = [
  ["Part", "part", "5.5rem", ""],
  ["Id", "id", "11%", ""],
  ["Topic or source", "scope", "11%", "code"],
  ["Selector", "selector", "auto", "code"],
  ["Destination", "queues", "9%", "code"],
  ["Matched", "matched", "5rem", "number"],
  ["Errors", "errors", "4rem", "number"],
  ["Time", "time_share", "4rem", "number"],
  ["Notes", "notes", "auto", "note"],
];
const view = { sorted: items.slice(), found: items, page: 0 };

function drawRows() {
  const { found, page } = view;
  const [start, end] = [page * PAGE_ROWS, Math.min(found.length, (page + 1) * PAGE_ROWS)];
  byId("rows").replaceChildren(...found.slice(start, end).map((item) => {
    const row = element("tr");
    for (const [, key, , className] of COLUMNS) {
      const show = key === "time_share" ? percent : className === "number" ? number : String;
      row.append(element("td", item[key] == null ? "" : show(item[key]), className));
    }
    return row;
  }));
  byId("place").textContent = found.length ? `${number(start + 1)} to ${number(end)} of ${number(found.length)}` : "none found";
  byId("previous").disabled = page === 0;
  byId("next").disabled = end >= found.length;
}

function search() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const [, test] = FINDINGS[byId("finding").selectedIndex];
  view.found = view.sorted.filter((item) => test(item) && words.every((/** @type {string} */ word) => item.text.includes(word)));
  view.page = 0;
  drawRows();
}

/** @type {(heading: HTMLElement, key: string, isNumber: boolean) => void} */
function sortBy(heading, key, isNumber) {
  const isAscending = heading.ariaSort ? heading.ariaSort === "descending" : !isNumber;
  for (const other of byId("headings").children) other.ariaSort = null;
  heading.ariaSort = isAscending ? "ascending" : "descending";
  const [sign, none] = [isAscending ? 1 : -1, isNumber ? -1 : ""];
  view.sorted.sort((a, b) => {
    const [left, right] = [a[key] ?? none, b[key] ?? none];
    return left < right ? -sign : left > right ? sign : 0;
  });
  search();
}

function setUpTable() {
  for (const item of items) {
    const same = item.same_as === null ? "" : `the same as ${item.same_as}`;
    const notes = [item.likely_reason, item.absent_list, item.first_error && `first error: ${item.first_error}`, same, item.indexed ? "" : "not indexed"];
    item.notes = notes.filter(Boolean).join("\n");
    item.queues = item.destinations.join(", ");
    item.text = [item.part, item.id, item.scope, item.selector, item.queues, item.notes].join("\n").toLowerCase();
  }
  for (const [name, key, width, className] of COLUMNS) {
    const [heading, button] = [element("th", "", className === "number" ? className : ""), element("button", name)];
    heading.style.width = width;
    button.onclick = () => sortBy(heading, key, className === "number");
    byId("headings").appendChild(heading).append(button);
  }
  byId("finding").append(...FINDINGS.map(([name]) => element("option", name)));
  byId("search").oninput = byId("finding").onchange = search;
  byId("previous").onclick = () => { view.page--; drawRows(); };
  byId("next").onclick = () => { view.page++; drawRows(); };
  search();
}

function drawStrays() {
  for (const cells of totals.strays) {
    const row = byId("strays").tBodies[0].insertRow();
    row.append(...cells.map((/** @type {string} */ text, /** @type {number} */ at) => element("td", text, at ? "code" : "")));
  }
  byId("strays").hidden = !totals.strays.length;
  const isWithheld = totals.unmatched && !totals.strays.length;
  byId("withheld").textContent = `${[`${number(totals.unmatched)} in all`, ...totals.discards].join("; ")}.${isWithheld ? " This page holds no message content; --content adds theirs." : ""}`;
}

document.title = byId("title").textContent = `trommel report: ${totals.title}`;
const sample = totals.sampled && totals.sampled < totals.messages ? ` Reasons and shares of the time go by a sample of ${number(totals.sampled)} messages.` : "";
const unexplained = totals.unexplained ? ` ${number(totals.unexplained)} that never match were not looked into; --all does that.` : "";
byId("summary").textContent = `${number(totals.messages)} messages, ${number(items.length)} definitions.${sample}${unexplained}`;
drawCharts();
setUpTable();
drawStrays();
