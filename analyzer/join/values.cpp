#include "analyzer/join/values.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_set>

#include "analyzer/join/combine.h"
#include "analyzer/row_distance.h"
#include "analyzer/tolerances.h"

namespace numtrace {
namespace {

// One tensor of a site.
struct Slot {
  const Site& site;
  uint32_t position;

  [[nodiscard]] const Operator& op() const { return site[0].row(); }
  [[nodiscard]] const WindowView& view() const { return site[0].stretch->view; }
  [[nodiscard]] bool is_float() const { return view().is_float(site[0].value(position)); }
  [[nodiscard]] const Fingerprint* fingerprint(const Occurrence& at) const {
    return at.stretch->view.fingerprint(at.value(position));
  }
  [[nodiscard]] bool has(bool Descent::*trait) const {
    return std::ranges::any_of(site, [&](const Occurrence& at) {
      return at.stretch->descents[at.value(position)].*trait;
    });
  }
  // Equal in both runs for the tensors of a module's forward or backward pass.
  [[nodiscard]] uint64_t module_key() const {
    return combine_keys(view().words.module_key(op().scope), uint8_t(op().phase));
  }
  [[nodiscard]] uint64_t key() const {
    return combine_keys(combine_keys(module_key(), view().words.traits(op().name).key), position);
  }
};

template <class Visit>
void for_each_slot(const std::vector<Site>& sites, Visit visit) {
  for (const Site& site : sites) {
    const Operator& op = site[0].row();
    for (uint32_t position = 0; position < op.input_count + op.output_count; ++position)
      visit(Slot{site, position});
  }
}

// Memory that one rank uses in call after call holds a weight or a running total, so its last
// state counts.
Site distinct_pieces(const Slot& slot) {
  const auto place = [&](const Occurrence& at) {
    const Value& value = at.stretch->window.values[at.value(slot.position)];
    return std::tuple(at.stretch, value.storage, value.offset);
  };
  Site pieces;
  for (const Occurrence& at : slot.site) {
    if (!pieces.empty() && std::get<1>(place(at)) != 0 && place(pieces.back()) == place(at))
      pieces.pop_back();
    pieces.push_back(at);
  }
  return pieces;
}

std::vector<const Fingerprint*> fingerprints_of(const Slot& slot, const Site& pieces) {
  std::vector<const Fingerprint*> found;
  for (const Occurrence& at : pieces) found.push_back(slot.fingerprint(at));
  return found;
}

template <class Member>
bool all_share(const std::vector<const Fingerprint*>& pieces, Member member) {
  return std::ranges::all_of(
      pieces, [&](const Fingerprint* piece) { return piece->*member == pieces[0]->*member; });
}

JoinedValue on_basis(const Occurrence& source, Basis basis, const Fingerprint& fingerprint) {
  return {source, fingerprint,
          basis == Basis::whole ? nullptr : std::make_unique<Joint>(Joint{basis})};
}

// What one run's values tell the other of the form to take.
struct Survey {
  std::unordered_set<uint64_t> without_rows;  // Keys of slots that have tokens and no rows.
  std::unordered_set<uint64_t> sizes;         // Each slot's module key with the size of a piece.
  std::vector<double> numbers;                // Its single numbers, added up and averaged; sorted.
  double gradient_squares = 0;                // Of what its optimizer is given.
  double roundoff = 0;
  const Site* loss = nullptr;  // That makes its last single number before the backward pass.
  bool is_past_loss = false;
};

void survey_slot(const Slot& slot, Survey& survey) {
  const Site pieces = distinct_pieces(slot);
  const std::vector<const Fingerprint*> fingerprints = fingerprints_of(slot, pieces);
  if (!slot.is_float() || std::ranges::count(fingerprints, nullptr) > 0) return;
  const Index value = pieces[0].value(slot.position);
  const Stretch& stretch = *pieces[0].stretch;
  if (slot.has(&Descent::has_token_axis) && !fingerprints[0]->is_whole() &&
      stretch.descents[value].map && stretch.window.values[value].first_row == kNone)
    survey.without_rows.insert(slot.key());
  if (slot.position >= slot.op().input_count)
    survey.sizes.insert(combine_keys(slot.module_key(), fingerprints[0]->count));
  if (slot.has(&Descent::is_derived))
    survey.roundoff = std::max(survey.roundoff, unit_roundoff(stretch.view.layout(value).dtype));
  if (slot.op().phase == Phase::optimizer && slot.has(&Descent::is_derived)) {
    const bool is_replicated = all_share(fingerprints, &Fingerprint::hash);
    survey.gradient_squares =
        std::max(survey.gradient_squares, is_replicated ? fingerprints[0]->sum_squares
                                                        : totals_of(fingerprints).sum_squares);
  }
  if (fingerprints[0]->count != 1 || !all_share(fingerprints, &Fingerprint::count) ||
      slot.op().phase == Phase::optimizer)
    return;
  survey.is_past_loss |= slot.op().phase == Phase::backward;
  if (!survey.is_past_loss && slot.position == slot.op().input_count &&
      slot.has(&Descent::is_derived))
    survey.loss = &slot.site;
  const double sum = sum_of(fingerprints).sketch[0];
  survey.numbers.insert(survey.numbers.end(), {sum, sum / double(fingerprints.size())});
}

class ValueJoiner {
 public:
  ValueJoiner(const JoinedRound& round, size_t side, const Both<Survey>& surveys)
      : round_(round), side_(side), other_(surveys[1 - side]), loss_(surveys[side].loss) {
    const double roundoff = std::max(surveys[0].roundoff, surveys[1].roundoff);
    same_number_ = std::max(tolerance::kSameTotal, tolerance::kSureMatchUnits * roundoff);
    gradients_differ_ = std::abs(surveys[0].gradient_squares - surveys[1].gradient_squares) >
                        10 * same_number_ * surveys[0].gradient_squares;
  }

  [[nodiscard]] JoinedValue join(const Slot& slot) const {
    for (const Occurrence& at : slot.site) {
      if (slot.fingerprint(at) == nullptr) return {at};
    }
    const Phase phase = slot.op().phase;
    const auto left_apart = [&] {
      JoinedValue value = on_basis(slot.site[0], Basis::none, *slot.fingerprint(slot.site[0]));
      value.joint->is_of_other_data = !round_.is_complete;
      return value;
    };
    // Gradients and updates from other sequences are other numbers by right.
    if (phase >= Phase::backward && !round_.is_complete) return left_apart();
    // Prompts and their masks are laid out in each run's own way, and are compared as tokens.
    const DType dtype = slot.view().layout(slot.site[0].value(slot.position)).dtype;
    if (phase == Phase::setup && !round_.is_sharded &&
        (dtype == DType::int64 || dtype == DType::boolean) && !is_literal(slot))
      return left_apart();
    if (slot.has(&Descent::has_token_axis) && !round_.is_sharded && phase != Phase::optimizer) {
      if (round_.has_offsets && slot.has(&Descent::is_rotary)) return left_apart();
      if (std::optional<JoinedValue> value = by_tokens(slot)) return std::move(*value);
      if (!round_.has_same_padding || !slot.is_float() || !slot.has(&Descent::is_derived) ||
          slot.has(&Descent::has_token_columns))
        return left_apart();
      return on_basis(slot.site[0], Basis::totals, totals_of(fingerprints_of(slot, slot.site)));
    }

    const Site pieces = distinct_pieces(slot);
    const std::vector<const Fingerprint*> fingerprints = fingerprints_of(slot, pieces);
    const bool is_derived = slot.has(&Descent::is_derived) && phase != Phase::optimizer;
    const bool is_number = slot.is_float() && all_share(fingerprints, &Fingerprint::count) &&
                           fingerprints[0]->count == 1;
    if (!round_.is_sharded && phase != Phase::optimizer && phase != Phase::setup &&
        fingerprints[0]->count == 1 && !is_literal(slot)) {
      std::optional<JoinedValue> value =
          is_number && round_.is_complete ? as_number(slot, pieces, fingerprints) : std::nullopt;
      return value ? std::move(*value) : left_apart();
    }
    if (is_derived && !round_.is_complete) return left_apart();
    if (all_share(fingerprints, &Fingerprint::hash))
      return on_basis(pieces[0], Basis::whole, *fingerprints[0]);
    if (!slot.is_float() || !round_.is_complete) return left_apart();
    const bool adds_up = is_derived && all_share(fingerprints, &Fingerprint::count) &&
                         (!round_.is_sharded || other_.sizes.contains(combine_keys(
                                                    slot.module_key(), fingerprints[0]->count)));
    // Statistics of a batch belong to that batch, while its gradients add up.
    if (adds_up && !round_.is_sharded && phase == Phase::forward) return left_apart();
    if (adds_up) return on_basis(pieces[0], Basis::sum, sum_of(fingerprints));
    const bool is_one_a_rank =
        std::ranges::adjacent_find(pieces, {}, &Occurrence::stretch) == pieces.end();
    return is_one_a_rank ? on_basis(pieces[0], Basis::totals, totals_of(fingerprints))
                         : left_apart();
  }

 private:
  // A Python number is an argument, and is compared as one.
  static bool is_literal(const Slot& slot) {
    const Index value = slot.site[0].value(slot.position);
    return slot.position < slot.op().input_count && slot.view().sizes(value).empty() &&
           slot.view().writers(value).empty();
  }

  [[nodiscard]] double gap_to_other_run(double number) const {
    const auto above = std::ranges::lower_bound(other_.numbers, number);
    double gap = above == other_.numbers.end() ? HUGE_VAL : *above - number;
    if (above != other_.numbers.begin()) gap = std::min(gap, number - above[-1]);
    return gap == 0 ? 0 : gap / std::abs(number);
  }

  // A loss is the sum or the mean of its pieces, or neither if they are weighted later. So one
  // that fits nothing in the other run is held against it only where the gradients differ too.
  [[nodiscard]] std::optional<JoinedValue> as_number(const Slot& slot, const Site& pieces,
                                                     Pieces fingerprints) const {
    const Fingerprint sum = sum_of(fingerprints);
    const Fingerprint mean = sum_of(fingerprints, 1 / static_cast<double>(fingerprints.size()));
    // What a backward pass begins from adds up over a rank's calls, and is averaged over the ranks.
    if (gradients_differ_ && &slot.site == loss_ && slot.position >= slot.op().input_count)
      return on_basis(
          pieces[0], Basis::sum,
          sum_of(fingerprints, 1 / static_cast<double>(round_.stretches[side_].size())));
    const Fingerprint& number =
        gap_to_other_run(sum.sketch[0]) <= gap_to_other_run(mean.sketch[0]) ? sum : mean;
    if (slot.op().phase == Phase::backward && gap_to_other_run(number.sketch[0]) > same_number_)
      return std::nullopt;
    JoinedValue value = on_basis(pieces[0], Basis::sum, number);
    value.joint->is_guess = !gradients_differ_ || !slot.has(&Descent::is_derived);
    return value;
  }

  [[nodiscard]] std::optional<JoinedValue> by_tokens(const Slot& slot) const {
    if (round_.matches.all.empty() ||
        (round_.has_same_padding && other_.without_rows.contains(slot.key())))
      return std::nullopt;
    auto joint = std::make_unique<Joint>(Joint{.basis = Basis::tokens, .places = round_.places});
    std::vector<const Fingerprint*> pieces;
    const Occurrence* source = nullptr;
    uint64_t features = 0;
    for (const Occurrence& at : slot.site) {
      if (at.call == kNone) continue;
      const std::optional<TokenRows> rows = at.stretch->token_rows(
          at.value(slot.position), *round_.tokens[side_].calls[at.call].call);
      if (!rows) continue;
      if (source != nullptr && rows->features != features) return std::nullopt;
      if (source == nullptr) source = &at;
      features = rows->features;
      pieces.push_back(slot.fingerprint(at));
      joint->tokens.resize(round_.matches.all.size(), kAbsentRow);
      for (const auto& [match, token] : round_.matches_of_call[side_][at.call])
        joint->tokens[match] = rows->tokens[token];
    }
    if (source == nullptr) return std::nullopt;
    joint->is_next_token = !slot.is_float() && slot.position >= slot.op().input_count &&
                           slot.view().words.process().scopes[slot.op().scope].module == 0;
    Fingerprint fingerprint = fingerprint_of_tokens(pieces, joint->tokens, features);
    return JoinedValue{*source, fingerprint, std::move(joint)};
  }

  const JoinedRound& round_;
  size_t side_;
  const Survey& other_;
  const Site* loss_;
  double same_number_ = 0;  // The relative gap up to which two numbers are taken for one.
  bool gradients_differ_ = false;
};

}  // namespace

Both<std::vector<JoinedValue>> join_values(const JoinedRound& round,
                                           const Both<std::vector<Site>>& sites) {
  Both<Survey> surveys;
  for (size_t side = 0; side < 2; ++side) {
    for_each_slot(sites[side], [&](const Slot& slot) { survey_slot(slot, surveys[side]); });
    std::ranges::sort(surveys[side].numbers);
  }
  Both<std::vector<JoinedValue>> values;
  for (size_t side = 0; side < 2; ++side) {
    const ValueJoiner joiner(round, side, surveys);
    for_each_slot(sites[side],
                  [&](const Slot& slot) { values[side].push_back(joiner.join(slot)); });
  }
  return values;
}

}  // namespace numtrace
