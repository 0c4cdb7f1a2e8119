"use strict";
// Text reaches the page only through append() and value, never as markup.

const SURE = 0.7; // Lower scores are shown in red.
const WIDTH = 1000; // Every page is drawn this wide, whatever its own units.
const COLOURS = ["#2563eb", "#d9480f", "#0f8a5f", "#9333ea", "#c2185b", "#0e8ba0", "#a16207", "#4d7c0f",
                 "#4338ca", "#dc2626", "#57534e", "#c026d3", "#075985"];

const $ = (id) => document.getElementById(id);
const blocks = (kind) => [...document.querySelectorAll(`script.${kind}`)];
const parse = (block) => JSON.parse(block.textContent);
const documents = blocks("document").map(parse);
const pictures = blocks("pictures"); // Parsed only when shown: they are most of the file.
const labels = new Map(); // Each label's kind, in the order that gives its colour and its key.

let doc = null, active = null, selection = [], unsaved = false;

// ---- Small builders

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const rect = ([x, y, right, bottom], attributes, ...children) =>
  svg("rect", {x: x - 2, y: y - 1, width: right - x + 4, height: bottom - y + 2, rx: 2, ...attributes}, ...children);
const paint = (label) => `--colour: ${COLOURS[Math.max([...labels.keys()].indexOf(label), 0) % COLOURS.length]}`;
const name = (label, tag = "span") => html(tag, {class: "name", style: paint(label)}, label);
const ofKind = (kind) => [...labels.keys()].filter((label) => labels.get(label) === kind);
const slotsOf = (kind) => doc.slots.filter((slot) => slot.kind === kind);
const isLow = (slot) => Boolean(slot.flag) || (slot.score !== null && slot.score < SURE);
const scaled = (box, page) => box.map((edge) => edge * WIDTH / page.width);
const emptySlot = (kind, label, row) => ({kind, label, row, text: null, score: null});
const countRows = (each) => Math.max(-1, ...each.slots.map((slot) => slot.row ?? -1)) + 1;

// ---- Changes

// Every edit can be undone, and takes back the confirmation of what it changed.
function change(edit) {
  doc.history.push(structuredClone({slots: doc.slots, pairs: doc.pairs}));
  edit();
  doc.confirmed = false;
  unsaved = true;
}

function undo() {
  if (!doc.history.length) return;
  Object.assign(doc, doc.history.pop(), {confirmed: false});
  active = null;
}

// A document has a slot for every field, and each of its rows has one for every column.
function complete() {
  const have = new Set(doc.slots.map((slot) => `${slot.row} ${slot.label}`));
  const add = (kind, label, row) => have.has(`${row} ${label}`) || doc.slots.push(emptySlot(kind, label, row));
  for (const label of ofKind("field")) add("field", label);
  for (let row = countRows(doc) - 1; row >= 0; row--) for (const label of ofKind("cell")) add("cell", label, row);
}

function set(slot, text, place) {
  Object.assign(slot, {text: text || null, place, edited: true, score: null, value: null, flag: null});
}

// Text that is part of the marked words narrows the mark. Any other is left for `tune` to find.
function retype(slot, text) {
  const words = slot.place?.words ?? [];
  const texts = words.map((word) => doc.words[word].text);
  const from = text ? texts.join(" ").lastIndexOf(text) : -1;
  if (from < 0) return set(slot, text, undefined);
  const place = {words: []};
  const length = (string, end) => [...string.slice(0, end)].length; // Offsets count code points.
  let at = 0;
  texts.forEach((own, n) => {
    const start = from - at, end = start + text.length;
    if (start < own.length && end > 0) {
      place.words.push(words[n]);
      if (start > 0) place.start = length(own, start);
      if (end < own.length) place.end = length(own, end);
    }
    at += own.length + 1;
  });
  set(slot, text, place);
}

function clear(slot) {
  if (slot.kind === "entity") doc.slots = doc.slots.filter((other) => other !== slot);
  else set(slot, null, undefined);
}

// Give the selected words to a slot, taking them from any other that holds just the same or overlaps an entity.
function assign(target) {
  const words = doc.order.filter((word) => selection.includes(word));
  const text = words.map((word) => doc.words[word].text).join(" ");
  change(() => {
    let slot = target;
    const same = doc.slots.find((other) => other.kind !== "answer" && `${other.place?.words}` === `${words}`);
    if (typeof target === "string") {
      const kind = labels.get(target);
      const row = kind === "cell" ? rowFor(words, same) : undefined;
      slot = kind !== "entity" && doc.slots.find((other) => other.label === target && other.row === row);
      if (!slot) doc.slots.push(slot = emptySlot(kind, target, row));
    }
    const taken = doc.slots.filter((other) => other !== slot && slot.kind !== "answer" && (other === same ||
      (other.kind === "entity" && other.place.words.some((word) => words.includes(word)))));
    if (same?.kind === "entity" && slot.kind === "entity") slot.id = same.id;
    set(slot, same?.text ?? text, same?.place ?? {words});
    taken.forEach(clear);
    active = slot;
  });
  selection = [];
}

// The row that is level with these words, or else a new one.
function rowFor(words, same) {
  const level = (one, other) => one.page === other.page && one.box[1] < other.box[3] - 2 && other.box[1] < one.box[3] - 2;
  const beside = slotsOf("cell").find((slot) =>
    slot.place?.words.some((own) => words.some((word) => level(doc.words[own], doc.words[word]))));
  return same?.row ?? beside?.row ?? countRows(doc);
}

function removeRow(row) {
  doc.slots = doc.slots.filter((slot) => slot.row !== row);
  for (const slot of doc.slots) if (slot.row > row) slot.row -= 1;
}

// ---- Saving

function livePairs(each) {
  const byId = new Map(each.slots.filter((slot) => slot.place).map((slot) => [slot.id, slot]));
  return each.pairs.map((pair) => pair.map((id) => byId.get(id))).filter((pair) => pair.every(Boolean));
}

function toNative(each) {
  const native = {...each.native};
  const own = (...kinds) => each.slots.filter((slot) => kinds.includes(slot.kind));
  const record = (slots) => Object.fromEntries(slots.map((slot) => [slot.label, slot.text]));
  const marked = own("field", "cell", "entity").filter((slot) => slot.place);
  if (each.hasEntities || marked.length) {
    native.entities = marked.map((slot) => ({...slot.place, label: slot.label, row: slot.row}));
  }
  if (own("field").length) native.fields = record(own("field"));
  if (each.hasRows || own("cell").length) {
    // An empty row must go without shifting the numbers that the entities carry.
    const rows = [...new Set(own("cell").filter((slot) => slot.text).map((slot) => slot.row))].sort((a, b) => a - b);
    native.rows = rows.map((row) => record(own("cell").filter((slot) => slot.row === row)));
    for (const entity of native.entities ?? []) if (entity.row !== undefined) entity.row = rows.indexOf(entity.row);
  }
  if (each.pairs.length) native.pairs = livePairs(each).map((pair) => pair.map((slot) => marked.indexOf(slot)));
  if (own("class")[0]?.text) native.class = own("class")[0].text;
  if (own("answer").length) {
    native.questions = own("answer").map((slot) => ({question: slot.label, answers: slot.text ? [slot.text] : []}));
  }
  return native;
}

function save() {
  const lines = documents.filter((each) => each.confirmed).map((each) => JSON.stringify(toNative(each)) + "\n");
  if (!lines.length) return;
  const href = URL.createObjectURL(new Blob(lines, {type: "application/x-ndjson"}));
  html("a", {href, download: "confirmed.jsonl"}).click();
  unsaved = documents.some((each) => each.history.length && !each.confirmed);
}

function confirmAndGoOn() {
  doc.confirmed = !doc.confirmed;
  unsaved = true;
  const next = documents.slice(documents.indexOf(doc)).find((each) => !each.confirmed);
  if (doc.confirmed && next) show(next);
}

// ---- The pages

function show(next) {
  if (!next) return;
  doc = next;
  active = null;
  selection = [];
  doc.words ??= doc.native.pages.flatMap((page, number) =>
    page.words.map((word) => ({text: word.text, page: number, box: scaled(word.box, page)})));
  const uris = parse(pictures[documents.indexOf(doc)]);
  $("pages").replaceChildren(...doc.native.pages.map((page, number) => drawPage(page, number, uris[number])));
  $("pages").scrollTop = 0;
}

function drawPage(page, number, uri) {
  const height = page.height * WIDTH / page.width;
  const words = () => doc.words.filter((word) => word.page === number).map(({text, box: [x, y, right, bottom]}) =>
    svg("text", {x, y: y + 0.8 * (bottom - y), "font-size": 0.9 * (bottom - y), textLength: right - x,
                 lengthAdjust: "spacingAndGlyphs"}, text));
  const paper = uri ? [svg("image", {href: uri, width: WIDTH, height, preserveAspectRatio: "none"})] : words();
  const links = doc.mentions.filter((mention) => mention.page === number + 1 && mention.box).flatMap((mention) => {
    const box = scaled(mention.box, page);
    return [svg("line", {class: "mention", x1: box[0], x2: box[2], y1: box[3] + 2, y2: box[3] + 2}),
            rect(box, {class: "hint"}, svg("title", {}, `${mention.label}: ${mention.description}`))];
  });
  const attributes = {viewBox: `0 0 ${WIDTH} ${height}`, onpointerdown: (event) => drag(event, number)};
  return svg("svg", attributes, ...paper, ...links, svg("g", {}));
}

// One box for each printed line of a place, cut where the place begins or ends inside a word.
function lineBoxes({words, start, end}) {
  const lines = [];
  words.forEach((index, n) => {
    const {text, page, box: [left, top, right, bottom]} = doc.words[index];
    const at = (offset) => left + (right - left) * offset / [...text].length;
    const box = [n === 0 && start ? at(start) : left, top, n === words.length - 1 && end ? at(end) : right, bottom];
    const last = lines.at(-1), middle = (top + bottom) / 2;
    if (last?.page === page && last.box[1] < middle && middle < last.box[3]) {
      last.box = last.box.map((edge, side) => (side < 2 ? Math.min : Math.max)(edge, box[side]));
    } else lines.push({page, box});
  });
  return lines;
}

function drawMarks() {
  const layers = [...$("pages").querySelectorAll("g")];
  layers.forEach((layer) => layer.replaceChildren());
  for (const pair of livePairs(doc)) {
    const [key, value] = pair.map((slot) => lineBoxes(slot.place)[0]);
    const [y1, y2] = [key, value].map(({box}) => (box[1] + box[3]) / 2);
    layers[key.page].append(svg("line", {class: "link", x1: key.box[2], y1, x2: value.box[0], y2}));
  }
  for (const slot of doc.slots.filter((each) => each.place)) {
    for (const {page, box} of lineBoxes(slot.place)) {
      const attributes = {class: slot === active ? "mark active" : "mark", style: paint(slot.label)};
      layers[page].append(rect(box, attributes, svg("title", {}, slot.label)));
    }
  }
  if (active?.place) {
    const {page, box} = lineBoxes(active.place)[0];
    layers[page].append(svg("text", {class: "tag", style: paint(active.label), x: box[0], y: box[1] - 6}, active.label));
  }
  for (const index of selection) layers[doc.words[index].page].append(rect(doc.words[index].box, {class: "selected"}));
}

function drag(down, page) {
  if (down.button !== 0) return;
  document.activeElement.blur();
  const sheet = down.currentTarget;
  const point = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(sheet.getScreenCTM().inverse());
  const from = point(down), kept = down.shiftKey ? selection : [];
  const select = (event) => {
    const to = point(event);
    const area = [Math.min(from.x, to.x), Math.min(from.y, to.y), Math.max(from.x, to.x), Math.max(from.y, to.y)];
    const touched = doc.order.filter((index) => {
      const {box, page: own} = doc.words[index];
      return own === page && box[0] <= area[2] && area[0] <= box[2] && box[1] <= area[3] && area[1] <= box[3];
    });
    selection = [...kept.filter((word) => !touched.includes(word)), ...touched.filter((word) => !kept.includes(word))];
    drawMarks();
    sheet.lastChild.append(rect(area, {class: "selected", style: "fill-opacity: .06"}));
    return Math.hypot(to.x - from.x, to.y - from.y);
  };
  $("menu").hidden = true;
  sheet.setPointerCapture(down.pointerId);
  sheet.onpointermove = select;
  sheet.onpointerup = (up) => {
    sheet.onpointermove = sheet.onpointerup = null;
    const clicked = select(up) < 4 && !down.shiftKey && doc.slots.find((slot) => slot.place?.words.includes(selection[0]));
    if (clicked) [active, selection] = [clicked, clicked.place.words];
    draw();
    if (clicked) $("slots").querySelector(".active")?.scrollIntoView({block: "nearest"});
    $("menu").style.left = `${Math.min(up.clientX + 16, innerWidth - $("menu").offsetWidth - 8)}px`;
    $("menu").style.top = `${Math.min(up.clientY + 16, innerHeight - $("menu").offsetHeight - 8)}px`;
  };
}

// ---- The panels

const action = (run) => () => { run(); draw(); };
const canTake = () => active && ["field", "cell", "answer"].includes(active.kind);

function drawMenu() {
  const choice = (label, key, run) => html("button", {onclick: action(run)}, label, key && html("kbd", {}, key));
  const choices = [...labels.keys()].map((label, n) => choice(name(label), n < 9 && `${n + 1}`, () => assign(label)));
  if (canTake()) {
    const where = active.kind === "cell" ? ` of row ${active.row + 1}` : "";
    choices.unshift(choice(`Use for ${active.label}${where}`, "Enter", () => assign(active)));
  }
  if (selection === active?.place?.words) choices.push(choice("Remove", "Del", removeActive));
  choices.push(html("button", {onclick: () => $("add").label.focus()}, "New label…"));
  $("menu").replaceChildren(...choices);
  $("menu").hidden = !selection.length;
}

function removeActive() {
  if (active) change(() => clear(active));
  selection = [];
}

function activate(slot) {
  active = slot;
  for (const node of $("slots").querySelectorAll("[data-slot]")) {
    node.classList.toggle("active", doc.slots[node.dataset.slot] === slot);
  }
  drawMarks();
  drawMenu();
  for (const node of document.querySelectorAll("#slots .active, .mark.active")) node.scrollIntoView({block: "nearest"});
}

// Typing changes only its own slot's notes: to redraw the panel would lose the caret.
function editor(slot) {
  let place;
  const input = html("textarea", {
    rows: 1, placeholder: slot.kind === "cell" ? "" : "absent", spellcheck: false,
    "aria-label": slot.kind === "cell" ? `${slot.label} of row ${slot.row + 1}` : slot.label,
    onfocus: () => { place = undefined; activate(slot); },
    oninput: () => {
      if (place === undefined) change(() => { place = slot.place ?? null; });
      slot.place = place;
      retype(slot, input.value.trim().replace(/\s+/g, " "));
      input.parentNode.classList.remove("low");
      input.parentNode.querySelectorAll("small, .score").forEach((note) => note.remove());
      drawMarks();
      drawProgress();
    },
  }, slot.text);
  input.readOnly = slot.kind === "entity";
  return input;
}

const scoreOf = (slot) => slot.score?.toFixed(2) ?? "";
const holder = (slot, classes) => ({"data-slot": doc.slots.indexOf(slot), class: `${classes} ${slot === active ? "active" : ""}`});

function slotLine(slot) {
  const typed = slot.value !== undefined && slot.value !== null && `${slot.value}` !== slot.text;
  return html("div", holder(slot, "slot"), name(slot.label), editor(slot),
    html("span", {class: `score ${isLow(slot) ? "low" : ""}`}, slot.edited ? "edited" : scoreOf(slot)),
    slot.flag ? html("small", {class: "flag"}, slot.flag) : typed && html("small", {}, `= ${slot.value}`));
}

function table() {
  const columns = ofKind("cell"), cells = slotsOf("cell");
  const cell = (slot) => html("td", {...holder(slot, isLow(slot) ? "low" : ""), title: `${scoreOf(slot)} ${slot.flag ?? ""}`}, editor(slot));
  const rows = Array.from({length: countRows(doc)}, (_, row) => html("tr", {},
    ...columns.map((label) => cell(cells.find((slot) => slot.row === row && slot.label === label))),
    html("td", {}, removeButton(`row ${row + 1}`, () => removeRow(row)))));
  const addRow = () => change(() => doc.slots.push(active = emptySlot("cell", columns[0], countRows(doc))));
  return columns.length ? [html("table", {}, html("tr", {}, ...columns.map((label) => name(label, "th"))), ...rows),
                           html("button", {onclick: action(addRow)}, "Add a row")] : [];
}

const removeButton = (what, run) =>
  html("button", {class: "remove", "aria-label": `Remove ${what}`, onclick: action(() => change(run))}, "×");
const section = (title, nodes) => nodes.length ? [html("h3", {}, title), ...nodes] : [];

function pairLine([key, value]) {
  const remove = () => { doc.pairs = doc.pairs.filter((ids) => ids[0] !== key.id || ids[1] !== value.id); };
  return html("div", {class: "slot"}, html("span", {}, key.text), html("span", {}, value.text), removeButton("this pair", remove));
}

function drawProgress() {
  const confirmed = documents.filter((each) => each.confirmed).length;
  $("progress").textContent = `${confirmed} confirmed`;
  $("save").disabled = !confirmed;
  $("confirm").replaceChildren(doc.confirmed ? "Confirmed " : "Confirm ", html("kbd", {}, "C"));
  $("confirm").setAttribute("aria-pressed", Boolean(doc.confirmed));
  $("documents").replaceChildren(...documents.map((each) => html("button",
    {title: each.native.source ?? "", "aria-current": each === doc, onclick: action(() => show(each))},
    html("span", {}, (each.native.source ?? "document").split(/[\\/]/).pop()),
    each.confirmed ? html("span", {class: "done"}, "✓")
      : html("span", {class: `score ${isLow({...each, flag: each.flagged}) ? "low" : ""}`}, (each.flagged ? "! " : "") + scoreOf(each)))));
  $("documents").querySelector("[aria-current=true]").scrollIntoView({block: "nearest"});
}

function draw() {
  complete();
  $("source").textContent = doc.native.source ?? "";
  $("slots").replaceChildren(
    ...section("Class", slotsOf("class").map(slotLine)), ...section("Fields", slotsOf("field").map(slotLine)),
    ...section("Answers", slotsOf("answer").map(slotLine)), ...section("Line items", table()),
    ...section("Entities", slotsOf("entity").map(slotLine)), ...section("Pairs", livePairs(doc).map(pairLine)));
  const linked = [...new Map(doc.mentions.map((mention) => [mention.id, mention])).values()];
  $("mentions").replaceChildren(...section("Linked entities", linked.map((mention) => html("div", {},
    html("b", {}, mention.text), ` → ${mention.label} (${mention.id})`, html("small", {}, mention.description)))));
  drawProgress();
  drawMarks();
  drawMenu();
}

// ---- Keys and start

function stepSlot(by) {
  const slots = [...$("slots").querySelectorAll("[data-slot]")].map((node) => doc.slots[node.dataset.slot]);
  const next = slots[slots.indexOf(active) + by];
  if (next) activate(next);
}

const KEYS = new Map(Object.entries({
  arrowleft: action(() => show(documents[documents.indexOf(doc) - 1])),
  arrowright: action(() => show(documents[documents.indexOf(doc) + 1])),
  arrowup: () => stepSlot(-1),
  arrowdown: () => stepSlot(1),
  enter() {
    if (selection.length && canTake()) action(() => assign(active))();
    else $("slots").querySelector(".active textarea")?.select();
  },
  escape: action(() => { selection = []; }),
  delete: action(removeActive),
  backspace: action(removeActive),
  z: action(undo),
  c: action(confirmAndGoOn),
  s: save,
}));

function onKey(event) {
  const key = event.key.toLowerCase(), target = event.target;
  const command = event.ctrlKey || event.metaKey;
  let run = KEYS.get(key);
  if (command && key === "s") run = save;
  else if (target.matches("input, select, textarea:not([readonly])")) {
    const done = key === "escape" || (key === "enter" && !event.isComposing && target.matches("textarea"));
    run = done && action(() => target.blur());
  } else if ((command && key !== "z") || event.altKey || (key === "enter" && target.matches("button"))) run = null;
  else if (selection.length && /^[1-9]$/.test(key) && key <= labels.size) {
    run = action(() => assign([...labels.keys()][key - 1]));
  }
  if (!run) return;
  event.preventDefault();
  run();
}

function addLabel(event) {
  event.preventDefault();
  const form = event.target, label = form.label.value.trim();
  if (!label) return;
  if (!labels.has(label)) labels.set(label, form.kind.value);
  if (selection.length) assign(label);
  form.label.value = "";
  document.activeElement.blur();
  draw();
}

for (const each of documents) {
  each.history = [];
  each.slots.forEach((slot, id) => {
    slot.id = id;
    if (!["class", "answer"].includes(slot.kind) && !labels.has(slot.label)) labels.set(slot.label, slot.kind);
  });
}
const failures = blocks("failure").map(parse);
const {total} = parse(blocks("summary")[0]);
$("summary").textContent = `${documents.length} of ${total} documents, the least sure first`;
$("failures").append(...section("Could not be read", failures.map((failure) =>
  html("div", {}, failure.source, html("small", {class: "flag"}, failure.error)))));
if (documents.length) {
  $("save").onclick = save;
  $("confirm").onclick = action(() => { confirmAndGoOn(); $("confirm").blur(); });
  $("add").onsubmit = addLabel;
  document.onkeydown = onKey;
  window.onbeforeunload = (event) => { if (unsaved) event.preventDefault(); };
  show(documents[0]);
  draw();
} else {
  $("pages").append("There is no document to review.");
  for (const id of ["save", "confirm", "add"]) $(id).remove();
}
