// What every module needs from its host, which is anywidget in a notebook and Panel in the app.

// Both hosts may merge quick changes of a value into one, so the outbox keeps the last actions, numbered.
function send(model, ...action) {
  const sent = JSON.parse(model.get("outbox"));
  const number = (sent.at(-1)?.[0] ?? 0) + 1;
  model.set("outbox", JSON.stringify([...sent.slice(-63), [number, ...action]]));
  model.save_changes();
}

// Call `draw` now and whenever the value changes, until `signal` aborts.
function follow(model, name, draw, signal) {
  const redraw = () => draw(model.get(name));
  model.on(`change:${name}`, redraw);
  signal.addEventListener("abort", () => model.off(`change:${name}`, redraw));
  redraw();
}

function html(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// The explorer that an element is part of. In a Panel app the way there leads through shadow roots.
function explorerOf(element) {
  return element?.closest(".av-explorer") ?? (element && explorerOf(element.getRootNode().host));
}

function isTyping(element) {
  return Boolean(element.matches?.("input:not([type=checkbox], [type=range]), textarea")) && !element.isSent;
}

