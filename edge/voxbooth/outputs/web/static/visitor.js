// Draws the view that the server sends. What to show, and for how long, is decided in visit.py.
import { follow, write } from "./live.js";

const LANGUAGE_LAPSE_MS = 90_000;
const ENDS_VISIT = ["typical", "refer", "staff"];
const root = document.documentElement;
const byId = (id) => document.getElementById(id);
const each = (selector, act) => document.querySelectorAll(selector).forEach(act);
const wording = JSON.parse(byId("wording").textContent);
const siteLanguage = root.lang;

let view = { screen: "offline" };
let activeAt = 0;

/** The next visitor finds the site's own language. */
function resetLanguage(screen) {
  if (["holding", "held", "retry", ...ENDS_VISIT].includes(screen)) activeAt = performance.now();
  const left = ENDS_VISIT.includes(document.body.dataset.screen) && screen === "waiting";
  if (left || performance.now() - activeAt > LANGUAGE_LAPSE_MS) root.lang = siteLanguage;
}

function drawWords(screen) {
  const words = wording[root.lang];
  const unsaved = view.unsaved && screen !== "retry";
  const before = document.body.textContent;
  document.body.dataset.screen = screen;
  document.title = words.heading;
  each("[data-says]", (element) => write(element, words[element.dataset.says]));
  each("[data-labelled]", (element) => element.setAttribute("aria-label", words[element.dataset.labelled]));
  each("[data-on]", (element) => element.toggleAttribute("hidden", !element.dataset.on.split(" ").includes(screen)));
  each("button[lang]", (button) => button.setAttribute("aria-pressed", button.lang === root.lang));
  write(byId("title"), words[`${screen}_title`]);
  write(byId("text"), words[screen === "retry" ? `retry_${view.reason}` : `${screen}_text`] ?? "");
  write(byId("next"), words[`${screen}_next`] ?? "");
  write(byId("id"), view.id ?? "");
  write(byId("warning"), [unsaved && words.unsaved, view.deaf && `${words.deaf_title}.`].filter(Boolean).join(" "));
  if (document.body.textContent !== before) {
    const block = document.querySelector(".words");
    block.classList.remove("tight");
    block.classList.toggle("tight", innerWidth > innerHeight && root.scrollHeight > innerHeight);
  }
}

function draw() {
  const screen = view.progress >= 1 ? "held" : view.screen;
  resetLanguage(screen);
  drawWords(screen);
  const ring = ENDS_VISIT.includes(screen) ? view.remaining : view.progress ?? 0;
  byId("ring").style.setProperty("--ring", ring);
  byId("ring").setAttribute("aria-valuenow", Math.round(100 * (view.progress ?? 0)));
  byId("ring").setAttribute("aria-hidden", view.screen !== "holding");
  byId("level").style.setProperty("--level", view.level ?? 0);
  byId("level").setAttribute("aria-valuenow", Math.round(100 * (view.level ?? 0)));
}

each("button[lang]", (button) => button.addEventListener("click", () => {
  root.lang = button.lang;
  activeAt = performance.now();
  draw();
}));
each(".actions button", (button) => button.addEventListener("click", () => {
  // If this fails the link is down, and the page is about to say so.
  fetch(`/visit/${button.id}`, { method: "POST" }).catch(() => {});
}));

draw();
follow("/live/visitor", (latest) => {
  // The booth came back with other wording or a newer page.
  if (latest && latest.edition !== root.dataset.edition) return location.reload();
  view = latest ?? { screen: "offline" };
  draw();
});
