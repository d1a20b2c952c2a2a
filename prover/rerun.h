#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <tuple>

#include "prover/elements.h"
#include "prover/transfer.h"
#include "store/trace_file.h"

namespace numtrace {

// The tensors that a rerun is to save.
class TensorsToSave {
 public:
  void add(const TensorRef& tensor);
  // Saves one of all the tensors that had the same bits. The rerun must repeat its trace.
  void add_unless_duplicate(const TensorRef& tensor);

  // For each tensor, the one whose snapshot holds its elements: itself or a duplicate.
  [[nodiscard]] const std::map<ValueAddress, ValueAddress>& saved_as() const { return saved_as_; }
  [[nodiscard]] uint64_t bytes() const { return bytes_; }

 private:
  std::map<ValueAddress, ValueAddress> saved_as_;
  std::map<std::tuple<uint32_t, uint64_t, DType>, ValueAddress> by_content_;
  uint64_t bytes_ = 0;
};

// Removes a file that is too large to leave behind, however its use ends.
class ScratchFile {
 public:
  explicit ScratchFile(std::filesystem::path path) : path_(std::move(path)) {}
  ~ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;

 private:
  std::filesystem::path path_;
};

// The trace of a rerun. It removes its file.
class Rerun {
 public:
  Rerun(const std::filesystem::path& path, TensorsToSave to_save);

  [[nodiscard]] TraceSource& trace() const { return *trace_; }
  // The values that the program saw, also through a conjugate or negative view.
  [[nodiscard]] std::optional<Elements> find(const ValueAddress& tensor) const;
  // Throws std::runtime_error if it was not saved.
  [[nodiscard]] Elements elements(const TensorRef& tensor) const;
  // Whether the tensor's operator took the elements that it was to be given.
  [[nodiscard]] bool was_replaced(const ValueAddress& tensor) const;
  [[nodiscard]] size_t count_refused(std::span<const Transfer> transfers) const;

 private:
  struct Saved {
    size_t process = 0;
    SnapshotId snapshot = kNone;
    Layout layout;
  };

  void index_window(size_t process, const Window& window);

  ScratchFile file_;
  TensorsToSave to_save_;
  std::unique_ptr<TraceSource> trace_;
  std::map<ValueAddress, Saved> saved_;
  std::set<std::pair<uint32_t, uint64_t>> substituted_;  // Ranks and operators.
};

}  // namespace numtrace
