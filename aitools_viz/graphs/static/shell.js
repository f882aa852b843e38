// What the app needs of its browser tab: the address, Back and Forward, and a connection that may drop.

const PING_MS = 4000;
const SILENT_PINGS = 3;
const RETRY_MS = 1500;
// Safari refuses more than a hundred changes of the address in ten seconds.
const ADDRESS_PAUSE_MS = 120;

function keepAddress(model, signal) {
  let timer;
  const write = ({ query, place }) => {
    // Only another page or table is a place to come back to.
    const isNew = history.state?.place !== undefined && history.state.place !== place;
    history[isNew ? "pushState" : "replaceState"]({ place }, "", query);
  };
  let waiting = null;
  const flush = () => {
    timer = clearTimeout(timer);
    if (waiting) write(waiting);
    waiting = null;
  };
  const show = (content) => {
    if (!content) return;
    const address = JSON.parse(content);
    if (waiting?.place !== address.place) flush();
    waiting = address;
    if (history.state?.place !== address.place) flush();
    else timer ??= setTimeout(flush, ADDRESS_PAUSE_MS);
  };
  // After a reload the entry may lead elsewhere than it did, and is still the same entry.
  history.replaceState({}, "");
  follow(model, "content", show, signal);
  addEventListener("beforeunload", flush, { signal });
  const onReturn = () => {
    waiting = null;
    send(model, "return_to", location.search);
  };
  addEventListener("popstate", onReturn, { signal });
}

function watchConnection(model, root, signal) {
  const banner = html(root, "div", { role: "alert", hidden: true });
  const words = html(banner, "span");
  html(banner, "button", { textContent: "Connect again", onclick: () => location.reload() });
  const tell = (text) => {
    if (words.textContent !== text) words.textContent = text;
    banner.hidden = !text;
  };
  let isLost = false;
  let isLeaving = false;
  // A reload finds the tab's work on the server by its key.
  const retry = () =>
    fetch("static/js/bokeh.min.js", { method: "HEAD", cache: "no-store" })
      .then((answer) => (answer.status < 500 ? location.reload() : Promise.reject()))
      .catch(() => setTimeout(retry, RETRY_MS));
  const onLost = () => {
    if (isLost) return;
    isLost = true;
    tell("The connection to the server is lost. The page will come back with your work as soon as the server answers.");
    // Leaving the page closes the connection too, and a reload would then hold the user back.
    setTimeout(() => isLeaving || retry(), RETRY_MS);
  };
  addEventListener("av-connection-lost", onLost, { signal });
  addEventListener("beforeunload", () => (isLeaving = true), { signal });
  // A link that falls silent closes nothing. Nor is it reloaded unasked: a large upload may be holding it up.
  const hear = () => {
    const isSilent = model.get("ping") - model.get("echo") >= SILENT_PINGS;
    if (!isLost) tell(isSilent ? "The server is not answering. Your work is kept there." : "");
  };
  const pinging = setInterval(() => {
    if (isLost) return;
    hear();
    model.set("ping", model.get("ping") + 1);
    model.save_changes();
  }, PING_MS);
  follow(model, "echo", hear, signal);
  signal.addEventListener("abort", () => clearInterval(pinging));
}

function render({ model, el }) {
  const life = new AbortController();
  FilePond.setOptions({ labelIdle: "Upload a file" });
  el.getRootNode().host.getRootNode().host.role = "main";
  keepAddress(model, life.signal);
  watchConnection(model, html(el, "div", { className: "av av-shell" }), life.signal);
  let earlier = null;
  try {
    earlier = sessionStorage.getItem("aitools-viz");
    sessionStorage.setItem("aitools-viz", model.get("key"));
  } catch {
    // With storage switched off, a reload starts afresh and says so.
  }
  send(model, "greet", earlier);
  return () => life.abort();
}

export default { render };
