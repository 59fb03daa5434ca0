// Keeps a page up to date. When something may have changed, it fetches the page again and mends only
// what differs, so focus, scroll and half-typed text stay. Every page works without it.

/** Milliseconds between fetches where the server cannot say when something changes. */
const pollEvery = 5000;
/** The least time between two fetches, however busy the project is. */
const breath = 250;

const page = /** @type {HTMLElement} */ (document.getElementById("ocx-page"));
const stale = /** @type {HTMLElement} */ (document.getElementById("ocx-stale"));

/**
 * Makes an element like a newer one. What a person has opened stays open.
 * @param {Element} old
 * @param {Element} fresh
 */
function mend(old, fresh) {
  // Another script owns the live view, and a form keeps its key so that it is still sent once.
  if (old.matches(".ocx-live, input[name=_key]")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...old.children]) {
    if (child.id && !wanted.has(child.id) && !child.matches(".ocx-live")) child.remove();
  }
  let at = old.firstChild;
  for (const next of [...fresh.childNodes]) {
    // Children with an id are matched by it, and the others by their order.
    let twin = at;
    if (idOf(next)) while (twin && idOf(twin) !== idOf(next)) twin = twin.nextSibling;
    if (!twin || twin.nodeName !== next.nodeName || idOf(twin) !== idOf(next)) {
      old.insertBefore(next, at);
      continue;
    }
    discard(at, twin);
    if (twin instanceof Element) mend(twin, /** @type {Element} */ (next));
    else if (twin.nodeValue !== next.nodeValue) twin.nodeValue = next.nodeValue;
    at = twin.nextSibling;
  }
  discard(at, null);
}

/** @param {Node} node */
function idOf(node) {
  return node instanceof Element ? node.id : "";
}

/**
 * Removes siblings up to another, except the live view.
 * @param {ChildNode | null} from
 * @param {ChildNode | null} until
 */
function discard(from, until) {
  while (from && from !== until) {
    const node = from;
    from = node.nextSibling;
    if (idOf(node) !== "live") node.remove();
  }
}

async function refresh() {
  const source = new URL(page.dataset.source ?? "");
  source.searchParams.set("_bare", "true");
  const response = await fetch(source, { signal: AbortSignal.timeout(30000) });
  if (response.status === 401) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("ocx-page");
  if (!fresh) throw new Error("not a page");
  document.title = document.title.replace(page.dataset.title ?? "", () => fresh.dataset.title ?? "");
  // Whoever is at the reply box stays at it while the conversation grows above.
  const reply = document.getElementById("reply");
  const before = reply?.getBoundingClientRect().bottom ?? Infinity;
  mend(page, fresh);
  if (reply && before <= innerHeight) scrollBy(0, Math.max(0, reply.getBoundingClientRect().bottom + 16 - innerHeight));
}

/** Refreshes the page whenever the server says so or, failing that, now and then. A hidden page rests. */
async function follow() {
  /** @type {EventSource | undefined} */
  let events;
  let changed = false;
  let wake = () => {};
  const notice = () => {
    changed = true;
    wake();
  };
  // A browser allows a host few connections, so a tab in the background gives its own up.
  const listen = () => {
    events?.close();
    events = page.dataset.events && !document.hidden ? new EventSource(page.dataset.events) : undefined;
    for (const name of ["open", "change"]) events?.addEventListener(name, notice);
  };
  document.addEventListener("visibilitychange", () => {
    listen();
    if (!document.hidden) notice();
  });
  listen();
  for (;;) {
    const streaming = events?.readyState === EventSource.OPEN && stale.hidden;
    if (!changed) {
      await new Promise((resolve) => {
        wake = () => resolve(undefined);
        setTimeout(resolve, streaming || document.hidden ? 6 * pollEvery : pollEvery);
      });
    }
    changed = false;
    stale.hidden = await refresh().then(() => true, () => false);
    await new Promise((resolve) => setTimeout(resolve, breath));
  }
}

/** Writes each age as the server does. */
function tick() {
  for (const time of page.querySelectorAll("time")) {
    const seconds = Math.max(0, (Date.now() - Date.parse(time.dateTime)) / 1000);
    const [unit, size] = seconds >= 172800 ? ["d", 86400] : seconds >= 3600 ? ["h", 3600] : seconds >= 60 ? ["m", 60] : ["s", 1];
    const age = Math.floor(seconds / size) + unit;
    if (time.textContent !== age) time.textContent = age;
  }
}

page.addEventListener("keydown", (event) => {
  const form = event.target instanceof HTMLTextAreaElement ? event.target.form : null;
  // Where the buttons give different verdicts, a key must not choose one.
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !form?.querySelector("[name=verdict]")) form?.requestSubmit();
});
page.addEventListener("submit", (event) => /** @type {Element} */ (event.target).setAttribute("aria-busy", "true"));
addEventListener("pageshow", () => page.querySelector("form[aria-busy]")?.removeAttribute("aria-busy"));

// A notice is shown once, not again at each reload.
if (document.querySelector(".ocx .toast")) {
  const here = new URL(location.href);
  here.searchParams.delete("_done");
  history.replaceState(null, "", here);
}
setInterval(tick, 1000);
if (page.dataset.source) follow();
