#pragma once

#include <algorithm>

#include "analyzer/join/combine.h"
#include "analyzer/join/sites.h"

namespace numtrace {

// One tensor of a site.
struct Slot {
  const Site& site;
  uint32_t position;

  [[nodiscard]] const Operator& op() const { return site[0].row(); }
  [[nodiscard]] const WindowView& view() const { return site[0].stretch->view; }
  [[nodiscard]] DType dtype() const { return view().layout(site[0].value(position)).dtype; }
  [[nodiscard]] bool is_output() const { return position >= op().input_count; }
  [[nodiscard]] const Fingerprint* fingerprint(const Occurrence& at) const {
    return at.stretch->view.fingerprint(at.value(position));
  }
  [[nodiscard]] std::vector<const Fingerprint*> fingerprints(const Site& pieces) const;
  [[nodiscard]] bool is_read() const;
  [[nodiscard]] bool has(bool Descent::*trait) const;
  // A Python number, which is an argument and is compared as one.
  [[nodiscard]] bool is_literal() const;
  // Memory that one rank uses in call after call holds a weight or a running total, so only its
  // last state is a piece.
  [[nodiscard]] Site distinct_pieces() const;

  // These are equal in both runs: for a module's forward or backward pass, and for one of its
  // operators' tensors.
  [[nodiscard]] uint64_t module_key() const;
  [[nodiscard]] uint64_t key() const;
};

template <class Visit>
void for_each_slot(const std::vector<Site>& sites, Visit visit) {
  for (const Site& site : sites) {
    const Operator& op = site[0].row();
    for (uint32_t position = 0; position < op.input_count + op.output_count; ++position)
      visit(Slot{site, position});
  }
}

inline bool all_share(Pieces pieces, uint64_t Fingerprint::*member) {
  return std::ranges::all_of(
      pieces, [&](const Fingerprint* piece) { return piece->*member == pieces[0]->*member; });
}

}  // namespace numtrace
