#include "analyzer/judge/row_limits.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "analyzer/judge/row_by_row.h"

namespace numtrace {
namespace {

using namespace tolerance;

// Unrelated tensors of one size are 1.4 apart, and a much smaller one is 1 from a larger.
constexpr double kUnrelated = kClose * 3;

// A tensor, and those that it is only a copy of.
std::vector<Index> originals(const Graph& graph, Index tensor) {
  std::vector<Index> chain{tensor};
  while (true) {
    const bool is_output = graph.tensors[chain.back()].is_output;
    const auto sources = is_output ? graph.sources(chain.back()) : graph.writers(chain.back());
    if (sources.size() != 1 || (is_output && !graph.node_of(chain.back()).has(kCopies)))
      return chain;
    chain.push_back(sources[0]);
  }
}

// Tensors that were paired for their looks surely belong together if matched operators read them.
std::vector<bool> sure_pairs(const Checks& checks) {
  std::vector<bool> is_sure(checks.all.size());
  for (Index index = 0; index < checks.all.size(); ++index) {
    const Check& check = checks.all[index];
    if (!check.pair->is_firm() || check.measured.identical) continue;
    is_sure[index] = true;
    if (checks.tensor(check, 0).is_output || check.rows.grain == Grain::whole) continue;
    const std::vector<Index> in_b = originals(*checks.graphs[1], check.tensor(1));
    for (const Index tensor : originals(*checks.graphs[0], check.tensor(0))) {
      const Index earlier = checks.check_of[0][tensor];
      if (earlier != kNone && std::ranges::count(in_b, checks.all[earlier].tensor(1)) > 0)
        is_sure[earlier] = true;
    }
  }
  return is_sure;
}

// Flipped decisions sit in a few rows, and their own model has had its say.
bool is_open_to_row_limits(const Checks& checks, const Check& check, const RowError& expected) {
  const Finite* limits = std::get_if<Finite>(&check.allowance);
  const bool has_flips = limits == nullptr || limits->with_flips > limits->smooth;
  return check.outcome == Outcome::explained && check.rows.rows > 0 && !expected.is_rough &&
         !has_flips && checks.tensor(check, 0).count >= kFewestForRows;
}

class RowLimits {
 public:
  RowLimits(const Checks& checks, const Check& check, const RowError& expected)
      : checks_(checks),
        check_(check),
        rows_(check.rows),
        expected_(expected),
        roundoff_(std::max(unit_roundoff(checks.tensor(check, 0).dtype),
                           unit_roundoff(checks.tensor(check, 1).dtype))) {}

  [[nodiscard]] double typical_limit() const {
    return std::max(kLeastRowError, kTypicalRowMargin * expected_.typical);
  }

  [[nodiscard]] ErrorShape excess(const RowPropagation& flow) const {
    const bool is_worth_it =
        std::abs(expected_.scale.excess(rows_.scale)) > kLeastScale / 3 || rows_.worst > kWrongRow;
    const std::optional<RowByRow> by_row =
        is_worth_it ? compare_row_by_row(checks_, check_, flow) : std::nullopt;
    if (has_wrong_row(by_row)) return ErrorShape::rows;
    if (is_scaled(by_row)) return ErrorShape::scale;
    if (has_wrong_channel()) return ErrorShape::channel;
    return is_same_kind_of_row() && rows_.typical > typical_limit() ? ErrorShape::spread
                                                                    : ErrorShape::unknown;
  }

 private:
  // A view that cuts a tensor into other rows may show small ones that no row of it showed.
  [[nodiscard]] bool is_same_kind_of_row() const {
    return rows_.grain != Grain::whole && (expected_.operators > 0 || expected_.width == width());
  }
  [[nodiscard]] uint64_t width() const { return checks_.graphs[0]->width(check_.tensor(0)); }

  [[nodiscard]] bool has_wrong_row(const std::optional<RowByRow>& by_row) const {
    if (!is_same_kind_of_row() || width() < kFewestColumns || rows_.worst < kWrongRow ||
        rows_.worst < kWorstRowMargin * rows_.typical)
      return false;
    const double gain =
        std::max(1.0, rows_.typical / std::max<double>(expected_.entering, roundoff_));
    return rows_.worst > kWorstRowMargin * expected_.worst ||
           (by_row && by_row->row_gain > kRowGainMargin * gain);
  }

  [[nodiscard]] bool has_wrong_channel() const {
    return rows_.grain == Grain::rows && is_same_kind_of_row() && rows_.rows >= kFewestRows &&
           width() >= kFewestColumns &&
           rows_.channel >
               std::max(kLeastRowError,
                        kChannelMargin * std::max(expected_.channel, rows_.other_channels));
  }

  // Equal numbers round alike, and so do the constants of a spelled-out route.
  [[nodiscard]] double least_scale() const {
    const Fingerprint& numbers = *checks_.tensor(check_, 0).fingerprint;
    const bool is_uniform = largest_magnitude(numbers) < 2 * numbers.min_magnitude;
    const bool is_one_step = checks_.is_of_partners(*check_.pair) || expected_.operators <= 1;
    return std::max(kLeastScale, (is_uniform ? 4 : is_one_step ? 0 : 2) * roundoff_);
  }

  [[nodiscard]] bool is_scaled(const std::optional<RowByRow>& by_row) const {
    // Independent error adds to a norm by its square.
    const double least =
        std::max<double>(least_scale(), 2 * expected_.entering * expected_.entering);
    // A sum that cancels to nothing has the norm of its rounding.
    if (expected_.typical > kClose) return false;
    const double jump = std::abs(expected_.scale.excess(rows_.scale));
    if (expected_.kept_parts == rows_.rows) return jump > least;
    const bool has_many_rows = rows_.grain == Grain::rows && rows_.rows >= kFewestRows;
    if (by_row && has_many_rows) {
      return std::abs(by_row->scale_jump) >
             std::max(least, kScaleDeviations * by_row->uncertainty +
                                 kSharedErrorShare * by_row->shared_error);
    }
    // The part of the error that is no scale may line up with the tensor by chance.
    const double error = std::max<double>(rows_.typical, check_.measured.error());
    const double incoherent = std::sqrt(std::max(0.0, error * error - jump * jump));
    const double by_chance =
        std::max<double>(incoherent, expected_.entering > 0
                                         ? std::max(expected_.entering, expected_.typical)
                                         : 0) +
        2 * std::max(rows_.scale_spread, expected_.scale_spread);
    return jump >
           std::max(least, kLoneScaleMargin * (has_many_rows ? kManyRowsShare : 1) * by_chance);
  }

  const Checks& checks_;
  const Check& check_;
  const RowDistance& rows_;
  const RowError& expected_;
  double roundoff_;
};

// The same for one line of code in every layer of a round.
uint64_t key_among_layers(const Checks& checks, const Check& check) {
  const Graph& graph = *checks.graphs[1];
  const Node& node = checks.node(check, 1);
  const ScopeId scope = node.op->scope;
  uint64_t key = node.traits->key;
  for (const char letter : graph.words.module(scope)) {
    if (letter < '0' || letter > '9') key = combine_keys(key, letter);
  }
  for (const uint64_t part :
       {graph.words.line_key(scope), uint64_t{node.round}, uint64_t(node.op->phase),
        uint64_t{graph.value(check.tensor(1)).index},
        graph.words.key(graph.value(check.tensor(1)).name), checks.tensor(check, 1).count,
        graph.width(check.tensor(1))})
    key = combine_keys(key, part);
  return key;
}

// One line of code in every layer. Where a model must allow for much, as that of attention does,
// the other layers tell what the operator really does.
class Layers {
 public:
  Layers(const Checks& checks, const std::vector<RowError>& expected, std::span<const Index> peers)
      : checks_(checks),
        expected_(expected),
        peers_(peers),
        suspect_(std::ranges::max(peers, {}, [&](Index peer) { return gain(peer); })) {}

  // The layer that magnifies its inputs' error most.
  [[nodiscard]] Index suspect() const { return suspect_; }

  // It must magnify error far more than all others, and not for a reason that its model knows.
  [[nodiscard]] bool stands_out() const {
    return peers_.size() >= kFewestLayers && expected_[suspect_].operators > 0 &&
           error(suspect_) > kGrossError && beats_all([&](Index peer) {
             return gain(suspect_) > kLayerMargin * std::max(gain(peer), 1.0F);
           }) &&
           (beats_all([&](Index peer) { return share(suspect_) > kLayerMargin * share(peer); }) ||
            is_unrelated());
  }

 private:
  [[nodiscard]] float error(Index index) const { return checks_.all[index].rows.typical; }
  [[nodiscard]] float gain(Index index) const { return error(index) / expected_[index].entering; }
  [[nodiscard]] float share(Index index) const { return error(index) / expected_[index].typical; }

  template <class Test>
  [[nodiscard]] bool beats_all(Test test) const {
    return std::ranges::all_of(peers_, [&](Index peer) { return peer == suspect_ || test(peer); });
  }

  // A result that is all rounding has cancelled, and is much smaller than in the other layers.
  [[nodiscard]] bool is_unrelated() const {
    const auto norm = [&](Index index) {
      return norm_of(*checks_.tensor(checks_.all[index], 0).fingerprint);
    };
    return error(suspect_) > kUnrelated &&
           beats_all([&](Index peer) { return error(peer) < kClose; }) &&
           !beats_all([&](Index peer) { return 2 * norm(suspect_) < norm(peer); });
  }

  const Checks& checks_;
  const std::vector<RowError>& expected_;
  std::span<const Index> peers_;
  Index suspect_;
};

void hold_against_other_layers(Checks& checks, const std::vector<RowError>& expected,
                               const std::vector<Index>& open) {
  std::unordered_map<uint64_t, std::vector<Index>> lines;
  for (const Index index : open) {
    const Check& check = checks.all[index];
    if (check.rows.grain != Grain::whole && expected[index].entering > 0)
      lines[key_among_layers(checks, check)].push_back(index);
  }
  for (const auto& [key, peers] : lines) {
    const Layers layers(checks, expected, peers);
    Check& check = checks.all[layers.suspect()];
    if (check.has_failed() || !layers.stands_out()) continue;
    check.outcome = Outcome::excessive;
    check.shape = ErrorShape::spread;
    check.row_allowance = static_cast<float>(kLayerMargin * expected[layers.suspect()].entering);
  }
}

}  // namespace

void hold_rows_to_limits(Checks& checks, const std::vector<RowError>& expected,
                         const RowPropagation& flow) {
  std::vector<Index> open;
  const std::vector<bool> is_sure = sure_pairs(checks);
  for (Index index = 0; index < checks.all.size(); ++index) {
    Check& check = checks.all[index];
    if (!is_sure[index] || !is_open_to_row_limits(checks, check, expected[index])) continue;
    open.push_back(index);
    const RowLimits limits(checks, check, expected[index]);
    if (check.rows.grain != Grain::whole)
      check.row_allowance = static_cast<float>(limits.typical_limit());
    check.shape = limits.excess(flow);
    if (check.shape != ErrorShape::unknown) check.outcome = Outcome::excessive;
  }
  hold_against_other_layers(checks, expected, open);
}

}  // namespace numtrace
