#include "cli/nonfinite.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace numtrace {
namespace {

constexpr size_t kMostInputLines = 8;

bool is_filling(std::string_view op) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"aten::full", "aten::masked_fill", "aten::scalar_tensor", "aten::where"});
  return std::ranges::find(kNames, op) != kNames.end();
}

// A mask's -inf is written on purpose or handed on. Any other is computed from ordinary numbers.
bool is_mask(const ListedOperator& listed, const Value& value) {
  const Process& process = listed.process;
  if (process.strings[listed.op.arguments].find("-inf") != std::string::npos) return true;
  for (OriginId id = value.origin; id != kNone; id = process.origins[id].next) {
    if (is_filling(process.strings[process.origins[id].op])) return true;
  }
  const Fingerprint& own = *listed.fingerprint(value);
  // A mask from outside holds one other number at most.
  if (value.role == Role::input && value.writer_count == 0)
    return own.neg_inf_count == own.count || own.min == own.max;
  return std::ranges::any_of(listed.inputs(), [&](const Value& input) {
    const Fingerprint* found = listed.fingerprint(input);
    return found != nullptr && found->neg_inf_count + found->mask_count != 0;
  });
}

}  // namespace

bool FirstNonfinite::is_in(const ListedOperator& listed, const Value& value) {
  const Fingerprint* found = listed.fingerprint(value);
  if (found == nullptr) return false;
  if (kind_ == Kind::nan) return found->nan_count != 0;
  if (found->pos_inf_count != 0) return true;
  if (found->neg_inf_count == 0) return false;
  const bool is_masked = is_mask(listed, value);
  has_seen_mask_ |= is_masked;
  return !is_masked;
}

void FirstNonfinite::consider(const ListedOperator& listed) {
  const std::pair<uint32_t, uint64_t> place(listed.op.step, listed.id());
  if (place >= place_) return;
  const auto values = listed.values();
  const auto first =
      std::ranges::find_if(values, [&](const Value& value) { return is_in(listed, value); });
  if (first == values.end()) return;
  place_ = place;
  text_ = (first->role == Role::input ? "comes into " : "is made by ") + listed.headline();
  inputs_.clear();
  if (std::string arguments = listed.arguments_line(); !arguments.empty())
    inputs_.push_back(std::move(arguments));
  // Of the hundreds that an optimizer may have, the one at fault must be among those shown.
  const auto inputs = listed.inputs();
  const size_t at_fault = first->role == Role::input ? first - values.begin() : 0;
  const size_t begin = at_fault < kMostInputLines ? 0 : at_fault;
  const size_t count = std::min(inputs.size() - begin, kMostInputLines);
  for (const Value& input : inputs.subspan(begin, count)) inputs_.push_back(listed.line(input));
  if (count < inputs.size())
    inputs_.push_back("and " + std::to_string(inputs.size() - count) + " more inputs");
}

std::string FirstNonfinite::text() const {
  if (!text_.empty()) return text_;
  return has_seen_mask_ ? "none, apart from the -inf of masks" : "none";
}

}  // namespace numtrace
