#include "store/read/window_reader.h"

#include <algorithm>

#include "store/read/validate.h"

namespace numtrace {

WindowReader::WindowReader(const StoredTrace& trace, const hdf5::Handle& group,
                           const Process& process)
    : process_(process),
      max_bytes_(trace.max_bytes()),
      ops_(group, max_bytes_),
      values_(group, max_bytes_),
      writers_(group, max_bytes_),
      launches_(group, max_bytes_),
      samples_(group, max_bytes_),
      fingerprints_(group, max_bytes_),
      signatures_(trace, group),
      snapshots_(TableReader<SnapshotSize>(group, max_bytes_).read_all()) {
  require(ops_.size() == process.op_count, "the count of operators");
  require(values_.size() == process.value_count, "the count of values");
}

Window WindowReader::read(OpId begin, OpId end) {
  const std::scoped_lock lock(mutex_);
  Window window;
  window.first_op = begin;
  window.ops = ops_.read(begin, end - begin);
  validate_operators(process_, window);

  const Operator& last = window.ops.back();
  const ValueId end_value = last.first_value + last.input_count + last.output_count;
  window.first_value = window.ops.front().first_value;
  window.values = values_.read(window.first_value, end_value - window.first_value);
  read_writers(window);
  read_launches(window);
  const uint64_t first_sample = first_sample_of(window.first_value);
  window.samples = samples_.read(first_sample, first_sample_of(end_value) - first_sample);
  validate_contents(process_, window, snapshots_);
  fingerprints_.attach(window);
  signatures_.attach(process_, window);
  return window;
}

std::vector<uint8_t> WindowReader::reader_counts() {
  constexpr uint64_t kRowsAtOnce = 1U << 18U;
  const std::scoped_lock lock(mutex_);
  require(process_.value_count <= max_bytes_ && writers_.size() <= max_bytes_,
          "the count of values");
  std::vector<uint8_t> counts(process_.value_count);
  for (uint64_t first = 0; first < writers_.size(); first += kRowsAtOnce) {
    for (const Writer& writer :
         writers_.read(first, std::min(kRowsAtOnce, writers_.size() - first))) {
      require(writer.value < counts.size(), "a value's list of writers");
      if (counts[writer.value] < kManyReaders) ++counts[writer.value];
    }
  }
  return counts;
}

void WindowReader::read_writers(Window& window) {
  if (window.values.empty()) return;
  const uint64_t first = window.values.front().first_writer;
  uint64_t count = 0;
  for (Value& value : window.values) {
    require(value.first_writer == first + count, "a value's list of writers");
    value.first_writer = static_cast<uint32_t>(count);
    count += value.writer_count;
  }
  const auto writers = writers_.read(first, count);
  window.writers.reserve(writers.size());
  for (const Writer& writer : writers) window.writers.push_back(writer.value);
}

void WindowReader::read_launches(Window& window) {
  const uint32_t first = window.ops.front().first_launch;
  for (Operator& op : window.ops) op.first_launch -= first;
  window.launches =
      launches_.read(first, window.ops.back().first_launch + window.ops.back().launch_count);
}

uint64_t WindowReader::first_sample_of(uint64_t value) {
  uint64_t low = 0;
  for (uint64_t high = samples_.size(); low < high;) {
    const uint64_t middle = (low + high) / 2;
    if (samples_.read(middle, 1).front().value < value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace numtrace
