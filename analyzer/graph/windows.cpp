#include "analyzer/graph/windows.h"

#include <algorithm>

#include "analyzer/graph/gradient_scale.h"
#include "analyzer/sequence.h"

namespace numtrace {
namespace {

// How far a window may grow in search of a place at which both runs can be cut.
constexpr uint64_t kMostGrowth = 8;

// Nothing is lost where a window ends between rounds, and small windows stay in the cache.
constexpr uint32_t kShareForShortRounds = 4;

uint32_t longer(const Both<OpRange>& ops) { return std::max(ops[0].size(), ops[1].size()); }

// An operator that cannot anchor a cut gets its side's number, which the other side never has.
std::vector<uint64_t> anchor_keys(const Vocabulary& words, const Window& window, size_t side,
                                  bool by_data) {
  std::vector<uint64_t> keys;
  for (const Operator& op : window.ops) {
    uint64_t& key = keys.emplace_back(side);
    // Optimizers visit the parameters in different orders.
    if (op.output_count == 0 || op.phase == Phase::optimizer) continue;
    const Value& output = window.values[op.first_value - window.first_value + op.input_count];
    if (output.status != Status::read) continue;
    key = combine_keys(words.traits(op.name).key,
                       by_data ? similarity_key(window.fingerprints[output.fingerprint],
                                                words.process().layouts[output.layout].dtype)
                               : words.module_key(op.scope));
  }
  keys.push_back(side);  // The ends of the two windows have nothing to do with each other.
  return keys;
}

// How many operators each run has up to the last one that gives the same result in both. Runs that
// have parted still call the same operators.
std::optional<Both<uint32_t>> find_cut(const Both<Vocabulary>& words, const Both<Window>& rows) {
  const size_t least = std::max(rows[0].ops.size(), rows[1].ops.size()) / 2;
  for (const bool by_data : {true, false}) {
    const auto anchors = align_sequences(anchor_keys(words[0], rows[0], 0, by_data),
                                         anchor_keys(words[1], rows[1], 1, by_data));
    if (anchors.empty()) continue;
    const auto [a, b] = anchors.back();
    if (std::max(a, b) >= least) return Both<uint32_t>{a + 1, b + 1};
  }
  return std::nullopt;
}

void truncate(Window& window, uint32_t ops) {
  if (ops >= window.ops.size()) return;
  window.values.resize(window.ops[ops].first_value - window.first_value);
  window.ops.resize(ops);
}

}  // namespace

Windows::Windows(const Sources& sources, const Both<size_t>& processes, std::vector<Round> rounds,
                 uint32_t window_ops, Both<const Joints*> joints)
    : sources_(sources),
      processes_(processes),
      rounds_(std::move(rounds)),
      window_ops_(std::max(window_ops, 1U)),
      joints_(joints),
      words_{Vocabulary(sources[0]->run().processes[processes[0]]),
             Vocabulary(sources[1]->run().processes[processes[1]])} {
  for (size_t side = 0; side < 2; ++side) {
    histories_[side].readers_left = sources[side]->reader_counts(processes[side]);
  }
  const Both<uint32_t> samples{stated_samples(words_[0].process()),
                               stated_samples(words_[1].process())};
  // Format 2 has no samples, and is joined by its rows instead. A batch of one needs neither.
  const auto has_samples = [&](size_t side) {
    return samples[side] == 1 || (samples[side] > 1 && sources[side]->run().format_version == 1);
  };
  if (joints[0] == nullptr && samples[0] != samples[1] && has_samples(0) && has_samples(1))
    samples_.emplace();
}

bool Windows::advance() {
  for (size_t side = 0; side < 2; ++side) {
    graphs_[side].reset();
    words_[side].forget_fields();
  }
  if (next_round_ == rounds_.size()) return false;
  follows_unrecorded_ = rounds_[next_round_].follows_unrecorded;
  Both<std::vector<OpId>> round_starts;
  Both<Window> rows =
      is_long(rounds_[next_round_]) ? take_part_of_round() : take_rounds(round_starts);
  if (samples_) samples_->narrow(words_, rows);
  for (size_t side = 0; side < 2; ++side) {
    graphs_[side].emplace(words_[side], std::move(rows[side]), round_starts[side], histories_[side],
                          joints_[side]);
  }
  const double scale = remove_gradient_scale({&*graphs_[0], &*graphs_[1]});
  if (gradient_scale_ == 1) gradient_scale_ = scale;
  return true;
}

bool Windows::is_long(const Round& round) const {
  return longer(round.ops) > 2 * uint64_t{window_ops_};
}

Both<Window> Windows::read(const Both<OpRange>& ops) const {
  return {sources_[0]->read(processes_[0], ops[0].begin, ops[0].end),
          sources_[1]->read(processes_[1], ops[1].begin, ops[1].end)};
}

Both<Window> Windows::take_rounds(Both<std::vector<OpId>>& round_starts) {
  Both<OpRange> ops = rounds_[next_round_].ops;
  const auto fits = [&](const Round& round) {
    return round.ops[0].begin == ops[0].end && round.ops[1].begin == ops[1].end &&
           uint64_t{longer(ops)} + longer(round.ops) <= window_ops_ / kShareForShortRounds;
  };
  do {
    for (size_t side = 0; side < 2; ++side) {
      round_starts[side].push_back(rounds_[next_round_].ops[side].begin);
      ops[side].end = rounds_[next_round_].ops[side].end;
    }
    ++next_round_;
  } while (next_round_ < rounds_.size() && fits(rounds_[next_round_]));
  return read(ops);
}

// A cut must not part an operator from its counterpart, so it follows a result that both runs have.
Both<Window> Windows::take_part_of_round() {
  Both<OpRange>& rest = rounds_[next_round_].ops;
  for (uint64_t size = window_ops_;; size *= 2) {
    Both<OpRange> ops = rest;
    for (OpRange& range : ops) range.end = range.begin + std::min<uint64_t>(range.size(), size);
    Both<Window> rows = read(ops);
    if (ops == rest) {
      ++next_round_;
      return rows;
    }
    const std::optional<Both<uint32_t>> cut = find_cut(words_, rows);
    const bool is_one_sided = std::min(rest[0].size(), rest[1].size()) == 0;
    if (!cut && !is_one_sided && size < kMostGrowth * window_ops_) continue;
    for (size_t side = 0; side < 2; ++side) {
      const uint64_t in_proportion = rest[side].size() * size / longer(rest);
      ops[side].end = ops[side].begin + (cut ? (*cut)[side] : in_proportion);
      truncate(rows[side], ops[side].size());
    }
    for (size_t side = 0; side < 2; ++side) rest[side].begin = ops[side].end;
    return rows;
  }
}

}  // namespace numtrace
