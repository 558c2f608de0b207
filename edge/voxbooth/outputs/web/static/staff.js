// Runs on every page for staff. Once they have signed out in any tab, the page goes.
const ASK_EVERY_MS = 2000;

function forgetToken() {
  if (location.hash.startsWith("#token=")) history.replaceState(null, "", location.pathname + location.search);
}

async function confirmSession() {
  const answer = await fetch("/session", { signal: AbortSignal.timeout(10_000) }).catch(() => null);
  if (answer?.status !== 401) return;
  document.body.replaceChildren();
  location.reload();
}

// The link's token must not stay in the address, where Back or a reload would use it again.
forgetToken();
addEventListener("hashchange", forgetToken);
setInterval(confirmSession, ASK_EVERY_MS);
// A browser slows the timers of a hidden tab, and may keep a page whole for its Back button.
document.addEventListener("visibilitychange", confirmSession);
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
