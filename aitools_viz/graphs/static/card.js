// Shows HTML that a lab made, and sends back what the user does with it:
// a click on [data-action], and a new value of [data-change]. A click on [data-copy] copies its text.

// Patches the page in place, so that focus, scrolling and open sections outlive an update.
function patch(parent, wanted) {
  const children = [...wanted.childNodes];
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
  children.forEach((next, index) => {
    const current = parent.childNodes[index];
    if (!current) parent.append(next);
    else if (current.nodeName !== next.nodeName) current.replaceWith(next);
    else if (current.nodeType === Node.ELEMENT_NODE) patchElement(current, next);
    else if (current.nodeValue !== next.nodeValue) current.nodeValue = next.nodeValue;
  });
}

function patchElement(current, next) {
  const { value, checked } = next;
  const isTyping = current.isEdited && current.dataset.change === next.dataset.change;
  for (const name of current.getAttributeNames()) {
    if (name !== "open" && !next.hasAttribute(name)) current.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (name !== "open" && current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
  patch(current, next);
  if (current.matches("input, select") && !isTyping) Object.assign(current, { value, checked });
}

function valueOf(input) {
  if (input.matches("select")) return JSON.parse(input.value);
  if (input.type === "checkbox") return input.checked;
  if (input.type === "number") return input.value === "" ? null : Number(input.value);
  return input.value;
}

// Scrolls the card and never the page, as scrollIntoView would.
function reveal(element, root) {
  const scroller = element.closest(".scrolls") ?? root;
  const [box, room] = [element.getBoundingClientRect(), scroller.getBoundingClientRect()];
  const header = element.closest("table")?.tHead?.offsetHeight ?? 0;
  if (box.top < room.top + header) scroller.scrollTop += box.top - room.top - header;
  else if (box.bottom > room.bottom) scroller.scrollTop += box.bottom - room.bottom + 2;
}

function render({ model, el }) {
  const life = new AbortController();
  const root = html(el, "div", { className: "av av-card" });
  let revealed = new Set();
  const show = (content) => {
    const before = root.firstChild;
    patch(root, Object.assign(document.createElement("template"), { innerHTML: content }).content);
    // Another kind of content starts at its top.
    if (root.firstChild !== before) root.scrollTo(0, 0);
    const current = new Set(root.querySelectorAll(".current:not(li)"));
    for (const element of current) if (!revealed.has(element)) reveal(element, root);
    revealed = current;
  };
  root.onclick = async ({ target }) => {
    const source = target.closest("[data-action], [data-copy], input, select");
    if (source?.dataset.action) send(model, ...JSON.parse(source.dataset.action));
    if (source?.dataset.copy === undefined) return;
    await navigator.clipboard.writeText(source.dataset.copy);
    source.classList.add("copied");
    setTimeout(() => source.classList.remove("copied"), 1200);
  };
  root.oninput = ({ target }) => {
    target.isEdited = true;
  };
  root.onchange = ({ target }) => {
    target.isEdited = false;
    if (target.dataset.change) send(model, ...JSON.parse(target.dataset.change), valueOf(target));
  };
  root.onkeydown = (event) => {
    if (event.key === "Enter" && event.target.matches("[data-action]:not(button)")) event.target.click();
    // A notebook must not take what is typed here for its own shortcuts.
    if (event.key === "Enter" || event.target.matches("input, select")) event.stopPropagation();
  };
  const onShortcut = (event) => {
    const isTyping = event.composedPath()[0].matches?.("input, select, textarea");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const target = [...root.querySelectorAll("[aria-keyshortcuts]")].find((own) => own.ariaKeyShortcuts === event.key);
    if (!target?.checkVisibility()) return;
    event.preventDefault();
    target.click();
  };
  if (model.get("in_app")) window.addEventListener("keydown", onShortcut, { signal: life.signal });
  root.dataset.lmSuppressShortcuts = "true";
  follow(model, "content", show, life.signal);
  // A card that was filled before it had a size could not scroll yet.
  const resizing = new ResizeObserver(() => revealed.forEach((element) => reveal(element, root)));
  resizing.observe(root);
  return () => {
    life.abort();
    resizing.disconnect();
  };
}

export default { render };
