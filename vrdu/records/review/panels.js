// The list of documents, the panel of results and the menu of labels.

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
