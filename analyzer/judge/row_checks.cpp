#include "analyzer/judge/row_checks.h"

#include <algorithm>
#include <cmath>

#include "analyzer/judge/row_limits.h"

namespace numtrace {
namespace {

RowDistance measure_rows_of(const Checks& checks, const Check& check) {
  const auto& [a, b] = checks.graphs;
  const Both<Index> tensors = check.pair->tensors;
  if (a->width(tensors[0]) == b->width(tensors[1])) {
    const Both<std::vector<RowSignature>> rows{a->rows(tensors[0]), b->rows(tensors[1])};
    if (!rows[0].empty() && rows[0].size() == rows[1].size()) return measure_rows(rows[0], rows[1]);
  }
  const Both<std::vector<Band>> bands{a->bands(tensors[0]), b->bands(tensors[1])};
  if (!bands[0].empty() && bands[0].size() == bands[1].size())
    return measure_bands(bands[0], bands[1], checks.tensor(check, 0).count);
  const double scale = std::log(norm_of(*checks.tensor(check, 1).fingerprint) /
                                norm_of(*checks.tensor(check, 0).fingerprint));
  const auto error = static_cast<float>(check.measured.error());
  const Basis basis = std::max(checks.tensor(check, 0).basis(), checks.tensor(check, 1).basis());
  if (!std::isfinite(scale) || basis != Basis::whole) return {.typical = error, .frailest = error};
  return {.typical = error, .frailest = error, .scale = static_cast<float>(scale), .rows = 1};
}

// Most inputs are an earlier pair, seen again in the same shape.
const Check* check_seen_again(const Checks& checks, const Check& check) {
  const auto writers = checks.graphs[0]->writers(check.tensor(0));
  const Check* written = writers.size() == 1 ? checks.at(0, writers[0]) : nullptr;
  const auto is_same = [&](size_t side) {
    const Graph& graph = *checks.graphs[side];
    return checks.tensor(check, side).fingerprint == checks.tensor(*written, side).fingerprint &&
           graph.value(check.tensor(side)).first_row ==
               graph.value(written->tensor(side)).first_row;
  };
  return written != nullptr && is_same(0) && is_same(1) ? written : nullptr;
}

bool has_rows_to_measure(const Checks& checks, const Check& check) {
  return !check.measured.identical && check.measured.is_measurable() &&
         is_floating(checks.tensor(check, 0).dtype) && is_floating(checks.tensor(check, 1).dtype);
}

RowError known_from(const Checks& checks, const Check& check, size_t side) {
  if (!has_rows_to_measure(checks, check)) {
    const auto error = static_cast<float>(std::min(check.measured.error(), 2.0));
    return {.typical = error, .worst = error, .channel = error, .is_rough = error > 0};
  }
  const auto count = static_cast<double>(checks.tensor(check, side).count);
  const double rows = count / static_cast<double>(checks.graphs[side]->width(check.tensor(side)));
  const double parts = check.rows.grain == Grain::rows ? rows : std::max(1U, check.rows.rows);
  return measured_row_error(check.rows, check.measured.error(), std::max(1.0, rows / parts));
}

void follow_rows(size_t side, RowPropagation& flow, Checks& checks,
                 std::vector<Both<RowError>>& routes) {
  const Graph& graph = *checks.graphs[side];
  flow.begin(graph);
  graph.for_each_tensor([&](const Node& /*node*/, Index tensor) {
    const Index index = checks.check_of[side][tensor];
    if (index == kNone || checks.all[index].measured.guess >= 0)
      return flow.settle(tensor, flow.expect(tensor));
    Check& check = checks.all[index];
    if (check.measured.identical) return flow.settle(tensor, {.width = graph.width(tensor)});
    if (has_rows_to_measure(checks, check)) {
      if (side == 0 || check.pair->rule == PairRule::repeat) {
        const Check* earlier = side == 0 ? check_seen_again(checks, check) : nullptr;
        check.rows = earlier == nullptr ? measure_rows_of(checks, check) : earlier->rows;
      }
      routes[index][side] = flow.expect(tensor);
    }
    RowError known = known_from(checks, check, side);
    known.width = graph.width(tensor);
    flow.settle(tensor, known);
  });
  flow.end();
}

}  // namespace

void RowJudge::check(Checks& checks) {
  std::vector<Both<RowError>> routes(checks.all.size());
  for (size_t side = 0; side < 2; ++side) follow_rows(side, flows_[side], checks, routes);
  std::vector<RowError> expected(routes.size());
  std::ranges::transform(routes, expected.begin(),
                         [](const Both<RowError>& both) { return either_of(both[0], both[1]); });
  hold_rows_to_limits(checks, expected, flows_[1]);
}

}  // namespace numtrace
