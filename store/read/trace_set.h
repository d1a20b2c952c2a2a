#pragma once

#include <filesystem>
#include <list>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "store/read/stored_trace.h"
#include "store/read/window_reader.h"
#include "store/trace_file.h"

namespace numtrace {

// One run, in one file or in one for each node. Any number of threads may read from it.
class TraceSet final : public TraceSource {
 public:
  // `name` is what the user called it.
  TraceSet(const std::filesystem::path& name, const std::vector<std::filesystem::path>& files);

  [[nodiscard]] const Run& run() const override { return run_; }
  Window read(size_t process, OpId begin, OpId end) override;
  std::vector<uint8_t> reader_counts(size_t process) override;
  std::vector<std::byte> snapshot(size_t process, SnapshotId snapshot) override;

  [[nodiscard]] hdf5::Handle process_group(size_t process) const;

 private:
  struct Place {
    size_t file = 0;
    size_t index = 0;
  };

  void add_part(size_t file, Run part);
  void sort_processes();
  std::shared_ptr<WindowReader> reader_of(size_t process);

  Run run_;
  std::vector<StoredTrace> files_;
  std::vector<Place> places_;  // Of each process.
  std::mutex readers_mutex_;
  std::list<std::pair<size_t, std::shared_ptr<WindowReader>>> readers_;  // Last used first.
};

}  // namespace numtrace
