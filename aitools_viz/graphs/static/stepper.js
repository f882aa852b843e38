// Rewind, step, play and a slider. It asks the lab to "go" to a step, and shows the step that the lab is at.

const PLAY_PAUSE_MS = 900;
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
  // Quick presses count from the step last asked for, which the lab may not have reached yet.
  let wanted = null;
  let isPlaying = false;
  let timer;

  const go = (step) => {
    const target = Math.max(0, Math.min(state.last, step));
    if (target === (wanted ?? state.step)) return;
    wanted = target === state.step ? null : target;
    send(model, "go", target);
  };
  const setPlaying = (value) => {
    isPlaying = value;
    clearTimeout(timer);
    play.textContent = isPlaying ? "Pause" : "Play";
  };
  const jump = (step) => {
    setPlaying(false);
    go(step);
  };
  const moves = {
    Home: () => jump(0),
    ArrowLeft: () => jump((wanted ?? state.step) - 1),
    ArrowRight: () => jump((wanted ?? state.step) + 1),
    End: () => jump(state.last),
    p: () => {
      setPlaying(!isPlaying && state.last > 0);
      if (isPlaying) go(state.step === state.last ? 0 : state.step + 1);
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
  slider.oninput = () => jump(Number(slider.value));

  const show = (content) => {
    root.hidden = !content;
    if (!content) return setPlaying(false);
    const { last } = state;
    state = JSON.parse(content);
    if (state.failed || state.last !== last || wanted === state.step) wanted = null;
    label.textContent = state.label;
    Object.assign(slider, { max: state.last, value: wanted ?? state.step });
    // Not `disabled`, which would drop the keyboard's focus.
    for (const control of backwards) control.ariaDisabled = state.step === 0;
    for (const control of forwards) control.ariaDisabled = state.step === state.last;
    play.ariaDisabled = state.last === 0;
    clearTimeout(timer);
    if (state.failed || (state.step === state.last && wanted === null)) setPlaying(false);
    if (isPlaying) timer = setTimeout(() => (root.checkVisibility() ? go(state.step + 1) : setPlaying(false)), PLAY_PAUSE_MS);
  };
  // What was clicked in an explorer may be unable to take the focus, or be gone after the next step.
  const holdFocus = (event) => {
    const explorer = root.closest(".av-explorer");
    if (!event.composedPath().includes(explorer) || event.target.closest("input, select, textarea")) return;
    explorer.tabIndex = -1;
    explorer.focus({ preventScroll: true });
  };
  const onKey = (event) => {
    const path = event.composedPath();
    const isTyping = path[0].matches?.("input:not([type=checkbox]), select, textarea");
    if (!moves[event.key] || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    // The app has one lab in sight. A notebook may have many, so there the keys belong to the one in focus.
    const isOurs = model.get("in_app") ? root.checkVisibility() : path.includes(root.closest(".av-explorer"));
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
