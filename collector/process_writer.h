#pragma once

#include <cstdint>
#include <functional>

#include "collector/spool_summary.h"
#include "store/hdf5/handle.h"

namespace numtrace {

inline constexpr uint64_t kPassesOverSpool = 2;

// Writes one spool into the group of its process, and returns the process without its tables.
// `on_progress` is told of the bytes read, kPassesOverSpool times the spool's size in all.
Process write_process(const hdf5::Handle& group, const SpoolSummary& spool,
                      const std::function<void(uint64_t)>& on_progress);

}  // namespace numtrace
