// Search and download in a report that has no server: the file carries its visits as gzipped CSV.
const SHOWN = ["local_time", "booth", "verdict", "reason", "score", "threshold", "severity", "f0_hz",
  "cpps_db", "hnr_db", "snr_db", "participant", "basis", "priority", "grounds", "ending", "left_out"];
const MAX_MATCHES = 20;
const { logOptions } = document.getElementById("csv").dataset;
let table;

function unpack() {
  const bytes = Uint8Array.from(atob(document.getElementById("csv").textContent), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

function parse(text) {
  const rows = [[]];
  for (const [, quoted, plain, end] of text.matchAll(/(?:"((?:[^"]|"")*)"|([^,\r]*))(,|\r\n)/gy)) {
    rows.at(-1).push((plain ?? quoted.replaceAll('""', '"')).replace(/^'/, ""));
    if (end !== ",") rows.push([]);
  }
  return { names: rows[0], rows: rows.slice(1, -1) };
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function describe(cell) {
  const figures = SHOWN.filter(cell).map((name) =>
    element("div", element("dt", name.replaceAll("_", " ")), element("dd", cell(name))));
  const list = element("dl", ...figures);
  list.className = "figures minor";
  const command = element("code", `voxbooth report --id ${cell("id").slice(0, 13)} ${logOptions}`);
  return [element("h3", cell("id").slice(0, 8).toUpperCase()), list, element("p", "Printable page: ", command)];
}

document.getElementById("find").addEventListener("submit", async (event) => {
  event.preventDefault();
  const query = new FormData(event.target).get("id").trim();
  const start = query.toLowerCase().replace(/[ -]/g, "").replace(/o/g, "0").replace(/[il]/g, "1");
  table ??= parse(await unpack().text());
  const visits = table.rows.map((row) => (name) => row[table.names.indexOf(name)]);
  const byCode = visits.filter((cell) => query && cell("participant") === query.toUpperCase());
  const matches = byCode.length ? byCode : visits.filter((cell) => start.length >= 4
    && [cell("id"), ...(cell("takes") ?? "").split(" ")].some((id) => id.startsWith(start)));
  const partial = !byCode.length && matches.length && start.length < 8;
  const count = element("p", (partial ? "Nobody had that code, so check the whole number. " : "")
    + `Visits found for “${query}”: ${matches.length}.`
    + (matches.length > MAX_MATCHES ? ` These are the newest ${MAX_MATCHES}.` : ""));
  const newest = matches.slice(-MAX_MATCHES).reverse();
  document.getElementById("found").replaceChildren(count, ...newest.flatMap(describe));
});

document.getElementById("download").addEventListener("click", async ({ target }) => {
  const link = element("a");
  link.href = URL.createObjectURL(await unpack().blob());
  link.download = target.dataset.name;
  link.click();
});
