// Runs before a page's own scripts, and lets the crawler step the page until it has settled.
//
// Long timers run on a clock of their own, which moves only while no request is under way. So a page
// that waits two seconds for its data costs none, a slow pace trips no timeout, and polling ends.
(() => {
  if (window !== top) return;
  const LONG_TIMER = 50, CLOCK_LIMIT = 6000, QUIET = 12;
  const real = { setTimeout: setTimeout.bind(window), setInterval: setInterval.bind(window), clear: clearTimeout.bind(window) };
  const timers = new Map(), short = new Set();
  let clock = 0, lastId = 1e9, shown = '';

  const schedule = (repeats) => (work, delay, ...values) => {
    const run = () => (typeof work === 'function' ? work.apply(window, values) : (0, eval)(String(work)));
    delay = Number(delay) || 0;
    if (delay >= LONG_TIMER) {
      timers.set(++lastId, { run, due: clock + delay, period: repeats && delay });
      return lastId;
    }
    if (repeats) return real.setInterval(run, delay);
    const id = real.setTimeout(() => { short.delete(id); run(); }, delay);
    short.add(id);
    return id;
  };
  window.setTimeout = schedule(false);
  window.setInterval = schedule(true);
  window.clearTimeout = window.clearInterval = (id) => { timers.delete(id) || short.delete(id); real.clear(id); };
  window.requestAnimationFrame = (work) => window.setTimeout(() => work(performance.now()), 8);
  window.requestIdleCallback = (work) => window.setTimeout(() => work({ didTimeout: false, timeRemaining: () => 50 }), 1);
  window.cancelAnimationFrame = window.cancelIdleCallback = window.clearTimeout;
  for (const source of [Date, performance]) {
    const now = source.now.bind(source);
    source.now = () => now() + clock;
  }
  // Each page is what a new visitor sees.
  try { localStorage.clear(); sessionStorage.clear(); } catch { /* A sandboxed page has neither. */ }

  const pause = (time) => new Promise((resume) => real.setTimeout(resume, time));
  // Sizes, since a ticking clock or a spinner must not keep a page from settling.
  const measure = () => `${document.links.length} ${document.documentElement?.textContent.length >> 4}`;

  function runNextTimer() {
    let next;
    for (const entry of timers) if (!next || entry[1].due < next[1].due) next = entry;
    if (!next || next[1].due > CLOCK_LIMIT) return false;
    const [id, timer] = next;
    clock = timer.due;
    if (timer.period) timer.due += timer.period; else timers.delete(id);
    try { timer.run(); } catch { /* It is the page's own fault. */ }
    return true;
  }

  // Says whether the page did anything.
  async function step() {
    await pause(0);
    for (let waits = 0; short.size > 0 && waits < (clock ? 2 : 12); waits++) await pause(5);
    if (shown !== (shown = measure()) || runNextTimer()) return true;
    await pause(QUIET);
    return shown !== measure();
  }

  // As a reader sees it, with each shadow tree in its host's place.
  function flat(node, inert) {
    const copy = inert.importNode(node);
    const slotted = node.assignedNodes?.() ?? [];
    for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes) copy.appendChild(flat(child, inert));
    return copy;
  }

  function finish(largest) {
    // Some routers write an anchor as `#/page?id=heading`.
    const routes = [...document.querySelectorAll('a[href*="#/"][href*="?id="]')];
    const isAnchor = (link) => !/^\d*$/.test(link.href.split('?id=').pop()) && document.getElementById(decodeURIComponent(link.href.split('?id=').pop()));
    try { if (routes.some(isAnchor)) routes.forEach((link) => link.setAttribute('href', link.href.replace(/\?id=[^&]*$/, ''))); } catch { /* A bad escape is no anchor. */ }
    document.querySelectorAll('noscript').forEach((element) => element.remove());
    let root = document.documentElement;
    if ([...document.all].some((element) => element.shadowRoot)) root = flat(root, document.implementation.createHTMLDocument());
    const html = `<!doctype html>${root?.outerHTML ?? ''}`.toWellFormed(), url = location.href;
    // Otherwise the next page, if only its route differs, would be this one again.
    try { history.replaceState(null, '', '/.finished'); } catch { /* A sandboxed page has no history. */ }
    for (let id = real.setTimeout(() => {}); id > 0; id--) real.clear(id);
    return { url, html: html.length > largest ? null : html };
  }

  Object.defineProperty(window, '__bloomcrawl', { value: Object.freeze({ step, finish }) });
})();
