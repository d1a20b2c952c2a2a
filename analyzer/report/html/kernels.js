
// The searchable table. Only the rows asked for become elements, however many there are.

const ROWS_AT_ONCE = 100;

const isFinding = (row) => row.status === "culprit" || row.status === "accepted";
const hasOtherKernel = (row) => row.opA !== row.opB || row.kernelsA !== row.kernelsB;

const FILTERS = {
  all: () => true,
  findings: isFinding,
  differing: (row) => row.status !== "same" && row.status !== "uncompared",
  other: hasOtherKernel,
  uncompared: (row) => row.status === "uncompared",
};

const ORDERS = {
  run: (a, b) => isFinding(b) - isFinding(a) || a.id - b.id,
  error: (a, b) => (b.error ?? -1) - (a.error ?? -1) || a.id - b.id,
};

function uncomparedRow({ side, op, module, reason, outputs }, index) {
  const [opA, opB] = side === 0 ? [op, ""] : ["", op];
  return { id: 2 ** 32 + index, status: "uncompared", opA, opB, module, source: reason, outputs };
}

function searchText(row) {
  const { status, opA, opB, kernelsA, kernelsB, module, source, range, phase, tensor } = row;
  const fields = [status, opA, opB, kernelsA, kernelsB, moduleLabel(module), source, range, phase, tensor];
  return fields.join("\n").toLowerCase();
}

function tableRow(row) {
  const cell = (attributes, main, ...details) =>
    element("td", attributes, main, ...details.filter(Boolean).map((text) => element("small", {}, text)));
  const side = (op, kernels, attributes) => cell(attributes, op || "–", kernels !== op && kernels);
  const figure = (text) => cell({ class: "number" }, text);
  const differs = FILTERS.differing(row);
  const when = differs ? `${row.phase}, worst in step ${row.step}` : row.phase;
  return element(
    "tr",
    { class: row.status },
    element("td", {}, element("span", { class: "tag" }, row.status)),
    cell({}, moduleLabel(row.module), [row.source, when].filter(Boolean).join(" · "), row.range),
    side(row.opA, row.kernelsA, { title: row.tensor ?? "" }),
    side(row.opB, row.kernelsB, { class: hasOtherKernel(row) ? "changed" : "" }),
    figure(formatCount(row.outputs)),
    figure(differs ? formatError(row.inputError) : ""),
    figure(differs ? formatError(row.error) : ""),
    figure(differs ? formatAllowed(row.allowed) : ""),
  );
}

// Returns a function that brings the table into view, searched for some text.
function showKernels() {
  const rows = [...sites.values(), ...data.uncompared.map(uncomparedRow)];
  if (rows.length === 0) return () => {};
  for (const row of rows) row.text = searchText(row);
  const section = reveal("kernels");
  const [search, filter, order, more] = section.querySelectorAll("input, select, button");
  const body = section.querySelector("tbody");
  const leftOut = [...sites.values()].reduce((rest, site) => rest - site.outputs, data.outputs);
  let found = [];

  function showMore() {
    body.append(...found.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE).map(tableRow));
    more.hidden = body.rows.length === found.length;
    section.querySelector(".note").textContent =
      `${formatCount(found.length)} of ${formatCount(rows.length)} rows. ` +
      "A row stands for one line of the program in all steps and ranks." +
      (leftOut > 0
        ? ` The rows of ${formatCount(leftOut)} outputs were left out to keep this page small;` +
          " diff --all lists them."
        : "");
  }

  function update() {
    const words = search.value.toLowerCase().split(/\s+/);
    found = rows
      .filter((row) => FILTERS[filter.value](row) && words.every((word) => row.text.includes(word)))
      .sort(ORDERS[order.value]);
    body.replaceChildren();
    showMore();
  }

  search.oninput = filter.onchange = order.onchange = update;
  more.onclick = showMore;
  update();
  return (text) => {
    search.value = text;
    filter.value = "all";
    update();
    section.scrollIntoView();
  };
}

const searchKernels = showKernels();
