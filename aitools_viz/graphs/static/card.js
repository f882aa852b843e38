// Shows HTML that a lab made, and sends back what the user does with it:
// a click on [data-action], and a new value of [data-change], and the action chosen in [data-calls].
// A click on [data-copy] copies its text.

// Patches the page in place, so that focus, scrolling and open sections outlive an update.
function patch(parent, wanted, hasFailed) {
  const children = [...wanted.childNodes];
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
  children.forEach((next, index) => {
    const current = parent.childNodes[index];
    if (!current) parent.append(next);
    else if (current.nodeName !== next.nodeName) current.replaceWith(next);
    else if (current.nodeType === Node.ELEMENT_NODE) patchElement(current, next, hasFailed);
    else if (current.nodeValue !== next.nodeValue) current.nodeValue = next.nodeValue;
  });
}

function patchElement(current, next, hasFailed) {
  if (current.nodeName === "svg" && current.isEqualNode(next)) return;
  const { value, checked } = next;
  const isSame = current.dataset.change === next.dataset.change;
  // Text that was refused stays to be mended. A number or a choice goes back to the one in use.
  const isRefused = hasFailed && isSame && current.type === "text" && current.value !== value;
  const isKept = isRefused || (isSame && current.isEdited) || current.matches("[data-calls]:focus");
  for (const name of current.getAttributeNames()) {
    if (name !== "open" && !next.hasAttribute(name)) current.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (name !== "open" && current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
  patch(current, next, hasFailed);
  if (current.matches("input, select") && !isKept) Object.assign(current, { value, checked });
  if (isRefused) Object.assign(current, { ariaInvalid: "true", isSent: false });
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
    const [before, title] = [root.firstElementChild, root.firstChild?.nodeValue];
    const wanted = Object.assign(document.createElement("template"), { innerHTML: content }).content;
    patch(root, wanted, wanted.lastChild?.nodeType === Node.COMMENT_NODE);
    // The keyboard can scroll only what it can reach.
    if (root.querySelector("table, pre") && !root.querySelector("[tabindex], input, select")) root.tabIndex = 0;
    else root.removeAttribute("tabindex");
    // Another kind of content starts at its top.
    const isRetitled = root.firstChild?.nodeType === Node.COMMENT_NODE && root.firstChild.nodeValue !== title;
    if (root.firstElementChild !== before || isRetitled) {
      root.scrollTo(0, 0);
      revealed.clear();
    }
    const current = new Set(root.querySelectorAll(".current:not(li)"));
    for (const element of current) if (!revealed.has(element)) reveal(element, root);
    revealed = current;
  };
  root.onclick = async ({ target, detail }) => {
    target.isSent = false;
    // An edit moves what lies under the pointer, so the second click of a double click is not one.
    if (detail > 1 && target.closest(".once, [data-once]")) return;
    const source = target.closest("[data-action], [data-copy], input, select");
    if (source?.dataset.action) send(model, ...JSON.parse(source.dataset.action));
    if (source?.dataset.copy === undefined) return;
    await navigator.clipboard.writeText(source.dataset.copy);
    source.classList.add("copied");
    setTimeout(() => source.classList.remove("copied"), 1200);
  };
  let pointed = null;
  root.onpointerdown = ({ target }) => (pointed = target.closest("select"));
  root.oninput = ({ target }) => {
    Object.assign(target, { isEdited: true, isSent: false });
  };
  root.onchange = ({ target }) => {
    Object.assign(target, { isEdited: false, isSent: true });
    if (target.dataset.change) send(model, ...JSON.parse(target.dataset.change), valueOf(target));
    if (target.matches("[data-calls]") && target.selectedIndex) send(model, ...valueOf(target));
    // A menu that kept the focus would take F or P for the start of an option.
    if (target === pointed && model.get("in_app")) target.blur();
  };
  root.addEventListener("focusin", ({ target }) => (target.isSent = false));
  root.onkeydown = (event) => {
    pointed = null;
    if (["Enter", " "].includes(event.key) && event.target.matches("[data-action]:not(button)")) {
      event.preventDefault();
      if (!event.repeat) event.target.click();
    }
    // A notebook must not take what is typed here for its own shortcuts.
    if (event.key === "Enter" || event.target.matches("input, select")) event.stopPropagation();
  };
  const onShortcut = (event) => {
    const path = event.composedPath();
    const isCommand = event.ctrlKey || event.metaKey;
    const takesLetters = path[0].matches?.("input:not([type=checkbox], [type=range]), select, textarea");
    if (event.altKey || (isCommand ? isTyping(path[0]) : takesLetters && !event.key.startsWith("Page"))) return;
    // The app has one lab in sight. In a notebook the keys belong to the explorer in focus.
    if (!model.get("in_app") && !path.includes(explorerOf(root))) return;
    const keys = isCommand ? `Control+${event.shiftKey ? "Shift+" : ""}${event.key.toUpperCase()}` : event.key;
    const target = [...root.querySelectorAll("[aria-keyshortcuts]")].find((own) =>
      own.ariaKeyShortcuts.split(" ").includes(keys),
    );
    if (!target?.checkVisibility()) return;
    event.preventDefault();
    event.stopPropagation();
    target.click();
  };
  window.addEventListener("keydown", onShortcut, { capture: true, signal: life.signal });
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
