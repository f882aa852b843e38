// Rewind, step, play and a slider. It shows the step that the lab is at.

const PLAY_PAUSE_MS = 900;
const LAST = 1e9;
const ICONS = {
  first: "M3 3h2v10H3zM13 3v10L6 8z",
  back: "M11.5 3v10L4 8z",
  next: "M4.5 3v10L12 8z",
  last: "M11 3h2v10h-2zM3 3v10l7-5z",
};

function render({ model, el }) {
  const life = new AbortController();
  const root = html(el, "div", { className: "av av-stepper" });
  root.dataset.lmSuppressShortcuts = "true";
  let state = { step: 0, last: 0, label: "" };
  let isPlaying = false;
  let isSliding = false;
  let timer;

  const setPlaying = (value) => {
    isPlaying = value;
    clearTimeout(timer);
    play.textContent = isPlaying ? "Pause" : "Play";
  };
  // The lab counts the presses, since it may be ahead of what it has drawn.
  const move = (...action) => {
    setPlaying(false);
    send(model, ...action);
  };
  const moves = {
    Home: () => move("go", 0),
    ArrowLeft: () => move("step_by", -1),
    ArrowRight: () => move("step_by", 1),
    End: () => move("go", LAST),
    p: () => {
      setPlaying(!isPlaying && state.last > 0);
      if (isPlaying) send(model, ...(state.step === state.last ? ["go", 0] : ["step_by", 1]));
    },
  };
  const button = (icon, name, key, onclick) => {
    const innerHTML = `<svg viewBox="0 0 16 16" width="16" height="16"><path d="${ICONS[icon]}"/></svg>`;
    return html(root, "button", { innerHTML, ariaLabel: name, title: `${name} (${key})`, onclick });
  };
  const backwards = [button("first", "Rewind", "Home", moves.Home), button("back", "Step back", "←", moves.ArrowLeft)];
  const next = button("next", "Step", "→", moves.ArrowRight);
  const play = html(root, "button", { className: "play", textContent: "Play", title: "Play (P)", onclick: moves.p });
  const forwards = [next, button("last", "To the end", "End", moves.End)];
  const label = html(root, "span", { className: "label" });
  const slider = html(root, "input", { type: "range", min: 0, ariaLabel: "Go to a step" });
  slider.oninput = () => move("go", Number(slider.value));
  slider.onpointerdown = () => (isSliding = true);
  slider.onpointerup = slider.onpointercancel = () => (isSliding = false);

  const show = (content) => {
    root.hidden = !content;
    if (!content) return setPlaying(false);
    state = JSON.parse(content);
    label.textContent = state.label;
    Object.assign(slider, { max: state.last, value: isSliding ? slider.value : state.step });
    // Not `disabled`, which would drop the keyboard's focus.
    for (const control of backwards) control.ariaDisabled = state.step === 0;
    for (const control of forwards) control.ariaDisabled = state.step === state.last;
    play.ariaDisabled = state.last === 0;
    clearTimeout(timer);
    if (state.failed || state.step === state.last) setPlaying(false);
    const onward = () => (root.checkVisibility() ? send(model, "step_by", 1) : setPlaying(false));
    if (isPlaying) timer = setTimeout(onward, PLAY_PAUSE_MS);
  };
  // What was clicked in an explorer may be unable to take the focus, or be gone after the next step.
  const holdFocus = (event) => {
    const explorer = explorerOf(root);
    const path = event.composedPath();
    if (!path.includes(explorer) || path[0].closest("input, select, textarea")) return;
    explorer.tabIndex = -1;
    explorer.focus({ preventScroll: true });
  };
  // To run the cell again would discard the clicks, so Shift+Enter only moves on, as ↓ does on a cell.
  const moveOn = (event) => {
    const cell = root.closest(".jp-Cell");
    if (!cell || !event.composedPath().includes(explorerOf(root))) return;
    event.preventDefault();
    event.stopPropagation();
    cell.focus({ preventScroll: true });
    cell.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown", keyCode: 40, bubbles: true, cancelable: true }));
  };
  const onKey = (event) => {
    if (event.key === "Enter" && event.shiftKey) return moveOn(event);
    const path = event.composedPath();
    // A menu keeps ↑ and ↓ and its letters. A box gives the keys back once its value is entered.
    const isOwn = path[0].matches?.("select") ? event.key === "p" : isTyping(path[0]) || (path[0].isSent && event.key === "p");
    if (!moves[event.key] || isOwn || event.ctrlKey || event.metaKey || event.altKey) return;
    // The app has one lab in sight. A notebook may have many, so there the keys belong to the one in focus.
    const isOurs = model.get("in_app") ? root.checkVisibility() : path.includes(explorerOf(root));
    if (!isOurs || root.hidden) return;
    if (!path.includes(root)) holdFocus(event);
    event.preventDefault();
    event.stopPropagation();
    moves[event.key]();
  };
  window.addEventListener("keydown", onKey, { capture: true, signal: life.signal });
  window.addEventListener("pointerup", holdFocus, { signal: life.signal });
  follow(model, "content", show, life.signal);
  return () => {
    life.abort();
    clearTimeout(timer);
  };
}

export default { render };
