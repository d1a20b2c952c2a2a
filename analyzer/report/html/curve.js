
// Error against position in the run. Below the log scale is a lane for equal bits.

const PLOT = { left: 68, right: 12, top: 26, bottom: 226, sameBits: 244, height: 274 };

function curveFrame(width) {
  const { stretches, length } = data.curve;
  const shown = stretches.flatMap(({ error, allowed }) => (allowed < 2 ? [error, allowed] : [error]));
  const scale = logScale([...shown, ...data.marks.map((mark) => mark.error)], 20);
  const span = width - PLOT.left - PLOT.right;
  const stretchCount = stretches.length;
  return {
    scale,
    width,
    right: PLOT.left + span,
    stretchWidth: span / stretchCount,
    x: (stretch) => PLOT.left + (span * stretch) / stretchCount,
    xOfOutput: (output) => PLOT.left + (span * (output + 0.5)) / (stretchCount * length),
    y: (error) =>
      error === SAME_BITS ? PLOT.sameBits : PLOT.bottom - scale.share(error) * (PLOT.bottom - PLOT.top),
    stretchAt: (x) => stretches[Math.floor(((x - PLOT.left) / span) * stretchCount)],
  };
}

function errorAxis({ scale, right, y }) {
  const line = (label, at) => [
    shape("line", { class: "grid", x1: PLOT.left, x2: right, y1: at, y2: at }),
    shape("text", { x: PLOT.left - 8, y: at + 4, "text-anchor": "end" }, label),
  ];
  const shapes = line("same bits", PLOT.sameBits);
  const stride = Math.ceil((scale.high - scale.low) / 10);
  for (let exponent = scale.high; exponent >= scale.low; exponent -= stride) {
    shapes.push(...line(powerLabel(exponent), y(10 ** exponent)));
  }
  return shapes;
}

const hasRanks = data.curve.stretches.some(({ rank }) => rank !== data.curve.stretches[0].rank);
const stepLabel = ({ rank, step }) => (hasRanks ? `rank ${rank}, step ${step}` : `step ${step}`);

function stepAxis({ x, right }) {
  const shapes = [];
  let free = 0;
  data.curve.stretches.forEach((stretch, index, all) => {
    const label = stepLabel(stretch);
    const room = label.length * 6 + 24;
    if (index > 0 && label === stepLabel(all[index - 1])) return;
    if (x(index) < free || x(index) + room - 24 > right) return;
    free = x(index) + room;
    shapes.push(
      shape("line", { class: "grid", x1: x(index), x2: x(index), y1: PLOT.top, y2: PLOT.height - 4 }),
      shape("text", { x: x(index) + 4, y: PLOT.height - 8 }, label),
    );
  });
  return shapes;
}

function roundingBand({ x, y }) {
  const edge = data.curve.stretches.map(({ allowed }, index) => `V${y(allowed)}H${x(index + 1)}`);
  return shape("path", { class: "band", d: `M${PLOT.left} ${PLOT.bottom}${edge.join("")}V${PLOT.bottom}Z` });
}

function errorPoints({ x, y, stretchWidth }) {
  const paths = { same: "", rounding: "", inherited: "" };
  data.curve.stretches.forEach(({ error, inherited }, index) => {
    const differs = inherited ? "inherited" : "rounding";
    paths[error === SAME_BITS ? "same" : differs] += `M${x(index + 0.5)} ${y(error)}h0`;
  });
  const size = clamp(stretchWidth, 3, 6);
  return Object.entries(paths).map(([tone, d]) =>
    shape("path", { class: `points ${tone}`, d, "stroke-width": size }),
  );
}

function findingMark({ xOfOutput, y, width }, mark, isFirst) {
  const [cx, cy] = [xOfOutput(mark.output), y(mark.error)];
  const flips = cx > width / 2;
  const number = mark.accepted ? "accepted" : String(mark.number);
  const text = isFirst && !mark.accepted ? `${mark.label}: ${formatError(mark.error)}` : number;
  const at = { x: cx + (flips ? -7 : 7), y: isFirst ? 14 : cy - 7 };
  return shape(
    "g",
    { class: mark.accepted ? "accepted" : "culprit" },
    isFirst ? shape("line", { class: "mark", x1: cx, x2: cx, y1: 3, y2: cy }) : "",
    shape("circle", { class: "mark", cx, cy, r: 6 }),
    shape("text", { class: "label", ...at, "text-anchor": flips ? "end" : "start" }, text),
  );
}

function describeStretch(stretch) {
  const site = sites.get(stretch.site);
  return [
    site && `${site.opA} in ${moduleLabel(site.module)}`,
    site?.source,
    stepLabel(stretch),
    stretch.error === SAME_BITS
      ? formatError(SAME_BITS)
      : `error ${formatError(stretch.error)}, allowed ${formatAllowed(stretch.allowed)}`,
  ];
}

function drawCurve(svg, width) {
  const frame = curveFrame(width);
  const marks = data.marks.map((mark, index) => findingMark(frame, mark, index === 0)).reverse();
  svg.replaceChildren(roundingBand(frame), ...errorAxis(frame), ...stepAxis(frame));
  fill(svg, { width, height: PLOT.height }, [...errorPoints(frame), ...marks]);
  // A mark is wider than its stretch, and it is what the reader aims at.
  const stretchNear = (x) => {
    const mark = data.marks.find(({ output }) => Math.abs(frame.xOfOutput(output) - x) <= 6);
    return frame.stretchAt(mark ? frame.xOfOutput(mark.output) : x);
  };
  explainOnHover(svg, (x) => stretchNear(x) && describeStretch(stretchNear(x)));
  svg.onclick = (event) => {
    const site = sites.get(stretchNear(pointIn(svg, event)[0])?.site);
    if (site) searchKernels(`${site.opA} ${moduleLabel(site.module)}`);
  };
}

if (data.outputs > 0) {
  const section = reveal("curve");
  const note = section.querySelector(".note");
  const each = data.curve.length > 1 ? `, each point the worst of ${formatCount(data.curve.length)}` : "";
  note.textContent = `${formatCount(data.outputs)} compared outputs${each}. Click one to look it up.`;
  drawToWidth(note, (width) => drawCurve(section.querySelector("svg"), width));
}
