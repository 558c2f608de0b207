// Marks each page of `voxbooth demo`, and lets the user take a turn with a synthetic voice.
const { voices, staff } = await (await fetch("/demo")).json();
const made = (tag, properties) => Object.assign(document.createElement(tag), properties);
const bar = made("aside", { id: "demo" });
bar.append(made("b", { textContent: "Demo: all voices and results are made up." }));
if (location.pathname === "/") {
  bar.append(made("span", { textContent: "Take a turn:" }), ...voices.map((voice) => made("button", {
    textContent: voice,
    onclick: () => fetch(`/demo/${voice}`, { method: "POST" }),
  })), made("a", { href: staff, textContent: "Staff's pages" }));
} else {
  bar.append(made("a", { href: "/", textContent: "Visitor's page" }));
}
const style = made("link", { rel: "stylesheet", href: "/static/demo.css", onload: () => dispatchEvent(new Event("resize")) });
document.head.append(style);
document.body.before(bar);
