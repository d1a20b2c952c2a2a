
// The largest error of each module in each step.

const HEAT = { header: 18, row: 15, character: 6.7, widestCell: 240 };

function heatFrame(width) {
  const { modules, steps } = data.heat;
  const columns = [...new Set(modules.flatMap(({ cells }) => cells.map(([column]) => column)))];
  columns.sort((a, b) => a - b);
  const longest = Math.max(...modules.map(({ name }) => moduleLabel(name).length));
  const left = Math.min(longest * HEAT.character + 10, width * 0.4);
  const cell = Math.min((width - left - 2) / columns.length, HEAT.widestCell);
  return {
    columns,
    left,
    cell,
    x: (column) => left + columns.indexOf(column) * cell,
    y: (row) => HEAT.header + row * HEAT.row,
    stepsOf: (column) => (steps === 1 ? `${column}` : `${column * steps}–${(column + 1) * steps - 1}`),
  };
}

function heatRow(frame, scale, { name, cells }, row) {
  const fits = Math.floor((frame.left - 8) / HEAT.character);
  const label = moduleLabel(name);
  const gap = frame.cell > 6 ? 1 : 0;
  const size = { y: frame.y(row), width: frame.cell - gap, height: HEAT.row - 1 };
  const colour = (error) => (error === SAME_BITS ? "var(--same)" : rampColour(scale.share(error)));
  return shape(
    "g",
    {},
    shape("text", { y: frame.y(row) + 11 }, label.length > fits ? `…${label.slice(1 - fits)}` : label),
    ...cells.map(([column, error]) => shape("rect", { x: frame.x(column), ...size, fill: colour(error) })),
  );
}

function heatHeader({ columns, cell, x }) {
  const stride = Math.ceil(76 / cell);
  return columns
    .filter((_, index) => index % stride === 0 && index + stride <= columns.length)
    .map((column) => shape("text", { x: x(column), y: 11 }, `step ${column * data.heat.steps}`));
}

// The row of a module, or of the parent that it was folded into.
function heatRowOf(module) {
  const names = data.heat.modules.map(({ name }) => name);
  while (module && !names.includes(module)) module = module.slice(0, Math.max(module.lastIndexOf("."), 0));
  return names.indexOf(module);
}

function heatMark(frame, { module, step }) {
  const x = frame.x(Math.floor(step / data.heat.steps));
  const box = { x: x - 1, y: frame.y(heatRowOf(module)) - 1, width: frame.cell + 1, height: HEAT.row + 1 };
  return shape("rect", { class: "mark outline", ...box });
}

function drawHeatMap(svg, scale, width) {
  const { modules } = data.heat;
  const frame = heatFrame(width);
  svg.replaceChildren(...heatHeader(frame));
  fill(svg, { width, height: frame.y(modules.length) + 2 }, [
    ...modules.map((module, row) => heatRow(frame, scale, module, row)),
    ...data.marks.filter(({ module }) => heatRowOf(module) >= 0).map((mark) => heatMark(frame, mark)),
  ]);
  const moduleAt = (y) => modules[Math.floor((y - HEAT.header) / HEAT.row)];
  explainOnHover(svg, (x, y) => {
    const column = frame.columns[Math.floor((x - frame.left) / frame.cell)];
    const cell = moduleAt(y)?.cells.find(([number]) => number === column);
    return cell && [moduleLabel(moduleAt(y).name), `step ${frame.stepsOf(column)}: ${formatError(cell[1])}`];
  });
  svg.onclick = (event) => {
    const module = moduleAt(pointIn(svg, event)[1]);
    if (module) searchKernels(moduleLabel(module.name));
  };
}

if (data.outputs > 0) {
  const section = reveal("heat");
  const scale = logScale(data.heat.modules.flatMap(({ cells }) => cells.map(([, error]) => error)), 10);
  const outline = element("span", {}, element("i", { class: "swatch outline" }), "finding");
  section.querySelector(".legend").append(legendEntry("var(--same)", "same bits"), ...rampLegend(scale));
  if (data.marks.length > 0) section.querySelector(".legend").append(outline);
  const scroller = section.querySelector(".scroll");
  drawToWidth(scroller, (width) => drawHeatMap(section.querySelector("svg"), scale, width));
  if (data.marks.length > 0) {
    scroller.scrollTop = heatRowOf(data.marks[0].module) * HEAT.row - scroller.clientHeight / 2;
  }
}
