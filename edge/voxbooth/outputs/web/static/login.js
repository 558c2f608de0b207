// Trades the token for a cookie. A kiosk gives it after "#token=", which browsers never send.
async function logIn(token) {
  const asking = fetch("/login", { method: "POST", headers: { Authorization: `Bearer ${token.trim()}` } });
  if (await asking.then((answer) => answer.ok, () => false)) location.reload();
  else document.getElementById("refusal").textContent = "That is not this booth's token.";
}

document.querySelector("form").addEventListener("submit", (event) => {
  event.preventDefault();
  logIn(document.getElementById("token").value);
});

if (location.hash.startsWith("#token=")) {
  const token = decodeURIComponent(location.hash.slice("#token=".length));
  history.replaceState(null, "", location.pathname + location.search);
  logIn(token);
}
