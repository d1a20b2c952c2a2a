#include "collector/signature_tables.h"

namespace numtrace {

SignatureTables::Entry& SignatureTables::entry(FingerprintId fingerprint) {
  if (fingerprint >= entries_.size()) entries_.resize(size_t{fingerprint} + 1);
  return entries_[fingerprint];
}

void SignatureTables::take_bands(FingerprintId ticket, Frame frame) {
  const FingerprintId fingerprint = fingerprints_.row(ticket);
  const size_t count = frame.rest().size() / sizeof(Band);
  if (count != 0 && entry(fingerprint).first_band == kNone && bands_.size() + count < kNone) {
    entry(fingerprint).first_band = bands_.next_id();
    for (size_t i = 0; i < count; ++i) bands_.add(frame.take<Band>());
  }
}

void SignatureTables::take_rows(Frame frame) {
  const auto chunk = frame.take<RowsChunk>();
  if (chunk.first == 0) arriving_.clear();
  if (chunk.first != arriving_.size()) throw SpoolError("a tensor's rows are out of order");
  while (!frame.rest().empty()) arriving_.push_back(frame.take<RowSignature>());
  if (arriving_.size() != chunk.total) return;
  const FingerprintId fingerprint = fingerprints_.row(chunk.ticket);
  if (fingerprint == kNone) throw SpoolError("a tensor's rows have no fingerprint");
  write_rows(fingerprint, arriving_);
}

void SignatureTables::write_rows(FingerprintId fingerprint, std::span<const RowSignature> rows) {
  Entry& known = entry(fingerprint);
  if (rows.empty() || first_row(known, rows.size()) != kNone) return;
  if (rows_.size() + rows.size() >= kNone) return;
  cuts_.push_back({static_cast<uint32_t>(rows.size()), rows_.next_id(), known.last_cut});
  known.last_cut = static_cast<uint32_t>(cuts_.size() - 1);
  for (const RowSignature& row : rows) rows_.add(row);
}

uint32_t SignatureTables::first_row(const Entry& entry, uint64_t row_count) const {
  for (uint32_t cut = entry.last_cut; cut != kNone; cut = cuts_[cut].previous) {
    if (cuts_[cut].row_count == row_count) return cuts_[cut].first_row;
  }
  return kNone;
}

void SignatureTables::link(Value& value, DType dtype, std::span<const int64_t> sizes) const {
  const Entry known = value.fingerprint < entries_.size() ? entries_[value.fingerprint] : Entry{};
  value.first_band = known.first_band;
  value.first_row =
      known.last_cut == kNone ? kNone : first_row(known, row_shape(dtype, sizes).rows);
}

void SignatureTables::finish() {
  rows_.finish();
  bands_.finish();
}

}  // namespace numtrace
