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
