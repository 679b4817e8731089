// The debugger's page. Whatever comes from a PDF or from the server enters it as a text node.
"use strict";

const byId = (id) => document.getElementById(id);
const pagesPane = byId("pages");
const markdownPane = byId("markdown");

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// A call takes only so many arguments, so long lists are not spread.
function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
  return parent;
}

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const kindName = (kind) => kind[0].toUpperCase() + kind.slice(1).replaceAll("_", " ");
const area = ([x0, y0, x1, y1]) => (x1 - x0) * (y1 - y0);

// ---- The document ----

let blocks = []; // The document's blocks, each with its `markdown` and `why`.
let pages = new Map(); // By number: all that is drawn on a page, and its elements.
let chosen = null; // An index into `blocks`.
let pageInView = null;

// `marks` are a search hit's boxes.
function showDocument(data, marks = []) {
  const parsed = data.document;
  blocks = parsed.blocks.map((block, index) => ({ ...block, ...data.blocks[index] }));
  pages = collectPages(data, marks);
  chosen = null;

  document.title = `${data.name} · Octavo`;
  byId("name").textContent = data.name;
  const part = pages.size < parsed.page_count ? `${pages.size} of ` : "";
  byId("summary").textContent =
    `${part}${count(parsed.page_count, "page")}, ${count(blocks.length, "block")}`;
  byId("page-number").max = parsed.page_count;
  byId("page-count").textContent = `of ${parsed.page_count}`;
  byId("welcome").hidden = true;
  byId("viewer").hidden = false;

  nearView.disconnect();
  fill(pagesPane, [...pages.values()].map(pageFrame));
  fill(markdownPane, [...pages.values()].map(pageMarkdown));
  showLegend();
  showWarnings(parsed.warnings);
  goToPage(marks[0]?.page ?? 1);
  if (marks.length > 0) chooseAt(marks[0]);
}

function collectPages(data, marks) {
  const result = new Map();
  for (const page of data.document.pages) {
    const lists = { lines: [], ocr: [], regions: [], cells: [], marks: [], starting: [] };
    result.set(page.number, { ...page, ...lists });
  }
  for (const page of data.pages) Object.assign(result.get(page.number) ?? {}, page);
  blocks.forEach(({ kind, places, cells = [] }, index) => {
    result.get(places[0].page).starting.push(index);
    for (const { page, box } of places) result.get(page).regions.push({ index, kind, box });
    for (const cell of cells) result.get(cell.page).cells.push(cell);
  });
  for (const { page, box } of marks) result.get(page)?.marks.push(box);
  return result;
}

function pageMarkdown(page) {
  const title = element("div", { className: "page-title", ariaHidden: true }, `Page ${page.number}`);
  page.group = element("div", { role: "group", ariaLabel: title.textContent });
  return fill(page.group, [title, ...page.starting.map(blockRow)]);
}

function blockRow(index) {
  const { kind, markdown, text } = blocks[index];
  const body = markdown.trim()
    ? element("pre", {}, markdown.trimEnd())
    : element("pre", { className: "left-out" }, `${kindName(kind)}, not in the Markdown. ${text}`);
  const properties = { id: `block-${index}`, className: "block", role: "option" };
  const row = element("div", properties, element("span", {}, index + 1), body);
  Object.assign(row.dataset, { index, kind });
  return row;
}

function showLegend() {
  const entries = [...new Set(blocks.map((block) => block.kind))].sort().map((kind) => {
    const entry = element("li", { className: "swatch" }, kindName(kind));
    entry.dataset.kind = kind;
    return entry;
  });
  fill(byId("legend"), entries);
}

function showWarnings(warnings) {
  byId("warnings").hidden = warnings.length === 0;
  byId("warning-count").textContent = count(warnings.length, "warning");
  const entries = warnings.map(({ page, code, message }) => {
    const entry = element("li", {}, message, " ", element("span", { className: "quiet" }, code));
    if (page > 0) entry.prepend(element("button", { onclick: () => goToPage(page) }, `Page ${page}`));
    return entry;
  });
  fill(byId("warning-list"), entries);
}

// ---- Drawing a page ----

// Every page has a frame of its size, but only those near the view have anything in it.
const nearView = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!target.isConnected) continue;
      if (isIntersecting) drawPage(pages.get(Number(target.dataset.page)));
      else target.replaceChildren();
    }
  },
  { root: pagesPane, rootMargin: "100% 0px" },
);

function pageFrame(page) {
  const notes = [`Page ${page.number}`];
  page.sheet = element("div", { className: "sheet" });
  page.sheet.dataset.page = page.number;
  if (page.width > 0) {
    page.sheet.style.aspectRatio = `${page.width} / ${page.height}`;
    nearView.observe(page.sheet);
    notes.push({ none: "no text", layer: "text layer", ocr: "read by OCR" }[page.text_source]);
    if (!page.image) notes.push("no image");
  } else {
    notes.push("left out");
  }
  const title = element("div", { className: "page-title" }, notes.join(" · "));
  page.frame = element("div", { className: "page" }, title, page.sheet);
  return page.frame;
}

function rectangle([x0, y0, x1, y1], attributes = {}, margin = 0) {
  const [width, height] = [x1 - x0 + 2 * margin, y1 - y0 + 2 * margin];
  return shape("rect", { x: x0 - margin, y: y0 - margin, width, height, ...attributes });
}

function drawPage(page) {
  if (page.sheet.hasChildNodes()) return;
  const layers = {
    marks: page.marks.map((box) => rectangle(box, {}, 3)),
    ocr: page.ocr.flatMap(ocrShapes),
    regions: regionShapes(page.regions),
    lines: page.lines.map((box) => rectangle(box)),
    cells: page.cells.map(({ box, header }) => rectangle(box, { class: header ? "header" : "" })),
    order: orderShapes(page),
  };
  const groups = Object.entries(layers).map(([name, all]) => fill(shape("g", { class: name }), all));
  const viewBox = `0 0 ${page.width} ${page.height}`;
  if (page.image) page.sheet.append(element("img", { src: page.image, alt: `Page ${page.number}` }));
  page.sheet.append(shape("svg", { viewBox, "aria-hidden": true }, ...groups));
}

// The small lie on top of the large, so that each can be clicked.
function regionShapes(regions) {
  return regions
    .toSorted((a, b) => area(b.box) - area(a.box))
    .map(({ index, kind, box }) => {
      const state = index === chosen ? "chosen" : "";
      const region = rectangle(box, { "data-index": index, "data-kind": kind, class: state }, 1.5);
      region.append(shape("title", {}, `${index + 1}. ${kindName(kind)}`));
      return region;
    });
}

function ocrShapes({ box, text }) {
  const [x0, y0, x1, y1] = box;
  const place = { x: x0, y: (y0 + y1) / 2, "font-size": 0.8 * (y1 - y0) };
  const fit = { textLength: x1 - x0, lengthAdjust: "spacingAndGlyphs" };
  return [rectangle(box), shape("text", { ...place, ...fit }, text)];
}

// Each region's number stands left of its first line, where it hides no text.
function orderShapes({ regions, width }) {
  const radius = width / 100;
  const points = regions.map(({ box: [x0, y0] }) => [
    Math.max(radius, x0 - 1.5 * radius),
    y0 + 0.7 * radius,
  ]);
  const badges = regions.flatMap(({ index, kind }, position) => {
    const [x, y] = points[position];
    const label = String(index + 1);
    const size = radius * Math.min(1.15, 2.6 / label.length);
    return [
      shape("circle", { cx: x, cy: y, r: radius, "data-kind": kind }),
      shape("text", { x, y, "font-size": size }, label),
    ];
  });
  return [shape("polyline", { points: points.join(" ") }), ...badges];
}

// ---- Choosing and moving ----

let ownScrollTop = 0; // Tells this script's scrolling of the pages from the reader's.

function choose(index) {
  for (const region of pagesPane.querySelectorAll(".chosen")) region.classList.remove("chosen");
  byId(`block-${chosen}`)?.removeAttribute("aria-selected");
  markdownPane.removeAttribute("aria-activedescendant");
  chosen = index;
  showReason();
  if (index === null) return;
  for (const region of regionsOf(index)) region.classList.add("chosen");
  byId(`block-${index}`).ariaSelected = true;
  markdownPane.setAttribute("aria-activedescendant", `block-${index}`);
}

const regionsOf = (index) => pagesPane.querySelectorAll(`rect[data-index="${index}"]`);

function showReason() {
  const [kind, facts, why] = ["chosen-kind", "chosen-facts", "why"].map(byId);
  if (chosen === null) {
    delete kind.dataset.kind;
    kind.textContent = "No block is chosen";
    facts.textContent = "";
    why.textContent = "Click one on either side, or use ↑ and ↓ there, to see why it got its kind.";
    return;
  }
  const block = blocks[chosen];
  const places = block.places.map(({ page, box }) => `page ${page} [${box.map(Math.round).join(", ")}]`);
  kind.dataset.kind = block.kind;
  kind.textContent = kindName(block.kind) + (block.level ? `, level ${block.level}` : "");
  facts.textContent = [`block ${chosen + 1}`, ...places].join(" · ");
  why.textContent = block.why;
}

// Scrolls as little as shows the node, or its start if it is the larger.
function reveal(pane, node) {
  const [outer, inner] = [pane.getBoundingClientRect(), node.getBoundingClientRect()];
  const shift = (before, after, margin) => Math.min(before - margin, Math.max(0, after + margin));
  pane.scrollTop += shift(inner.top - outer.top, inner.bottom - outer.bottom, outer.height / 5);
  pane.scrollLeft += shift(inner.left - outer.left, inner.right - outer.right, 24);
}

const revealInMarkdown = (index) => reveal(markdownPane, byId(`block-${index}`));

function revealOnPage(index) {
  const page = pages.get(blocks[index].places[0].page);
  drawPage(page);
  const first = page.regions.find((region) => region.index === index);
  const outline = rectangle(first.box);
  page.sheet.querySelector("svg").append(outline);
  reveal(pagesPane, outline);
  outline.remove();
  ownScrollTop = pagesPane.scrollTop;
  setPageInView(page);
}

function chooseAndReveal(index) {
  choose(index);
  revealOnPage(index);
  revealInMarkdown(index);
}

function chooseAt({ page, box: [x0, y0, x1, y1] }) {
  const [x, y] = [(x0 + x1) / 2, (y0 + y1) / 2];
  const around = ({ box }) => box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3];
  const region = pages.get(page)?.regions.find(around);
  if (region) chooseAndReveal(region.index);
}

function setPageInView(page) {
  pageInView = page;
  byId("page-number").value = page.number;
}

// The first parsed page that passes the test, or else the last.
function firstPage(test) {
  const all = [...pages.values()];
  return all.find(test) ?? all.at(-1);
}

function goToPage(number) {
  const page = firstPage((each) => each.number >= number);
  choose(null);
  if (!page) return;
  pagesPane.scrollTop = page.frame.offsetTop;
  markdownPane.scrollTop = page.group.offsetTop;
  ownScrollTop = pagesPane.scrollTop;
  setPageInView(page);
}

function followScrolling() {
  if (pagesPane.scrollTop === ownScrollTop) return;
  ownScrollTop = null;
  const middle = pagesPane.scrollTop + pagesPane.clientHeight / 2;
  const page = firstPage(({ frame }) => frame.offsetTop + frame.offsetHeight > middle);
  if (page === pageInView) return;
  setPageInView(page);
  markdownPane.scrollTop = page.group.offsetTop;
}

function moveByKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || blocks.length === 0) return;
  if (event.key === "Escape") choose(null);
  const last = blocks.length - 1;
  const start = firstPage((page) => page.number >= pageInView.number && page.regions.length > 0);
  const step = (by) => (chosen === null ? (start.regions[0]?.index ?? last) : chosen + by);
  const index = { ArrowDown: step(1), ArrowUp: step(-1), Home: 0, End: last }[event.key];
  if (index === undefined) return;
  event.preventDefault();
  chooseAndReveal(Math.max(0, Math.min(last, index)));
}

function applyLayers() {
  for (const box of byId("layers").querySelectorAll("input")) {
    pagesPane.classList.toggle(box.name, box.checked);
  }
}

function applyZoom() {
  pagesPane.style.setProperty("--zoom", byId("zoom").value);
  if (chosen === null) goToPage(pageInView.number);
  else revealOnPage(chosen);
}

function startViewer() {
  for (const [pane, revealOpposite] of [[pagesPane, revealInMarkdown], [markdownPane, revealOnPage]]) {
    pane.addEventListener("keydown", moveByKey);
    pane.addEventListener("click", (event) => {
      const target = event.target.closest("[data-index]");
      if (!target) return;
      choose(Number(target.dataset.index));
      revealOpposite(chosen);
    });
  }
  pagesPane.addEventListener("scroll", followScrolling);
  byId("layers").addEventListener("change", applyLayers);
  byId("zoom").addEventListener("change", applyZoom);
  byId("page-number").addEventListener("change", (event) => goToPage(Number(event.target.value)));
  applyLayers();
}

startViewer();
const embedded = JSON.parse(byId("data").textContent);
if (embedded) showDocument(embedded);
