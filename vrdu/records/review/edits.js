// Changing a document's slots, and saving them as a native document.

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
