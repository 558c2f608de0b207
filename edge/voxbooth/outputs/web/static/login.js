// Trades the token for a cookie. A kiosk gives it after "#token=", which browsers never send.
const WRONG = "That is not the right token or key.";

async function logIn(token) {
  const refuse = (problem) => { document.getElementById("refusal").textContent = problem; };
  // A header cannot carry other characters, and no token has them.
  if (/[^ -~]/.test(token.trim())) return refuse(WRONG);
  const asking = fetch("/login", {
    method: "POST", headers: { Authorization: `Bearer ${token.trim()}` }, signal: AbortSignal.timeout(10_000),
  });
  const answer = await asking.catch(() => null);
  if (!answer) refuse("The booth does not answer. Check that its monitor is running, and try again.");
  else if (answer.status === 401) refuse(WRONG);
  else if (!answer.ok) refuse(`The booth could not check the token (status ${answer.status}). Try again in a moment.`);
  // A download would leave this form up, so go to the page that offers it.
  else if (location.pathname.endsWith(".csv")) location.replace(`/history${location.search}`);
  else if (location.search.includes("csv=") || location.pathname.endsWith(".zip")) location.replace("/cases");
  else location.reload();
}

document.querySelector("form").addEventListener("submit", (event) => {
  event.preventDefault();
  logIn(document.getElementById("token").value);
});

function useLink() {
  if (!location.hash.startsWith("#token=")) return;
  const token = decodeURIComponent(location.hash.slice("#token=".length));
  history.replaceState(null, "", location.pathname + location.search);
  logIn(token);
}

// Back must not sign in whoever comes to the browser after a sign-out.
if (performance.getEntriesByType("navigation")[0]?.type === "back_forward") {
  history.replaceState(null, "", location.pathname + location.search);
}
useLink();
// A link to the page that is already open changes only its "#" part, and loads nothing.
addEventListener("hashchange", useLink);
