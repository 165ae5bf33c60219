
/** @typedef {{label: string, count: number, tone: string, top: number, height: number, used: number[]}} FlowNode */
const FLOW = { width: 1200, bands: 340, gap: 8, line: 16, bar: 12, lefts: [190, 480, 950] };

/** @type {(parent: Element, tag: string, attributes: Record<string, string | number>, text?: string) => Element} */
function shape(parent, tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.textContent = text;
  return parent.appendChild(made);
}

/** Names often differ only at their ends, so it cuts the middle. @type {(text: string, most: number) => string} */
function shortened(text, most) {
  const characters = [...text];
  if (characters.length <= most) return text;
  return `${characters.slice(0, most >> 1).join("")}\u2026${characters.slice(1 - (most >> 1)).join("")}`;
}

/** Each node gets room for its label, however thin it is. Returns the diagram's height. @type {(columns: FlowNode[][], scale: number) => number} */
function placeNodes(columns, scale) {
  const room = (/** @type {FlowNode} */ node) => Math.max(node.count * scale, FLOW.line) + FLOW.gap;
  const heights = columns.map((nodes) => nodes.reduce((sum, node) => sum + room(node), 0));
  const height = Math.max(...heights);
  columns.forEach((nodes, at) => {
    let top = (height - heights[at]) / 2;
    for (const node of nodes) {
      node.height = Math.max(node.count * scale, 1.5);
      Object.assign(node, { top: top + (room(node) - node.height) / 2, used: [0, 0] });
      top += room(node);
    }
  });
  return height;
}

/** Puts each node near those that feed it, so that few bands cross. @type {(columns: FlowNode[][], links: [FlowNode, FlowNode, number][][]) => void} */
function untangle(columns, links) {
  for (const at of [1, 2]) {
    const feeders = (/** @type {FlowNode} */ node) => links[at - 1].filter(([, to]) => to === node);
    const middle = (/** @type {FlowNode} */ node) => feeders(node).reduce((sum, [from, , count]) => sum + columns[at - 1].indexOf(from) * count, 0) / node.count;
    const rank = (/** @type {FlowNode} */ node) => ["", "rest", "discarded", "refused"].indexOf(node.tone);
    columns[at] = columns[at].toSorted((a, b) => rank(a) - rank(b) || middle(a) - middle(b));
  }
}

function drawFlow() {
  const svg = byId("flow");
  /** @type {FlowNode[][]} */
  const columns = totals.flow.columns;
  /** @type {[FlowNode, FlowNode, number][][]} */
  const links = totals.flow.links.map((/** @type {number[][]} */ all, /** @type {number} */ at) =>
    all.map(([from, to, count]) => [columns[at][from], columns[at + 1][to], count]));
  untangle(columns, links);
  const scale = FLOW.bands / (columns[0].reduce((sum, node) => sum + node.count, 0) || 1);
  svg.setAttribute("viewBox", `0 0 ${FLOW.width} ${placeNodes(columns, scale)}`);
  links.forEach((all, at) => {
    const [left, right] = [FLOW.lefts[at] + FLOW.bar, FLOW.lefts[at + 1]];
    const middle = (left + right) / 2;
    for (const [from, to, count] of all.sort((a, b) => a[0].top - b[0].top || a[1].top - b[1].top)) {
      const [start, end, width] = [from.top + from.used[1], to.top + to.used[0], Math.max(count * scale, 1.5)];
      from.used[1] += count * scale;
      to.used[0] += count * scale;
      const d = `M${left} ${start}C${middle} ${start} ${middle} ${end} ${right} ${end}v${width}C${middle} ${end + width} ${middle} ${start + width} ${left} ${start + width}z`;
      shape(shape(svg, "path", { d, class: to.tone }), "title", {}, `${from.label} \u2192 ${to.label}: ${number(count)}`);
    }
  });
  columns.forEach((nodes, at) => {
    for (const { label, count, tone, top, height } of nodes) {
      shape(shape(svg, "rect", { x: FLOW.lefts[at], y: top, width: FLOW.bar, height, class: tone }), "title", {}, label);
      const place = at ? { x: FLOW.lefts[at] + FLOW.bar + 5 } : { x: FLOW.lefts[0] - 5, "text-anchor": "end" };
      shape(svg, "text", { ...place, y: top + height / 2 }, `${shortened(label, [16, 48, 22][at])} \u00B7 ${number(count)}`);
    }
  });
}

drawFlow();
