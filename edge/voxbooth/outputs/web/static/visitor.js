// Draws the view that the server sends. What to show, and for how long, is decided by the booth.
import { follow, write } from "./live.js";

const RUNS_DOWN = ["typical", "refer", "staff", "sentence"];
const root = document.documentElement;
const byId = (id) => document.getElementById(id);
const each = (selector, act) => document.querySelectorAll(selector).forEach(act);
const wording = JSON.parse(byId("wording").textContent);
const siteLanguage = root.lang;

let view = { screen: "offline" };

/** Shrinks the page step by step until all of it is in view, whatever the language and the site's wording. */
function fit() {
  for (const step of [0, 1, 2, 3]) {
    document.body.dataset.tight = step;
    if (root.scrollHeight <= innerHeight) return;
  }
}

function drawWords(screen) {
  const words = wording[root.lang];
  const before = document.body.textContent;
  document.body.dataset.screen = screen;
  document.body.toggleAttribute("data-advises", Boolean(view.reason));
  document.title = words.heading;
  each("[data-says]", (element) => write(element, words[element.dataset.says]));
  each("[data-labelled]", (element) => element.setAttribute("aria-label", words[element.dataset.labelled]));
  each("[data-on]", (element) => element.toggleAttribute("hidden", !element.dataset.on.split(" ").includes(screen)));
  each("button[lang]", (button) => button.setAttribute("aria-pressed", button.lang === root.lang));
  write(byId("title"), words[screen === "sentence" && view.reason ? "sentence_again" : `${screen}_title`]);
  write(byId("text"), words[`${screen}_${view.reason ?? "text"}`] ?? "");
  write(byId("sentence"), view.sentence ?? "");
  write(byId("next"), words[`${screen}_next`] ?? "");
  write(byId("id"), view.id ?? "");
  write(byId("warning"), [view.unsaved && words.unsaved, view.deaf && `${words.deaf_title}.`].filter(Boolean).join(" "));
  if (document.body.textContent !== before) fit();
}

function draw() {
  const screen = view.progress >= 1 ? "held" : view.screen;
  drawWords(screen);
  const ring = RUNS_DOWN.includes(screen) ? view.remaining : view.progress ?? 0;
  byId("ring").style.setProperty("--ring", ring);
  byId("ring").setAttribute("aria-valuenow", Math.round(100 * (view.progress ?? 0)));
  byId("ring").setAttribute("aria-hidden", view.screen !== "holding");
  byId("level").style.setProperty("--level", view.level ?? 0);
  byId("level").setAttribute("aria-valuenow", Math.round(100 * (view.level ?? 0)));
}

// If this fails the link is down, and the page is about to say so.
const tell = (action) => fetch(`/visit/${action}`, { method: "POST" }).catch(() => {});

each("button[lang]", (button) => button.addEventListener("click", () => {
  tell(`language/${button.lang}`);
  if (view.screen !== "offline") return;
  root.lang = button.lang;
  draw();
}));
each(".actions button", (button) => button.addEventListener("click", () => tell(button.dataset.tells ?? button.id)));
addEventListener("resize", fit);

draw();
follow("/live/visitor", (latest) => {
  // The booth came back with other wording or a newer page.
  if (latest && latest.edition !== root.dataset.edition) return location.reload();
  view = latest ?? { screen: "offline" };
  if (latest) root.lang = latest.language ?? siteLanguage;
  draw();
});
