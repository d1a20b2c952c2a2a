#include "analyzer/join/survey.h"

#include <cmath>

namespace numtrace {

Survey::Survey(const std::vector<Site>& sites, size_t call_count) : labels_(call_count, 1) {
  for_each_slot(sites, [&](const Slot& slot) { note_labels(slot); });
  for_each_slot(sites, [&](const Slot& slot) { add(slot); });
  std::erase_if(totals_, [](double total) { return !std::isfinite(total); });
  std::ranges::sort(totals_);
}

void Survey::note_labels(const Slot& slot) {
  if (!slot.view().words.traits(slot.op().name).has(kCountsLabels) ||
      slot.position != slot.op().input_count + 1 || !slot.is_read())
    return;
  for (const Occurrence& at : slot.site) {
    if (at.call != kNone) labels_[at.call] = slot.fingerprint(at)->sum;
  }
}

void Survey::add(const Slot& slot) {
  if (!is_floating(slot.dtype()) || !slot.is_read()) return;
  const Site pieces = slot.distinct_pieces();
  const std::vector<const Fingerprint*> fingerprints = slot.fingerprints(pieces);
  const bool is_derived = slot.has(&Descent::is_derived);
  const auto has_rows = [&](const Occurrence& at) {
    const Index value = at.value(slot.position);
    return at.stretch->descents[value].map && (slot.fingerprint(at)->is_whole() ||
                                               at.stretch->window.values[value].first_row != kNone);
  };
  if (is_derived && slot.has(&Descent::has_token_axis) && std::ranges::none_of(slot.site, has_rows))
    without_rows.insert(slot.key());
  if (slot.is_output()) sizes.insert(combine_keys(slot.module_key(), fingerprints[0]->count));
  if (is_derived) roundoff = std::max(roundoff, unit_roundoff(slot.dtype()));
  if (slot.op().phase == Phase::optimizer) {
    const double squares = all_share(fingerprints, &Fingerprint::hash)
                               ? fingerprints[0]->sum_squares
                               : totals_of(fingerprints).sum_squares;
    if (is_derived) gradient_squares = std::max(gradient_squares, squares);
    return;
  }
  if (fingerprints[0]->count != 1 || !all_share(fingerprints, &Fingerprint::count)) return;
  is_past_loss_ |= slot.op().phase == Phase::backward;
  if (!is_past_loss_ && slot.position == slot.op().input_count && is_derived) loss = &slot.site;
  std::ranges::copy(totals(slot, pieces), std::back_inserter(totals_));
}

std::vector<double> Survey::totals(const Slot& slot, const Site& pieces) const {
  std::array<double, 3> sums{};
  std::array<double, 3> weights{};
  for (const Occurrence& at : pieces) {
    const std::array<double, 3> weight{1, double(at.batch),
                                       at.call == kNone ? 1 : labels_[at.call]};
    for (size_t kind = 0; kind < sums.size(); ++kind) {
      sums[kind] += weight[kind] * slot.fingerprint(at)->sketch[0];
      weights[kind] += weight[kind];
    }
  }
  return {sums[0], sums[0] / weights[0], sums[1] / weights[1], sums[2] / weights[2]};
}

double Survey::gap_to(double number) const {
  if (!std::isfinite(number)) return HUGE_VAL;
  const auto above = std::ranges::lower_bound(totals_, number);
  double gap = above == totals_.end() ? HUGE_VAL : *above - number;
  if (above != totals_.begin()) gap = std::min(gap, number - above[-1]);
  return gap == 0 ? 0 : gap / std::abs(number);
}

}  // namespace numtrace
