#include "analyzer/join/joined_run.h"

#include <algorithm>
#include <utility>

namespace numtrace {
namespace {

constexpr uint16_t kMostJoinedWriters = 16;

}  // namespace

JoinedRun::JoinedRun(TraceSource& source, std::span<const size_t> processes)
    : first_process_(processes[0]), run_{.path = source.run().path} {
  Process& joined = run_.processes.emplace_back(source.run().processes[first_process_]);
  joined.op_count = joined.value_count = 0;
  joined.segments.clear();
  for (const size_t process : processes) {
    Rank& rank = ranks_[process] = {.readers = source.reader_counts(process)};
    rank.joined_ids.assign(rank.readers.size(), kNone);
  }
}

OpRange JoinedRun::add_round(const std::vector<Site>& sites, std::vector<JoinedValue> values) {
  Process& process = run_.processes[0];
  const OpId begin = process.op_count;
  const auto calling =
      std::ranges::find_if(sites, [](const Site& site) { return site[0].call != kNone; });
  const uint32_t step =
      sites.empty() ? 0 : (calling == sites.end() ? sites[0] : *calling)[0].row().step;
  process.segments.push_back({step, 1, begin});
  auto next = values.begin();
  for (const Site& site : sites) {
    const Window& window = site[0].stretch->window;
    Operator op = site[0].row();
    all_.row_source = window.row_source;
    all_.band_source = window.band_source;
    const auto launches = std::span(window.launches).subspan(op.first_launch, op.launch_count);
    op.first_launch = static_cast<uint32_t>(all_.launches.size());
    all_.launches.insert(all_.launches.end(), launches.begin(), launches.end());
    op.first_value = static_cast<ValueId>(all_.values.size());
    op.step = step;
    op.forward = kNone;
    for (uint32_t position = 0; position < op.input_count + op.output_count; ++position)
      add_value(site, position, std::move(*next++));
    all_.ops.push_back(op);
    joints_.op_counts.push_back(static_cast<uint32_t>(site.size()));
  }
  process.op_count = static_cast<uint32_t>(all_.ops.size());
  process.value_count = static_cast<uint32_t>(all_.values.size());
  return {begin, process.op_count};
}

void JoinedRun::add_value(const Site& site, uint32_t position, JoinedValue joined) {
  const Occurrence& source =
      joined.source.stretch->process == first_process_ ? joined.source : site[0];
  Value value = source.stretch->window.values[source.value(position)];
  value.op = static_cast<OpId>(all_.ops.size());
  value.snapshot = value.fingerprint = kNone;
  if (joined.joint) value.first_row = value.first_band = kNone;
  if (!joined.fingerprint) {
    value.status = joined.source.stretch->window.values[joined.source.value(position)].status;
    value.first_row = value.first_band = kNone;
  } else {
    value.fingerprint = static_cast<FingerprintId>(all_.fingerprints.size());
    const Basis basis = joined.joint ? joined.joint->basis : Basis::whole;
    const uint64_t content = combine_keys(joined.fingerprint->hash, uint8_t(basis));
    if (basis == Basis::whole || basis == Basis::none)
      value.fingerprint = whole_fingerprints_.try_emplace(content, value.fingerprint).first->second;
    if (value.fingerprint == all_.fingerprints.size())
      all_.fingerprints.push_back(*joined.fingerprint);
  }
  add_writers(site, position, value);
  bool is_read = false;
  for (const Occurrence& at : site) {
    Rank& rank = ranks_[at.stretch->process];
    const ValueId real = at.stretch->window.first_value + at.value(position);
    rank.joined_ids[real] = static_cast<ValueId>(all_.values.size());
    is_read |= rank.readers[real] > 0;
    if (const auto reader = rank.early_readers.extract(real); reader && joined.joint)
      joined.joint->next_reader = reader.mapped();
  }
  all_.values.push_back(value);
  readers_.push_back(0);
  has_real_readers_.push_back(is_read);
  joints_.of_values.push_back(std::move(joined.joint));
}

// What a call leaves for the next one's earlier operators has no writer yet. That edge would make a
// circle, so it is only noted in the writer's joint.
void JoinedRun::add_writers(const Site& site, uint32_t position, Value& value) {
  const ValueId own_first = static_cast<ValueId>(all_.values.size()) - position;
  value.first_writer = static_cast<uint32_t>(all_.writers.size());
  value.writer_count = 0;
  for (const Occurrence& at : site) {
    for (const ValueId real : at.stretch->view.writers(at.value(position))) {
      Rank& rank = ranks_[at.stretch->process];
      const ValueId writer = rank.joined_ids[real];
      if (writer == kNone) rank.early_readers.try_emplace(real, all_.values.size());
      if (writer >= own_first || value.writer_count == kMostJoinedWriters ||
          std::find(all_.writers.begin() + value.first_writer, all_.writers.end(), writer) !=
              all_.writers.end())
        continue;
      all_.writers.push_back(writer);
      ++value.writer_count;
      if (readers_[writer] < kManyReaders) ++readers_[writer];
    }
  }
}

Window JoinedRun::read(size_t /*process*/, OpId begin, OpId end) {
  const auto first_value_of = [&](OpId op) {
    return op < all_.ops.size() ? all_.ops[op].first_value
                                : static_cast<ValueId>(all_.values.size());
  };
  Window window{.first_op = begin,
                .first_value = first_value_of(begin),
                .ops = {all_.ops.begin() + begin, all_.ops.begin() + end},
                .values = {all_.values.begin() + first_value_of(begin),
                           all_.values.begin() + first_value_of(end)},
                .row_source = all_.row_source,
                .band_source = all_.band_source};
  const auto move_in = [](auto& into, const auto& from, uint32_t& first, uint32_t count) {
    const auto rows = from.begin() + std::exchange(first, static_cast<uint32_t>(into.size()));
    into.insert(into.end(), rows, rows + count);
  };
  for (Operator& op : window.ops)
    move_in(window.launches, all_.launches, op.first_launch, op.launch_count);
  std::unordered_map<FingerprintId, FingerprintId> moved;
  for (Value& value : window.values) {
    move_in(window.writers, all_.writers, value.first_writer, value.writer_count);
    if (value.fingerprint == kNone) continue;
    const auto [place, is_new] = moved.try_emplace(value.fingerprint, window.fingerprints.size());
    if (is_new) window.fingerprints.push_back(all_.fingerprints[value.fingerprint]);
    value.fingerprint = place->second;
  }
  return window;
}

std::vector<uint8_t> JoinedRun::reader_counts(size_t /*process*/) {
  std::vector<uint8_t> counts = readers_;
  for (size_t value = 0; value < counts.size(); ++value) {
    if (counts[value] == 0 && has_real_readers_[value]) counts[value] = 1;
  }
  return counts;
}

}  // namespace numtrace
