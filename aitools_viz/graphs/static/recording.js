// Plays a recorded lab. It stands in for Python: an action of a module leads to a screen that the file holds.

const NOT_HELD = "This file is a recording, and does not hold that. In aitools-viz itself it works.";
const NOT_UNFOLDED = "This file is a recording, so the folds stay as they are.";
const MESSAGE_MS = 4000;

async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// Gives a module what anywidget would, and returns the way to set its values.
function mount(module, parent, className, act, isAlone = true) {
  const values = { content: "", focus: "", outbox: "[]", in_app: isAlone };
  const listeners = {};
  const model = {
    get: (name) => values[name],
    set: (_, outbox) => act(...JSON.parse(outbox).at(-1).slice(1)),
    on: (event, listener) => (listeners[event] = listener),
    save_changes() {},
  };
  const el = html(parent, "div", { className });
  module.render({ model, el });
  return (changes) => {
    el.hidden = !changes.content;
    const changed = Object.keys(changes).filter((name) => values[name] !== changes[name]);
    Object.assign(values, changes);
    for (const name of changed) listeners[`change:${name}`]?.();
  };
}

function mountRow(parent, name, act, text) {
  const row = html(parent, "div", { className: `tiles ${name}` });
  const tiles = [0, 1].map((place) => {
    const el = html(row, "div", { className: `tile ${name}-${place}` });
    // In a frame the wheel scrolls the page around it, unless Ctrl is down.
    const drawn = [mount(card, el, "", act), mount(card, el, "body", act), mount(graph, el, "body", act, top === self)];
    return (tile) => {
      el.hidden = !tile;
      if (!tile) return;
      const [share, heading, body, focus] = tile;
      el.style.flex = `${share} 1 0`;
      drawn[0]({ content: text(heading) });
      drawn[1]({ content: focus === undefined ? text(body) : "" });
      drawn[2](focus === undefined ? { content: "" } : { content: text(body), focus: text(focus) });
    };
  });
  return (shown, share) => {
    Object.assign(row, { hidden: !shown.length }).style.flexGrow = 100 * share;
    tiles.forEach((show, place) => show(shown[place]));
  };
}

function play({ pieces, texts, frames, tracks, tour, title, hidesRows }) {
  const text = (number) => texts[number].map((piece) => pieces[piece]).join("");
  let frame = frames[0];
  let stop = null;
  let timer;

  const tell = (words) => {
    Object.assign(message, { textContent: words, hidden: !words });
    clearTimeout(timer);
    timer = setTimeout(() => (message.hidden = true), MESSAGE_MS);
  };
  // Of a recording in part, the stepper counts the steps that are held.
  const held = () => tracks[frame.track].frames;
  const position = () => Math.max(0, held().findLastIndex(([step]) => step <= frame.step));
  const go = (place) => show(held()[Math.min(Math.max(place, 0), held().length - 1)][1]);
  const turnTo = (wanted) => {
    stop = tour[wanted] ? wanted : null;
    show(stop === null ? 0 : tour[stop][1]);
  };
  const step = (name, by) => go(name === "go" ? by : position() + by);
  const guide = (name, by) => turnTo(name === "tour_by" ? Math.max(stop + by, 0) : null);
  const linkOf = (call) => frames[frame.home].links.find(([own]) => JSON.stringify(own) === JSON.stringify(call));
  const click = (...call) => {
    const link = linkOf(call);
    if (link) show(link[1]);
    else tell(call[0]?.startsWith("fold") ? NOT_UNFOLDED : NOT_HELD);
  };

  document.querySelector(".still").remove();
  const main = html(document.body, "main");
  const [centre, side] = ["centre", "side"].map((className) => html(main, "div", { className }));
  const showTour = mount(card, centre, "tour", guide);
  const showSteps = mount(stepper, centre, "stepper", step);
  const cards = { sentence: mount(card, centre, "sentence", click) };
  const rows = { stage: mountRow(centre, "stage", click, text), lower: mountRow(centre, "lower", click, text) };
  for (const name of ["inspector", "algorithm"]) cards[name] = mount(card, side, name, click);
  const footer = html(document.body, "footer");
  const [name, about] = [html(footer, "b"), html(footer, "span")];
  const start = html(footer, "button", { textContent: "Take the tour", onclick: () => turnTo(0) });
  const message = html(document.body, "div", { className: "told", role: "status", hidden: true });

  function show(number) {
    frame = frames[number];
    const { parts } = frame;
    const [count, all] = [held().length, tracks[frame.track].last + 1];
    const steps = { step: position(), last: count - 1, label: parts.label };
    showTour({ content: tour[stop]?.[0] ?? "" });
    showSteps({ content: parts.label && count ? JSON.stringify(steps) : "" });
    for (const own in cards) cards[own]({ content: text(parts[own]) });
    rows.stage(parts.stage, parts.share);
    rows.lower(parts.lower, 1);
    for (const button of main.querySelectorAll(":is(.tiles, .side) button[data-action]:not([aria-pressed=true])")) {
      button.hidden = !linkOf(JSON.parse(button.dataset.action));
    }
    const inPart = `Recorded in part: ${count.toLocaleString("en")} of ${all.toLocaleString("en")} steps.`;
    name.textContent = frame.track ? "The tour" : title;
    about.replaceChildren(parts.caption && `${parts.caption}. `);
    if (count && count < all) html(about, "mark", { textContent: inPart });
    about.append(" Recorded with aitools-viz", hidesRows && !frame.track ? ", without the table's rows." : ".");
    start.hidden = !tour.length || stop !== null;
    tell("");
  }
  show(0);
}

play(await unpacked(document.getElementById("recording").textContent));
