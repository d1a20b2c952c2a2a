#include "inject/recorder/value_reader.h"

#include "inject/recorder/read_budget.h"

namespace numtrace {
namespace {

constexpr std::string_view kUninitialisedReason = "may hold uninitialised memory";
constexpr std::string_view kInFlightReason = "a collective's result is read by its first consumer";

}  // namespace

void ValueReader::read_input(OpEvent& event, Operand& input, std::vector<DeviceRead>& reads) {
  if (input.storage) input.storage->catch_up();
  StringId reason = reason_to_skip_input(event, input);
  if (reason == 0 && !is_in_budget(event, input, Role::input)) {
    reason = tables_.intern(kOverBudgetReason);
  }
  if (admit(input, Role::input, reason)) read_or_reuse(event, input, reads);
  earn_credit(input, Role::input);
  input.value.first_writer = static_cast<uint32_t>(event.writers.size());
  if (input.storage) input.storage->consume(input.region(), input.layout->order, event.writers);
  input.value.writer_count = static_cast<uint16_t>(event.writers.size() - input.value.first_writer);
}

void ValueReader::read_output(const OpEvent& event, Operand& output, ValueId id,
                              std::vector<DeviceRead>& reads) {
  if (output.storage) output.storage->catch_up();
  StringId reason = reason_to_skip_output(event, output);
  const bool over_budget = reason == 0 && !is_in_budget(event, output, Role::output);
  if (over_budget) reason = tables_.intern(kOverBudgetReason);
  const bool readable = admit(output, Role::output, reason);
  earn_credit(output, Role::output);
  if (output.storage) {
    Storage& storage = *output.storage;
    storage.written_in_part = over_budget;
    if (over_budget) storage.write_credit = 0;
    if (output.use == Use::maybe_written) {
      storage.maybe_write(id);
    } else {
      if (event.tainted) storage.blank = true;
      storage.write({.region = output.region(),
                     .order = output.layout->order,
                     .value = id,
                     .garbage = output.use == Use::garbage ? output.value.reason : 0,
                     .in_flight = event.row.kind == OpKind::collective,
                     .tainted = event.tainted});
    }
  }
  if (!readable || output.use == Use::arriving) return;
  const Storage::Reading reading = read(event, output, reads, nullptr);
  output.value.fingerprint = reading.fingerprint;
  if (output.storage) output.storage->remember(reading);
}

StringId ValueReader::reason_to_skip_input(OpEvent& event, const Operand& input) {
  if (!input.storage || input.layout->bytes == 0) return 0;
  const Storage& storage = *input.storage;
  const Region region = input.region();
  if (const StringId garbage = storage.garbage(region, input.layout->order)) return garbage;
  if (event.row.kind == OpKind::collective && storage.in_flight(region)) {
    return tables_.intern(kInFlightReason);
  }
  const bool doubtful = input.use == Use::if_written ||
                        (input.use != Use::plain && storage.blank && !storage.exposed);
  if (!doubtful || storage.is_written(region, input.layout->order)) return 0;
  event.tainted |= input.use == Use::carried;
  return tables_.intern(kUninitialisedReason);
}

StringId ValueReader::reason_to_skip_output(const OpEvent& event, const Operand& output) {
  if (event.row.kind == OpKind::collective) return tables_.intern(kInFlightReason);
  if ((event.row.flags & kOpThrew) != 0) return tables_.intern("the operator threw");
  return event.tainted && output.layout->bytes != 0 ? tables_.intern(kUninitialisedReason) : 0;
}

bool ValueReader::is_in_budget(const OpEvent& event, const Operand& operand, Role role) const {
  return operand.value.reason != 0 || is_proportionate(event, operand, role) ||
         (role == Role::input && reusable_reading(operand) != nullptr) ||
         spend_credit(event, operand, role);
}

const Storage::Reading* ValueReader::reusable_reading(const Operand& input) const {
  const Storage& storage = *input.storage;
  const Storage::Reading* earlier = storage.reading(input.region(), input.layout->order);
  if (earlier == nullptr || earlier->epoch != epoch_ || storage.exposed) return nullptr;
  // The probe catches most writes that we were not told of.
  const bool changed =
      input.layout->on_host() && earlier->probe != probe_bytes(input.data, *input.layout);
  return changed ? nullptr : earlier;
}

bool ValueReader::admit(Operand& operand, Role role, StringId reason_to_skip) {
  Value& value = operand.value;
  value.role = role;
  value.layout = operand.layout->id;
  if (operand.storage) {
    value.storage = operand.storage->id;
    value.offset = operand.region().begin;
  }
  if (value.reason == 0) value.reason = reason_to_skip;
  value.status = value.reason == 0 ? Status::pending : Status::skipped;
  if (value.status == Status::skipped || operand.layout->on_host()) return value.reason == 0;
  if (operand.layout->row.device_type == DeviceType::cuda && device_reader() != nullptr)
    return true;
  value.status = Status::lost;
  value.reason = tables_.intern("memory of this device cannot be read");
  return false;
}

void ValueReader::read_or_reuse(const OpEvent& event, Operand& input,
                                std::vector<DeviceRead>& reads) {
  if (!input.storage) {
    input.value.fingerprint = read(event, input, reads, nullptr).fingerprint;
    return;
  }
  if (const Storage::Reading* known = reusable_reading(input)) {
    input.value.fingerprint = known->fingerprint;
    return;
  }
  Storage& storage = *input.storage;
  const Storage::Reading* earlier = storage.reading(input.region(), input.layout->order);
  const Storage::Reading reading = read(event, input, reads, earlier);
  if (earlier != nullptr && earlier->hash != reading.hash) storage.write_unseen(reading.region);
  storage.remember(reading);
  input.value.fingerprint = reading.fingerprint;
}

Storage::Reading ValueReader::read(const OpEvent& event, const Operand& operand,
                                   std::vector<DeviceRead>& reads,
                                   const Storage::Reading* earlier) {
  const TensorView view = operand.layout->view(operand.data);
  Storage::Reading reading{.region = operand.storage ? operand.region() : Region{},
                           .order = operand.layout->order,
                           .epoch = epoch_};
  if (!operand.layout->on_host()) {
    reading.fingerprint = spool_.new_fingerprint_ticket();
    reads.push_back({view, operand.layout->row.device_index, reading.fingerprint});
    return reading;
  }
  const Fingerprint result = fingerprint(view, event.host_threads);
  reading.hash = result.hash;
  reading.probe = probe_bytes(operand.data, *operand.layout);
  if (earlier != nullptr && earlier->hash == result.hash) {
    reading.fingerprint = earlier->fingerprint;
  } else {
    reading.fingerprint = spool_.new_fingerprint_ticket();
    spool_.add_fingerprint(reading.fingerprint, result);
  }
  return reading;
}

}  // namespace numtrace
