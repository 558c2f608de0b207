// Marks each page of `voxbooth demo`, and lets the user take a turn with their own voice or a synthetic one.
const { voices, staff } = await (await fetch("/demo")).json();
const made = (tag, properties) => Object.assign(document.createElement(tag), properties);
const bar = made("aside", { id: "demo" });
bar.append(made("b", { textContent: "Demo: the visitors are made up, and nothing is kept." }));
if (location.pathname === "/") {
  const lending = async () => (await import("./visitor.js")).lendMicrophone();
  const own = made("button", { textContent: "my own voice", onclick: async () => (await lending()).invite() });
  bar.append(made("span", { textContent: "Take a turn:" }), own, ...voices.map((voice) => made("button", {
    textContent: voice,
    async onclick() {
      (await lending()).close();
      fetch(`/demo/${voice}`, { method: "POST" });
    },
  })), made("a", { href: staff, textContent: "Staff's pages" }));
} else {
  bar.append(made("a", { href: "/", textContent: "Visitor's page" }));
}
const style = made("link", { rel: "stylesheet", href: "/static/demo.css", onload: () => dispatchEvent(new Event("resize")) });
document.head.append(style);
document.body.before(bar);
