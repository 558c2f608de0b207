// Lets staff pick the next code from the roster, on the operator's page. With no roster it does nothing.
const REFRESH_AFTER_MS = 1000;
const form = document.getElementById("code");
const picker = Object.assign(document.createElement("select"), { id: "roster", hidden: true });
picker.setAttribute("aria-label", "Pick from the roster");
form.prepend(picker);
let shown;

async function refresh() {
  const people = await fetch("/roster.json").then((answer) => answer.json()).catch(() => null);
  // A list that changed while it was open would put another code under the finger.
  if (!people || JSON.stringify(people) === shown || document.activeElement === picker) return;
  shown = JSON.stringify(people);
  const due = people.filter((person) => person.due);
  const lists = new Map();
  for (const person of [...due, ...people.filter((person) => !person.due)]) {
    const label = person.due ? person.group || "Due" : "Already screened";
    if (!lists.has(label)) lists.set(label, Object.assign(document.createElement("optgroup"), { label }));
    lists.get(label).append(new Option(person.code, person.code));
  }
  picker.replaceChildren(new Option(`Roster: ${due.length} due`, ""), ...lists.values());
  picker.hidden = !people.length;
}

picker.addEventListener("change", () => {
  form.elements.code.value = picker.value;
  picker.value = "";
  form.querySelector("button").focus();
});

// Who is due changes with each visit and each correction, and both redraw the latest visits.
let timer;
new MutationObserver(() => {
  clearTimeout(timer);
  timer = setTimeout(refresh, REFRESH_AFTER_MS);
}).observe(document.getElementById("visits"), { childList: true });
document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
