#include "collector/fingerprint_table.h"

#include <algorithm>
#include <bit>
#include <span>

#include "trace/spool/reader.h"

namespace numtrace {
namespace {

constexpr size_t kWays = 8;
constexpr uint64_t kMaxRemembered = uint64_t{1} << 22U;

}  // namespace

FingerprintTable::FingerprintTable(const hdf5::Handle& process, uint64_t expected)
    : table_(process),
      seen_(std::min(std::bit_ceil(2 * expected + kWays), kMaxRemembered)),
      // Tickets are consecutive and each has a value in the spool, so a far larger one is damage.
      ticket_limit_(16 * expected + (1U << 20U)) {}

void FingerprintTable::add(uint64_t ticket, const Fingerprint& fingerprint) {
  if (ticket >= ticket_limit_) throw SpoolError("a fingerprint has no ticket");
  if (ticket >= rows_.size()) rows_.resize(ticket + 1, kNone);
  rows_[ticket] = find_or_write(fingerprint);
}

FingerprintId FingerprintTable::find_or_write(const Fingerprint& fingerprint) {
  const uint32_t check = frame_checksum(0, std::as_bytes(std::span(&fingerprint, 1)));
  const auto set = std::span(seen_).subspan(check * kWays & (seen_.size() - 1), kWays);
  auto found = std::ranges::find_if(set, [&](const Seen& seen) {
    return seen.row != kNone && seen.hash == fingerprint.hash && seen.check == check;
  });
  if (found == set.end()) {
    *--found = {fingerprint.hash, check, table_.next_id()};
    table_.add(fingerprint);
  }
  std::rotate(set.begin(), found, found + 1);  // The one unused for longest is always last.
  return set.front().row;
}

}  // namespace numtrace
