#include "store/read/trace_set.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <thread>

#include "store/ranks.h"
#include "trace/outputs.h"

namespace numtrace {
namespace {

// Each holds caches, so only about as many stay open as can be in use.
size_t max_open_readers() { return std::max(std::thread::hardware_concurrency(), 4U); }

std::pair<uint32_t, uint32_t> attempt_and_rank(const Process& process) {
  return {process.attempt, process.rank};
}

}  // namespace

TraceSet::TraceSet(const std::filesystem::path& name,
                   const std::vector<std::filesystem::path>& files) {
  std::vector<Run> parts;
  for (const auto& path : files) files_.push_back(open_stored_trace(path, parts.emplace_back()));
  reconcile_parts(parts, files);
  for (size_t file = 0; file < parts.size(); ++file) add_part(file, std::move(parts[file]));
  run_.path = name;
  sort_processes();
  const bool is_empty = std::ranges::all_of(
      run_.processes, [](const Process& process) { return process.op_count == 0; });
  if (!is_empty) run_.why_empty.clear();
  if (is_empty && run_.why_empty.empty()) run_.why_empty = "no operator was recorded";
  // If the user names one part's file, the other parts' ranks are not missing.
  const bool names_a_part = files == std::vector{name} && !part_of_file(name).empty();
  if (run_.finished && !names_a_part) note_missing_rank(run_);
}

void TraceSet::add_part(size_t file, Run part) {
  std::vector<Process> processes = std::exchange(part.processes, {});
  if (file == 0) {
    run_ = std::move(part);
  } else if (run_.finished && !part.finished) {
    run_.finished = false;
    run_.ending = part.ending;
  }
  const size_t earlier = run_.processes.size();
  for (size_t index = 0; index < processes.size(); ++index) {
    for (size_t other = 0; other < earlier; ++other) {
      if (attempt_and_rank(run_.processes[other]) != attempt_and_rank(processes[index])) continue;
      throw TraceError(files_[places_[other].file].path.string() + " and " +
                       files_[file].path.string() + " both hold rank " +
                       std::to_string(processes[index].rank) +
                       ", so they are not parts of one run");
    }
    run_.processes.push_back(std::move(processes[index]));
    places_.push_back({file, index});
  }
}

void TraceSet::sort_processes() {
  std::vector<size_t> order(places_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](size_t index) { return attempt_and_rank(run_.processes[index]); });
  std::vector<Process> processes = std::exchange(run_.processes, {});
  const std::vector<Place> places = std::exchange(places_, {});
  for (const size_t index : order) {
    run_.processes.push_back(std::move(processes[index]));
    places_.push_back(places[index]);
  }
}

Window TraceSet::read(size_t process, OpId begin, OpId end) {
  end = std::min(end, run_.processes.at(process).op_count);
  if (begin >= end) {
    Window empty;
    empty.first_op = begin;
    return empty;
  }
  try {
    return reader_of(process)->read(begin, end);
  } catch (const hdf5::Error& error) {
    throw files_[places_[process].file].damaged(error);
  }
}

std::vector<uint8_t> TraceSet::reader_counts(size_t process) {
  if (run_.processes.at(process).op_count == 0) return {};
  try {
    return reader_of(process)->reader_counts();
  } catch (const hdf5::Error& error) {
    throw files_[places_[process].file].damaged(error);
  }
}

std::vector<std::byte> TraceSet::snapshot(size_t process, SnapshotId snapshot) {
  const Place place = places_.at(process);
  try {
    return files_[place.file].read_snapshot(place.index, snapshot);
  } catch (const hdf5::Error& error) {
    throw files_[place.file].damaged(error);
  }
}

hdf5::Handle TraceSet::process_group(size_t process) const {
  const Place place = places_.at(process);
  return files_[place.file].process_group(place.index);
}

std::shared_ptr<WindowReader> TraceSet::reader_of(size_t process) {
  const std::scoped_lock lock(readers_mutex_);
  const auto open =
      std::ranges::find_if(readers_, [&](const auto& reader) { return reader.first == process; });
  if (open != readers_.end()) {
    readers_.splice(readers_.begin(), readers_, open);
  } else {
    static const size_t most = max_open_readers();
    if (readers_.size() >= most) readers_.pop_back();
    readers_.emplace_front(
        process, std::make_shared<WindowReader>(files_[places_[process].file],
                                                process_group(process), run_.processes[process]));
  }
  return readers_.front().second;
}

}  // namespace numtrace
