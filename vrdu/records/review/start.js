// Keys, and starting up.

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
if (total > 1) $("summary").textContent = `${documents.length} of ${total} documents, the least sure first`;
$("failures").append(...section("Could not be read", failures.map((failure) =>
  html("div", {}, failure.source, html("small", {class: "flag"}, failure.error.replace(`${failure.source}: `, ""))))));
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
