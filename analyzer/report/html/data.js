// What page_data.cpp wrote. The scripts are joined into one module, this one first.

const data = JSON.parse(document.getElementById("data").textContent);

// Errors that are no distances.
const SAME_BITS = -1;
const NOT_FINITE = 1e99;

function unpackSite([id, outputs, step, inputError, error, allowed, ...numbers]) {
  const [status, opA, opB, kernelsA, kernelsB, module, source, range, phase, tensor] = numbers.map(
    (number) => data.names[number],
  );
  const names = { status, opA, opB, kernelsA, kernelsB, module, source, range, phase, tensor };
  return { id, outputs, step, inputError, error, allowed, ...names };
}

const sites = new Map(data.sites.map(unpackSite).map((site) => [site.id, site]));

function formatError(error) {
  if (error === SAME_BITS) return "same bits";
  if (error >= NOT_FINITE) return "not finite";
  return error === 0 || (error >= 0.01 && error < 100)
    ? String(Number(error.toPrecision(2)))
    : error.toExponential(1);
}

const formatAllowed = (allowed) => (allowed < 2 ? formatError(allowed) : "any");
const formatCount = (count) => count.toLocaleString("en");
const moduleLabel = (module) => module || "(top level)";
