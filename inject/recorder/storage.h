#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "inject/recorder/layout.h"
#include "trace/records.h"

namespace numtrace {

// One generation of one allocation: who wrote which of its bytes, and which views of it have a
// fingerprint that still holds. Apart from the constants and flags, the recorder's lock guards it.
class Storage {
 public:
  struct Writer {
    Region region;
    uint64_t order = 0;  // TensorLayout::order of the view.
    ValueId value = 0;
    StringId garbage = 0;    // Why these bytes mean nothing, if so.
    bool in_flight = false;  // A collective's result that nothing has consumed.
    bool tainted = false;    // Some of what it wrote came from uninitialised memory.
  };

  struct Reading {
    Region region;
    uint64_t order = 0;
    FingerprintId fingerprint = kNone;
    uint64_t epoch = 0;  // It may be reused in this epoch only.
    uint64_t probe = 0;  // Host memory only, like `hash`.
    uint64_t hash = 0;
    std::shared_ptr<const TensorLayout> layout;
  };

  Storage(const void* start, uint64_t size);
  // All of a program's memory as one storage, for callers who know pointers but no allocations.
  static std::shared_ptr<Storage> address_space();

  static uint64_t last_id();

  void write(const Writer& writer);
  // Keeps the earlier writers: it is not known which bytes changed, if any.
  void maybe_write(ValueId value);
  // The bytes changed, and no recorded operator did it.
  void write_unseen(const Region& region);
  void forget_readings(const Region& region);

  // Work ran unrecorded, so nothing known of any storage holds. Each finds out in `catch_up`.
  static void forget_everything();
  void catch_up();

  // Newest first. Consuming a collective's result ends its flight.
  void consume(const Region& region, uint64_t order, std::vector<ValueId>& writers);
  [[nodiscard]] bool in_flight(const Region& region) const;
  [[nodiscard]] StringId garbage(const Region& region, uint64_t order) const;
  [[nodiscard]] bool has_writer(const Region& region) const;
  // Whether recorded operators gave all of the view its value.
  [[nodiscard]] bool is_written(const Region& region, uint64_t order) const;

  [[nodiscard]] const Reading* reading(const Region& region, uint64_t order) const;
  [[nodiscard]] std::span<const Reading> readings() const { return readings_; }
  void remember(const Reading& reading);

  const uint64_t id;
  const void* const base;
  const uint64_t bytes;
  std::atomic<bool> exposed{false};  // Code that is not traced can write it.
  std::atomic<bool> lent{false};     // The program or an extension has its address.
  std::atomic<bool> blank{false};    // It was allocated without being filled.

  // See read_budget.h.
  uint64_t read_credit = 0;
  uint64_t write_credit = 0;
  bool written_in_part = false;  // Its latest output was not read, being over the budget.

 private:
  uint64_t history_;
  // Limits that keep memory and time flat when a buffer is written piece by piece for ever.
  size_t max_writers_ = 1024;
  size_t max_readings_ = 32;
  std::vector<Writer> writers_;  // Oldest first.
  std::vector<Reading> readings_;
};

}  // namespace numtrace
