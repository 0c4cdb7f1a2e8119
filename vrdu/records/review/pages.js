// Drawing the pages, and selecting words on them.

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
