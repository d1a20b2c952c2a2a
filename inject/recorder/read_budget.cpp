#include "inject/recorder/read_budget.h"

#include <algorithm>

namespace numtrace {
namespace {

constexpr uint64_t kMaxBytesReadPerByteTouched = 16;
constexpr uint64_t kSmallBytes = uint64_t{1} << 20U;
// Up to this size, an operator that is not known to touch only a part is taken to touch it all.
constexpr uint64_t kLargeBytes = uint64_t{64} << 20U;

// The memory that a tensor covers, which for an expanded one is less than its elements' bytes.
uint64_t footprint(const Operand& operand) {
  return std::min(operand.layout->bytes, operand.layout->region.end);
}

bool is_changed_in_place(const OpEvent& event, const Operand& operand) {
  return std::ranges::count(event.outputs, operand.data, &Operand::data) != 0;
}

bool may_be_touched_in_part(const OpEvent& event, const Operand& operand) {
  if (operand.reach != Reach::unknown || !operand.storage) return operand.reach == Reach::part;
  const Storage& storage = *operand.storage;
  return operand.layout->bytes > kLargeBytes &&
         (storage.written_in_part || storage.address_taken || is_changed_in_place(event, operand));
}

uint64_t bytes_touched(const OpEvent& event) {
  uint64_t bytes = 0;
  for (const Operand& input : event.inputs) {
    if (!may_be_touched_in_part(event, input)) bytes += footprint(input);
  }
  return bytes;
}

// Whether the operator that filled a buffer pays for this read of it.
bool may_spend_write_credit(const OpEvent& event, const Operand& operand, Role role) {
  if (operand.reach == Reach::unknown) return true;
  if (role == Role::input) return !operand.storage->exposed;
  // Gradients are scattered into fresh zeros, and are worth the read. Outside backward, reading a
  // large buffer would stall the first small write to it.
  return event.row.phase == Phase::backward || operand.layout->bytes <= kLargeBytes;
}

bool take_from(uint64_t& credit, uint64_t bytes) {
  if (credit < bytes) return false;
  credit -= bytes;
  return true;
}

}  // namespace

bool is_proportionate(uint64_t bytes, uint64_t touched) {
  return bytes <= kSmallBytes + kMaxBytesReadPerByteTouched * touched;
}

bool is_proportionate(const OpEvent& event, const Operand& operand, Role role) {
  const uint64_t bytes = operand.layout->bytes;
  if (bytes <= kSmallBytes || !operand.storage) return true;
  if (operand.reach != Reach::part && bytes <= kLargeBytes) return true;
  if (!may_be_touched_in_part(event, operand)) {
    if (role == Role::output || is_proportionate(bytes, footprint(operand))) return true;
  } else if (role == Role::output && operand.reach == Reach::unknown &&
             operand.storage->may_be_uninitialised &&
             !operand.storage->is_written(operand.region(), operand.layout->order)) {
    return true;  // A fresh destination.
  }
  return is_proportionate(bytes, bytes_touched(event));
}

void earn_credit(const Operand& operand, Role role) {
  if (operand.reach != Reach::whole || !operand.storage) return;
  Storage& storage = *operand.storage;
  uint64_t& credit = role == Role::input ? storage.read_credit : storage.write_credit;
  credit += std::min(footprint(operand), storage.bytes - credit);
}

bool spend_credit(const OpEvent& event, const Operand& operand, Role role) {
  // The credit is kept for the operator's result, which matters more than what it overwrites.
  if (role == Role::input && is_changed_in_place(event, operand)) return false;
  Storage& storage = *operand.storage;
  const uint64_t bytes = operand.layout->bytes;
  return take_from(storage.read_credit, bytes) ||
         (may_spend_write_credit(event, operand, role) && take_from(storage.write_credit, bytes));
}

}  // namespace numtrace
