// The autosave's part in the browser: it stores what the server sends, hands that back to a new
// session, notices a lost connection, and keeps the tab's history free of steps that do nothing.

const TAB_KEY = "tree-explorer:tab";
const LATEST_KEY = "tree-explorer:latest";
const TOKEN_KEY = "tree-explorer:token";
const TOUR_KEY = "tree-explorer:tour";
const CONNECTION = "data-test-connection-state";
const LOST_AFTER_MS = 1500;

// Streamlit may run this script more than once, so what it installs is remembered in a global.
globalThis.treeExplorerStorage ??= { isInstalled: false, hasAnswered: false };
const shared = globalThis.treeExplorerStorage;

function randomToken() {
  const bytes = crypto.getRandomValues(new Uint8Array(32));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Returns a `BrowserStorage` record. A browser that forbids storage has an empty one. */
function stored(forget) {
  const [navigation] = performance.getEntriesByType("navigation");
  const loaded = {
    token: randomToken(),
    is_history_navigation: !shared.hasAnswered && navigation?.type === "back_forward",
  };
  shared.hasAnswered = true;
  try {
    if (forget) {
      sessionStorage.removeItem(TAB_KEY);
      for (const key of [LATEST_KEY, TOKEN_KEY]) localStorage.removeItem(key);
    }
    loaded.token = localStorage.getItem(TOKEN_KEY) ?? loaded.token;
    localStorage.setItem(TOKEN_KEY, loaded.token);
    const tab = JSON.parse(sessionStorage.getItem(TAB_KEY));
    const latest = localStorage.getItem(LATEST_KEY);
    return { ...loaded, ...tab, latest, wants_tour: !localStorage.getItem(TOUR_KEY) };
  } catch {
    return loaded;
  }
}

function store({ current, earlier, is_latest, has_seen_tour }) {
  try {
    sessionStorage.setItem(TAB_KEY, JSON.stringify({ current, earlier }));
    if (is_latest) localStorage.setItem(LATEST_KEY, current);
    if (has_seen_tour) localStorage.setItem(TOUR_KEY, "seen");
    shared.hasFailed = false;
  } catch {
    shared.hasFailed = true;
  }
  showStatus();
}

/** Shows a banner while the connection is lost or the work cannot be stored. */
function showStatus() {
  shared.banner.hidden = !(shared.isLost || shared.hasFailed);
  const unsaved = "This browser cannot store your work, so a reload would lose it. ";
  const lost = "The connection to the app is lost, so this page cannot respond. ";
  if (shared.isLost) {
    shared.banner.textContent = lost + (shared.hasFailed ? "" : "Your work comes back with it.");
  } else {
    shared.banner.textContent = shared.hasFailed ? `${unsaved}Save a project under Apply.` : "";
  }
}

/**
 * Asks for a run whenever the connection comes back. The server may have dropped the session
 * meanwhile, and Streamlit would leave the old page on screen with nothing behind it.
 */
function watchConnection() {
  const app = document.querySelector(`[${CONNECTION}]`);
  let timer = null;
  const setLost = (isLost) => {
    shared.isLost = isLost;
    showStatus();
  };
  new MutationObserver(() => {
    if (app.getAttribute(CONNECTION) !== "CONNECTED") {
      timer ??= setTimeout(() => setLost(true), LOST_AFTER_MS);
    } else if (timer !== null) {
      clearTimeout(timer);
      timer = null;
      setLost(false);
      shared.send("reconnected", Date.now());
    }
  }).observe(app, { attributeFilter: [CONNECTION] });
}

/**
 * Streamlit adds a history entry each time the address is written. This replaces the present entry
 * instead if that was only a link or a bare route, or if the change is to the table, which Back
 * leaves alone.
 */
function mergeHistoryEntries() {
  const push = history.pushState.bind(history);
  let lastStep = null; // the parameters of the last call, if that added an entry on the same page
  history.pushState = (state, title, address) => {
    const from = new URL(location.href);
    const to = new URL(address, from);
    // A fast page writes its parameters before Streamlit has moved to its path. Both are one step.
    const completesStep = to.pathname !== from.pathname && to.search === lastStep;
    lastStep = null;
    if (to.pathname !== from.pathname && !completesStep) return push(state, title, address);
    const differs = (name) => to.searchParams.get(name) !== from.searchParams.get(name);
    const isStep = history.state?.isWritten && to.search && !shared.tableParameters.some(differs);
    const written = { ...state, isWritten: Boolean(to.search) };
    if (!isStep || completesStep) return history.replaceState(written, title, address);
    lastStep = to.search;
    return push(written, title, address);
  };
}

function install() {
  shared.isInstalled = true;
  shared.banner = Object.assign(document.createElement("p"), { className: "te-connection" });
  shared.banner.setAttribute("role", "status");
  shared.banner.hidden = true;
  document.body.append(shared.banner);
  watchConnection();
  mergeHistoryEntries();
}

/** Runs the script that draws the views. Each view's own script only calls what this defines. */
async function loadDrawingCode({ script, styles }) {
  const address = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
  const { default: drawingWith } = await import(address);
  URL.revokeObjectURL(address);
  globalThis.treeExplorerDraw = drawingWith(styles);
}

/** Answers a new session's request for what is stored, or stores a running session's autosave. */
export default function mount({ data, setTriggerValue }) {
  shared.send = setTriggerValue;
  shared.tableParameters = data.table_parameters;
  if (!shared.isInstalled) install();
  if (data.request) {
    // No view is sent before the answer, so none can arrive before its code.
    loadDrawingCode(data).then(() => setTriggerValue("stored", stored(data.forget)));
  } else {
    store(data);
    history.replaceState({ ...history.state, isWritten: true }, "");
  }
}
