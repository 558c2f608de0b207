// Follows a stream of views. The server repeats itself every second, so silence means a lost link.
const SILENCE_MS = 3500;
const RECONNECT_MS = 1000;

// Left in the address, a kiosk's token would sign in again at the reload after a sign-out.
if (location.hash.startsWith("#token=")) history.replaceState(null, "", location.pathname + location.search);

/** Calls `show` with each view, and with null when there is no connection. */
export function follow(path, show) {
  const source = new EventSource(path);
  let heardAt = Date.now();
  let watchdog = setTimeout(lose, SILENCE_MS);

  function lose() {
    clearTimeout(watchdog);
    source.close();
    show(null);
    setTimeout(() => reconnect(path, show), RECONNECT_MS);
  }

  source.onerror = lose;
  source.onmessage = (event) => {
    // After a sleep, views that were sent long ago are still waiting to be read.
    if (Date.now() - heardAt > SILENCE_MS) return lose();
    heardAt = Date.now();
    clearTimeout(watchdog);
    watchdog = setTimeout(lose, SILENCE_MS);
    show(JSON.parse(event.data));
  };
}

async function reconnect(path, show) {
  const asking = fetch(location.pathname, { method: "HEAD", signal: AbortSignal.timeout(SILENCE_MS) });
  const tokenChanged = await asking.then((answer) => answer.status === 401, () => false);
  if (tokenChanged) location.reload();
  else follow(path, show);
}

/** Leaves unchanged text alone, so that a screen reader does not say it again. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
