// Draws a scene as SVG, with pan, zoom, fit, hover and click. Python decides what is visible and where it goes.

const LARGEST_FIT = 1.5;
const SMALLEST_LEGIBLE = 0.7;

function svg(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// Keeps one group for each item, so that what stays is moved and not rebuilt.
function layer(parent, kind, update) {
  const root = svg(parent, "g");
  const groups = new Map();
  const draw = (items) => {
    const wanted = new Set(items.map((item) => item.id));
    for (const [id, group] of groups) {
      if (wanted.has(id)) continue;
      group.remove();
      groups.delete(id);
    }
    for (const item of items) {
      if (!groups.has(item.id)) groups.set(item.id, svg(root, "g", { class: `part ${kind}`, "data-id": item.id }));
      const group = groups.get(item.id);
      group.item = item;
      update(group, item);
    }
  };
  return { groups, draw };
}

function drawMarks(group, { at, marks, fold = [], open }) {
  if (at) group.style.transform = `translate(${at[0]}px,${at[1]}px)`;
  const drawn = JSON.stringify([marks, fold]);
  if (group.drawn === drawn) return;
  group.drawn = drawn;
  group.replaceChildren();
  for (const mark of marks) svg(group, ...mark);
  if (!fold.length) return;
  const button = svg(group, "g", { class: open ? "fold open" : "fold" });
  for (const mark of fold) svg(button, ...mark);
}

function drawNode(group, node) {
  drawMarks(group, node);
  group.setAttribute("tabindex", 0);
  group.setAttribute("role", "button");
  group.setAttribute("aria-label", node.tip);
}

function drawEdge(group, edge) {
  if (!group.firstChild) for (const name of ["stroke", "reach"]) svg(group, "path", { class: name });
  for (const path of group.children) path.setAttribute("d", edge.path);
  group.firstChild.setAttribute("style", edge.style);
  group.firstChild.classList.toggle("dashed", edge.dashed);
}

function camera(root, world) {
  const view = { x: 0, y: 0, scale: 1, isUsers: false };
  const move = (change, smoothly) => {
    Object.assign(view, change);
    world.classList.toggle("smooth", smoothly);
    world.style.transform = `translate(${view.x}px,${view.y}px) scale(${view.scale})`;
  };
  const fitted = ([left, top, right, bottom], smallest) => {
    const { clientWidth: width, clientHeight: height } = root;
    const type = getComputedStyle(root).getPropertyValue("--av-zoom") || 1;
    const whole = Math.min(LARGEST_FIT * type, width / (right - left), height / (bottom - top));
    const scale = Math.max(smallest * Math.min(type, 1), whole);
    const x = (width - scale * (left + right)) / 2;
    return { scale, x, y: Math.max(0, (height - scale * (bottom - top)) / 2) - scale * top };
  };
  // The least pan from `from` that has the node in sight, with its neighbours if it has any on that side.
  const showing = (from, node, bounds) => {
    if (!node) return from;
    const pan = (offset, axis, room) => {
      const centre = offset + from.scale * node.at[axis];
      const reach = from.scale * (node.size[axis] / 2 + 4);
      if (centre >= reach && centre <= room - reach) return offset;
      const margin = (end) => Math.min(room / 2, reach + 70, from.scale * Math.abs(end - node.at[axis]));
      return offset + Math.min(Math.max(centre, margin(bounds[axis])), room - margin(bounds[axis + 2])) - centre;
    };
    return { ...from, x: pan(from.x, 0, root.clientWidth), y: pan(from.y, 1, root.clientHeight) };
  };
  const zoom = (factor, smoothly, x = root.clientWidth / 2, y = root.clientHeight / 2) => {
    const scale = Math.min(4, Math.max(0.03, view.scale * factor));
    const ratio = scale / view.scale;
    move({ scale, x: x - ratio * (x - view.x), y: y - ratio * (y - view.y), isUsers: true }, smoothly);
  };
  return { view, move, fitted, showing, zoom };
}

function render({ model, el }) {
  const life = new AbortController();
  const { signal } = life;
  const root = html(el, "div", { className: "av av-graph" });
  const canvas = svg(root, "svg", { role: "group", "aria-label": "Graph" });
  const world = svg(canvas, "g", { class: "world" });
  const regions = layer(world, "region", drawMarks);
  const edges = layer(world, "edge", drawEdge);
  const labels = layer(world, "label", drawMarks);
  const nodes = layer(world, "node", drawNode);
  const tip = html(root, "div", { className: "tip", hidden: true });
  const { view, move, fitted, showing, zoom } = camera(root, world);
  let scene = null;
  let focus = { selected: null, lit: [], dim: false, faulty: [] };
  let lastFolded = null;

  const nodeOf = (id) => nodes.groups.get(id)?.item;
  const reframe = (smoothly) => {
    if (!scene || !root.clientWidth) return;
    const from = view.isUsers ? view : fitted(scene.bounds, SMALLEST_LEGIBLE);
    move(showing(from, nodeOf(lastFolded ?? focus.selected), scene.bounds), smoothly);
  };
  const light = () => {
    const lit = new Map(focus.lit);
    for (const { groups } of [regions, edges, labels, nodes]) {
      for (const [id, group] of groups) {
        group.classList.toggle("selected", id === focus.selected);
        group.classList.toggle("lit", lit.has(id));
        group.classList.toggle("faulty", focus.faulty.includes(id));
        group.classList.toggle("faded", focus.dim && !lit.has(id));
        if (lit.has(id)) group.style.setProperty("--strength", lit.get(id));
      }
    }
  };
  const showScene = (content) => {
    if (!content) return;
    const before = scene;
    const anchor = nodeOf(lastFolded ?? focus.selected);
    scene = JSON.parse(content);
    const isSame = before?.key === scene.key;
    root.classList.toggle("moving", isSame);
    regions.draw(scene.regions);
    edges.draw(scene.edges);
    labels.draw(scene.edges.filter((edge) => edge.marks.length));
    const arriving = scene.nodes.filter((node) => isSame && !nodeOf(node.id) && nodeOf(node.from));
    if (arriving.length) {
      const starts = new Map(arriving.map((node) => [node.id, nodeOf(node.from).at]));
      nodes.draw(scene.nodes.map((node) => ({ ...node, at: starts.get(node.id) ?? node.at })));
      // Measuring fixes the starts, so that the transition runs from there.
      world.getBoundingClientRect();
    }
    for (const [id, group] of nodes.groups) group.classList.toggle("arriving", arriving.some((node) => node.id === id));
    nodes.draw(scene.nodes);
    tip.hidden = true;
    view.isUsers &&= isSame;
    const moved = anchor && nodeOf(anchor.id);
    if (view.isUsers && moved) {
      view.x += view.scale * (anchor.at[0] - moved.at[0]);
      view.y += view.scale * (anchor.at[1] - moved.at[1]);
    }
    light();
    reframe(isSame);
  };
  const showFocus = (content) => {
    if (!content) return;
    const before = focus.selected;
    focus = JSON.parse(content);
    light();
    if (focus.selected === before || !root.clientWidth) return;
    lastFolded = null;
    move(showing(view, nodeOf(focus.selected), scene?.bounds), true);
  };

  const activate = (target, wantsFold) => {
    const item = target.closest(".part")?.item;
    if (!item) return;
    if (wantsFold && item.fold?.length) {
      lastFolded = item.id;
      send(model, ...scene.on_fold, item.id, item.open);
    } else if (item.size || item.tip) {
      send(model, ...scene.on_click, item.id);
    }
  };
  const local = (event) => {
    const box = root.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  };
  const showTip = (event) => {
    const text = event.target.closest(".part")?.item.tip;
    tip.hidden = !text;
    if (!text) return;
    tip.textContent = text;
    const [x, y] = local(event);
    const left = Math.max(0, Math.min(x + 14, root.clientWidth - tip.offsetWidth));
    const top = y + 18 + tip.offsetHeight < root.clientHeight ? y + 18 : Math.max(0, y - 10 - tip.offsetHeight);
    tip.style.transform = `translate(${left}px,${top}px)`;
  };

  let drag = null;
  canvas.onpointerdown = (event) => {
    if (event.button === 0) drag = { from: local(event), x: view.x, y: view.y, target: event.target, hasMoved: false };
  };
  canvas.onpointermove = (event) => {
    if (!drag) return showTip(event);
    const [dx, dy] = local(event).map((value, axis) => value - drag.from[axis]);
    drag.hasMoved ||= Math.hypot(dx, dy) > 4;
    if (!drag.hasMoved) return;
    canvas.setPointerCapture(event.pointerId);
    tip.hidden = true;
    move({ x: drag.x + dx, y: drag.y + dy, isUsers: true }, false);
  };
  let pressed = null;
  canvas.onpointerup = () => {
    pressed = drag && !drag.hasMoved ? drag.target : null;
    drag = null;
  };
  // The second click of a double click would land on whatever the first had brought there.
  canvas.onclick = (event) => {
    if (pressed && event.detail < 2) activate(pressed, Boolean(pressed.closest(".fold")));
    pressed = null;
  };
  canvas.onpointerleave = () => {
    tip.hidden = true;
    drag = null;
  };
  canvas.onkeydown = (event) => {
    if (!["Enter", " ", "+", "-"].includes(event.key) || event.repeat || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    activate(event.target, "+-".includes(event.key));
  };
  const onWheel = (event) => {
    // In a notebook the wheel scrolls the page, unless Ctrl is down.
    if (!model.get("in_app") && !event.ctrlKey) return;
    event.preventDefault();
    zoom(Math.exp(-event.deltaY / 500), false, ...local(event));
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });

  const tools = html(root, "div", { className: "zoom" });
  const tool = (textContent, title, onclick) => html(tools, "button", { textContent, title, ariaLabel: title, onclick });
  tool("+", "Zoom in", () => zoom(1.3, true));
  tool("−", "Zoom out", () => zoom(1 / 1.3, true));
  tool("Fit", "Fit the whole graph", () => {
    const whole = fitted(scene.bounds, 0);
    move({ ...whole, isUsers: whole.scale < SMALLEST_LEGIBLE }, true);
  });

  const resizing = new ResizeObserver(() => reframe(false));
  resizing.observe(root);
  follow(model, "content", showScene, signal);
  follow(model, "focus", showFocus, signal);
  return () => {
    life.abort();
    resizing.disconnect();
  };
}

export default { render };
