#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "trace/spool/format.h"

namespace numtrace {

class SpoolError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A payload, consumed from the front. Taking more than it holds throws SpoolError.
class Frame {
 public:
  Frame(FrameType type, std::span<const std::byte> payload) : type_(type), rest_(payload) {}

  [[nodiscard]] FrameType type() const { return type_; }
  [[nodiscard]] std::span<const std::byte> rest() const { return rest_; }
  [[nodiscard]] std::string_view text() const {
    return {reinterpret_cast<const char*>(rest_.data()), rest_.size()};
  }

  template <typename Row>
  Row take() {
    Row row;
    std::memcpy(&row, take_bytes(sizeof row).data(), sizeof row);
    return row;
  }

  template <typename Row>
  void take_into(std::vector<Row>& rows, size_t count) {
    const auto bytes = take_bytes(count * sizeof(Row));
    rows.resize(count);
    if (count != 0) std::memcpy(rows.data(), bytes.data(), bytes.size());
  }

 private:
  std::span<const std::byte> take_bytes(size_t size);

  FrameType type_;
  std::span<const std::byte> rest_;
};

// What a spool's header says.
struct SpoolState {
  ProcessIdentity process;
  uint64_t created_ns = 0;
  uint64_t written = 0;  // If that is damaged, the size of the file.
  Ending ending;
  std::string failure;
};

// These change the header of a spool that another process has made. They throw SpoolError.
void note_ending(const std::string& path, Ending ending);
void note_failure(const std::string& path, std::string_view reason);

// Reads as many frames as are whole, whatever happened to the writer or the file.
class SpoolReader {
 public:
  // Throws SpoolError if there is no header.
  explicit SpoolReader(const std::string& path);

  [[nodiscard]] const SpoolState& state() const { return state_; }

  // The frame's bytes last until the next call.
  std::optional<Frame> next();

  // For a second pass over frames that have proved whole.
  void skip_checksums() { checks_ = false; }

  [[nodiscard]] uint64_t position() const { return position_; }
  // Once next() has returned nothing: whether frames were written that could not be read.
  [[nodiscard]] bool damaged() const { return position_ < state_.written; }

 private:
  bool read_exactly(void* to, size_t size);

  std::vector<char> stream_buffer_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_;
  SpoolState state_;
  std::vector<std::byte> payload_;
  uint64_t position_ = kSpoolHeaderSize;
  bool checks_ = true;
};

}  // namespace numtrace
