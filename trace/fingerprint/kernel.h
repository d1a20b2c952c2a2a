#pragma once

// What the host and the fingerprint kernel exchange. One launch serves many tensors, with one
// block for each span of each.

#include <cstdint>

#include "trace/fingerprint/definition.h"
#include "trace/fingerprint/strided.h"

namespace numtrace::fp {

inline constexpr uint32_t kBlockThreads = kBatchTiles * kColumns / kStripColumns;
inline constexpr uint32_t kGroupSpans = 32;
inline constexpr uint32_t kNoSite = UINT32_MAX;

// One tensor.
struct Job {
  uint64_t data;
  uint64_t count;        // Scalars.
  uint32_t key;          // Comes back with the result.
  uint32_t site;         // In a captured graph, its row of Memory::replays and permits.
  uint32_t first_block;  // Rises from job to job.
  uint32_t first_cell;   // Its cells_needed() rows of Memory::partials and arrivals.
  uint16_t first_extent;
  uint8_t rank;  // 0 if contiguous.
  uint8_t scalar_size;
  DType scalar;
};

NUMTRACE_SHARED uint32_t group_count(const Tree& tree) {
  return static_cast<uint32_t>(divide_up(tree.spans, kGroupSpans));
}

// A cell for each span, then one for each group.
NUMTRACE_SHARED uint32_t cells_needed(const Tree& tree) {
  return tree.spans == 1 ? 0 : tree.spans + group_count(tree);
}

// A slot of the ring. The GPU never waits for the host: it overwrites the oldest slot, and the
// host tells from the two numbers whether it read a whole result, and whether it missed any.
struct Result {
  uint64_t begun;  // Counts results from 1. Written first,
  uint32_t key;
  uint32_t replay;
  Partial total;
  uint64_t finished;  // and the same number last.
};

// Lets the job with this key run until its site has run so often. The host grants each replay of a
// graph, so a replay that it has not seen reads no memory, which may have been freed.
NUMTRACE_SHARED uint64_t permit(uint32_t key, uint32_t replays) {
  return (uint64_t{key} << 32U) | replays;
}

// Device addresses.
struct Memory {
  Partial* partials;
  uint32_t* arrivals;  // Zero between launches.
  uint32_t* replays;   // How often each site has run.
  uint64_t* results;   // How many there have been.
  // In mapped host memory.
  const volatile uint64_t* permits;
  Result* ring;
  uint32_t ring_size;
};

// Passed by value, so a captured graph keeps it.
template <uint32_t kJobs, uint32_t kExtents>
struct Arguments {
  static constexpr uint32_t kMaxJobs = kJobs;
  static constexpr uint32_t kMaxExtents = kExtents;

  Memory memory;
  uint32_t job_count;
  Job jobs[kJobs];
  Extent extents[kExtents];
};

// Small arguments launch faster; the large ones hold the tensor lists of an optimizer.
using FewJobs = Arguments<8, 16>;
using ManyJobs = Arguments<768, 120>;
static_assert(sizeof(ManyJobs) <= 32764, "CUDA's limit for a kernel's parameters");

inline constexpr const char* kFewJobsKernel = "numtrace_fingerprint_few";
inline constexpr const char* kManyJobsKernel = "numtrace_fingerprint_many";

}  // namespace numtrace::fp
