"use strict";
// Sends a document to the server, and shows its review page in the frame. The key lives only in its field.

const $ = (id) => document.getElementById(id);
let tasks = [], file = null, sending = null, shown = null;

function say(text, isBad = false) {
  $("status").textContent = text;
  $("status").className = isBad ? "bad" : "";
}

// Addresses are relative, so that the page also works under a proxy's prefix.
async function ask(route, options) {
  // A header is bytes, and the server compares them as UTF-8.
  const key = String.fromCharCode(...new TextEncoder().encode($("key").value.trim()));
  const response = await fetch(route, {...options, headers: key ? {Authorization: `Bearer ${key}`} : {}})
    .catch(() => { throw new Error("The server does not answer, or the file has changed; try again."); });
  if (response.ok) return response;
  if (response.status === 401) {
    tasks = [];
    drawSettings(true);
    $("key").select();
    throw new Error(key ? "That is not this server's API key." : "Enter this server's API key.");
  }
  const refusal = await response.json().catch(() => ({error: `The server answered ${response.status}.`}));
  throw new Error(refusal.error);
}

const chosen = () => tasks[$("task").selectedIndex];

function drawSettings(isLocked = false) {
  const asks = chosen()?.task === "qa";
  $("locked").hidden = !isLocked;
  $("choosing").hidden = !tasks.length;
  $("asking").hidden = !asks;
  $("question").placeholder = chosen()?.labels[0] ?? "";
  $("apply").hidden = !isLocked && !asks;
  $("apply").textContent = isLocked ? "Unlock" : "Ask";
}

async function loadTasks() {
  tasks = await (await ask("tasks")).json();
  $("task").replaceChildren(...tasks.map((task) => new Option(task.name, task.name)));
  if (!$("locked").hidden) $("zone").focus();
  drawSettings();
  say("");
}

async function send(signal) {
  const body = new FormData(), question = $("question").value.trim();
  if (chosen().task === "qa" && !question && !chosen().labels.length) return say("Type a question.");
  body.set("task", chosen().name);
  if (chosen().task === "qa" && question) body.set("question", question);
  body.set("name", file.name);
  body.set("file", file);
  say(`Reading ${file.name}…`);
  const page = await (await ask("review", {method: "POST", body, signal})).blob();
  URL.revokeObjectURL(shown);
  // The review page itself asks before unsaved corrections are left behind.
  $("review").contentWindow.location.replace(shown = URL.createObjectURL(page));
  $("zone").hidden = true;
  $("review").hidden = $("another").hidden = false;
  say("");
}

// Only the latest request counts, and the server drops one that is given up while it waits.
async function update() {
  sending?.abort();
  const {signal} = sending = new AbortController();
  $("main").ariaBusy = true;
  try {
    if (!tasks.length) await loadTasks();
    if (file) await send(signal);
  } catch (error) {
    if (!signal.aborted) say(error.message, true);
  }
  if (!signal.aborted) $("main").ariaBusy = false;
}

function take(files) {
  if (files.length > 1) return say("Drop one document at a time.", true);
  if (!files.length) return;
  file = files[0];
  update();
}

// A frame gets its own drag events, and a file dropped there would otherwise replace the page.
function acceptDrops(target) {
  const on = (name, isOver, then) => target.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("over", isOver);
    then?.(event.dataTransfer.files);
  });
  on("dragover", true);
  on("dragleave", false);
  on("drop", false, take);
}

acceptDrops(document);
$("review").onload = () => {
  acceptDrops($("review").contentDocument);
  if (shown && document.activeElement !== $("task")) $("review").contentWindow.focus();
};
$("zone").onclick = $("another").onclick = () => $("file").click();
$("file").onchange = () => { take($("file").files); $("file").value = ""; };
$("task").onchange = () => { drawSettings(); update(); };
$("settings").onsubmit = (event) => { event.preventDefault(); update(); };
update();
