#include "analyzer/join/slot.h"

namespace numtrace {

std::vector<const Fingerprint*> Slot::fingerprints(const Site& pieces) const {
  std::vector<const Fingerprint*> found;
  for (const Occurrence& at : pieces) found.push_back(fingerprint(at));
  return found;
}

bool Slot::is_read() const {
  return std::ranges::all_of(site,
                             [&](const Occurrence& at) { return fingerprint(at) != nullptr; });
}

bool Slot::has(bool Descent::*trait) const {
  return std::ranges::any_of(
      site, [&](const Occurrence& at) { return at.stretch->descents[at.value(position)].*trait; });
}

bool Slot::is_literal() const {
  const Index value = site[0].value(position);
  return !is_output() && view().sizes(value).empty() && view().writers(value).empty();
}

Site Slot::distinct_pieces() const {
  const auto place = [&](const Occurrence& at) {
    const Value& value = at.stretch->window.values[at.value(position)];
    return std::tuple(value.storage, value.offset, at.stretch);
  };
  Site pieces;
  for (const Occurrence& at : site) {
    if (!pieces.empty() && std::get<0>(place(at)) != 0 && place(pieces.back()) == place(at))
      pieces.pop_back();
    pieces.push_back(at);
  }
  return pieces;
}

uint64_t Slot::module_key() const {
  return combine_keys(view().words.module_key(op().scope), uint8_t(op().phase));
}

uint64_t Slot::key() const {
  return combine_keys(combine_keys(module_key(), view().words.traits(op().name).key), position);
}

}  // namespace numtrace
