// Lists and filters the cases, and draws error maps. Text enters the page only as text nodes.
const PAGE_SIZE = 50;
const SVG = "http://www.w3.org/2000/svg";
const form = document.getElementById("filters");
const list = document.getElementById("list");
const more = document.getElementById("more");
const whose = document.querySelector("#whose select");
const fields = [...form.elements].filter((field) => field.name);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => filled(document.createElementNS(SVG, tag), attributes, children);

// Each row is a string of digits: 0 where nothing is wrong, up to 9 where everything is.
function heatMap(rows, width, height, label) {
  const cells = rows.flatMap((row, y) =>
    [...row].map((digit, x) => {
      const shade = digit > 0 ? { class: "hot", "fill-opacity": 0.3 + (0.7 * digit) / 9 } : {};
      return svg("rect", { x, y, width: 1, height: 1, ...shade });
    }),
  );
  const box = { viewBox: `0 0 ${rows[0].length} ${rows.length}`, preserveAspectRatio: "none", width, height };
  return svg("svg", { ...box, role: "img", "aria-label": label }, ...cells);
}

function errorMap({ wrong, elements, axes, grid }) {
  const strips = axes.filter(({ size }) => size > 1).flatMap(({ name, size, first, last, strip }) => [
    html("span", {}, name),
    heatMap([strip], "100%", 14, `Errors by ${name}`),
    html("span", {}, `at ${first === last ? first : `${first} to ${last}`}, size ${size}`),
  ]);
  const parts = [html("div", { class: "strips" }, ...strips)];
  if (grid?.axes.every((axis) => axes[axis].size > 1)) {
    const [down, across] = grid.axes.map((axis) => axes[axis].name);
    const [rows, columns] = [grid.rows.length, grid.rows[0].length];
    const side = Math.min(20, 192 / Math.max(rows, columns));
    const picture = heatMap(grid.rows, side * columns, side * rows, `Errors by ${down} and ${across}`);
    parts.push(html("div", {}, picture, html("small", {}, `${down} ↓ ${across} →`)));
  }
  const caption = `Where the errors lie: ${wrong} of ${elements} elements are wrong. The stronger the red, the larger their share.`;
  return html("figure", { class: "map" }, html("figcaption", {}, caption), ...parts);
}

async function unpack() {
  const bytes = Uint8Array.from(atob(document.getElementById("packed-cases").textContent), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const { marks, cases, backends } = await unpack();
const results = backends.flatMap(([backend, rows]) =>
  rows.flatMap((row, index) => {
    if (!row) return [];
    const [id, op, level, dtype] = cases[index];
    const [verdict, state, share, ulps, text, finding, known, map] = row;
    return [{ backend, id, op, level, dtype, verdict, state, share, ulps, text, finding, known, map }];
  }),
);
const states = Object.keys(marks);
results.sort((one, other) => states.indexOf(one.state) - states.indexOf(other.state));

function item(result) {
  const { backend, id, verdict, state, share, ulps, text, known, map } = result;
  const mark = html("span", { class: "mark", "aria-hidden": true }, marks[state]);
  const line = [
    html("span", { class: `badge ${state}` }, mark, known ? `${verdict}, known` : verdict),
    html("bdi", {}, backend),
    html("code", {}, id),
    html("small", {}, share === null ? "" : share === 0 ? "exact" : `${figure(share)} × bound, ${figure(ulps)} ulps`),
  ];
  if (!text) return html("div", { class: "case" }, html("div", { class: "line" }, ...line));
  const details = html("details", { class: "case" }, html("summary", { class: "line" }, ...line));
  const explain = () => {
    details.append(html("pre", {}, text), map ? errorMap(map) : "");
    if (result.finding) details.append(html("p", {}, html("a", { href: `#finding-${result.finding}` }, "Its finding")));
  };
  details.addEventListener("toggle", explain, { once: true });
  return details;
}

function figure(value) {
  const number = Number(value);
  if (number === Infinity) return "∞";
  return number >= 1e5 || (number > 0 && number < 1e-3) ? number.toExponential(1) : String(number);
}

function accepts(result, name, value) {
  if (name === "text") {
    const haystack = `${result.id} ${result.text}`.toLowerCase();
    return value.toLowerCase().split(/\s+/).every((word) => haystack.includes(word));
  }
  if (name === "verdict" && value === "any failure") return Boolean(result.finding);
  if (name === "verdict" && value === "known failure") return result.known;
  return result[name] === value;
}

const chosen = () => fields.filter((field) => field.value).map((field) => [field.name, field.value]);
let matches = [];

function showMore() {
  list.append(...matches.slice(list.children.length, list.children.length + PAGE_SIZE).map(item));
  more.hidden = list.children.length === matches.length;
}

function filter() {
  const wanted = chosen();
  matches = results.filter((result) => wanted.every(([name, value]) => accepts(result, name, value)));
  const title = document.getElementById(`finding-${form.elements.finding.value}`)?.querySelector("b:not(.untraced)");
  const count = `${matches.length.toLocaleString("en")} of ${results.length.toLocaleString("en")} results`;
  document.getElementById("count").textContent = title ? `${count}, in the finding “${title.textContent}”` : count;
  list.replaceChildren();
  showMore();
}

// The address holds the filters, as in #cases?backend=torch&op=lrn, so that a view can be sent to someone.
function filterAndRecord() {
  history.replaceState(null, "", `#cases?${new URLSearchParams(chosen())}`);
  filter();
}

function showFindingsOf(backend) {
  whose.value = backend;
  for (const finding of document.querySelectorAll(".finding")) {
    finding.hidden = Boolean(whose.value) && !JSON.parse(finding.dataset.backends).includes(whose.value);
  }
}

function followAddress() {
  const [id, query] = location.hash.slice(1).split("?");
  const target = document.getElementById(id);
  const values = new URLSearchParams(query);
  if (id === "findings" && query !== undefined) {
    showFindingsOf(values.get("backend") ?? "");
    target.scrollIntoView();
  } else if (id === "cases" && query !== undefined) {
    for (const field of fields) field.value = values.get(field.name) ?? "";
    filter();
    target.scrollIntoView();
    fields[0].focus({ preventScroll: true });
  } else if (target?.matches(".finding")) {
    if (target.hidden) showFindingsOf("");
    target.open = true;
    target.scrollIntoView();
  }
}

for (const place of document.querySelectorAll("[data-map]")) {
  const draw = () => place.append(errorMap(JSON.parse(place.dataset.map)));
  const finding = place.closest("details");
  if (finding.open) draw();
  else finding.addEventListener("toggle", draw, { once: true });
}
form.addEventListener("submit", (event) => event.preventDefault());
for (const field of fields) field.addEventListener(field.name === "text" ? "input" : "change", filterAndRecord);
document.getElementById("clear").addEventListener("click", () => {
  for (const field of fields) field.value = "";
  filterAndRecord();
});
whose.addEventListener("change", () => {
  history.replaceState(null, "", `#findings?${new URLSearchParams({ backend: whose.value })}`);
  showFindingsOf(whose.value);
});
more.addEventListener("click", showMore);
addEventListener("hashchange", followAddress);
// A link to the address that is already shown changes no hash.
addEventListener("click", (event) => {
  if (event.target.closest("a")?.hash === location.hash) followAddress();
});
filter();
followAddress();
