#include "analyzer/graph/samples.h"

#include <algorithm>
#include <cmath>

#include "analyzer/correspond/outline.h"
#include "analyzer/distance.h"
#include "analyzer/sequence.h"

namespace numtrace {
namespace {

uint64_t add_positions(uint64_t so_far, uint64_t part, size_t sample) {
  return part == 0 ? so_far : so_far + combine_keys(part, sample);
}

// Each sample goes into the buckets with a rotation and signs of its own, so that errors which
// samples share do not add up or cancel.
void add_sketch(Fingerprint& whole, const Fingerprint& part, size_t sample) {
  const uint64_t random = combine_keys(sample, sample);
  for (size_t i = 0; i < kSketchBuckets; ++i) {
    if (whole.is_whole()) {
      if (i < part.count) whole.sketch[sample * part.count + i] = part.sketch[i];
    } else if (!part.is_whole() || is_ordinary(part, part.sketch[i])) {
      const double sign = ((random >> i) & 1U) != 0 ? -1 : 1;
      whole.sketch[(i + (random >> 32U)) % kSketchBuckets] += sign * part.sketch[i];
    }
  }
}

Fingerprint join(const std::vector<Fingerprint>& parts) {
  if (parts.size() == 1) return parts[0];
  Fingerprint whole{
      .count = parts[0].count * parts.size(), .min = parts[0].min, .max = parts[0].max};
  for (size_t sample = 0; sample < parts.size(); ++sample) {
    const Fingerprint& part = parts[sample];
    whole.hash = combine_keys(whole.hash, part.hash);
    whole.nan_count += part.nan_count;
    whole.pos_inf_count += part.pos_inf_count;
    whole.neg_inf_count += part.neg_inf_count;
    whole.mask_count += part.mask_count;
    whole.nonfinite_hash = add_positions(whole.nonfinite_hash, part.nonfinite_hash, sample);
    whole.mask_hash = add_positions(whole.mask_hash, part.mask_hash, sample);
    whole.mask_sum += part.mask_sum;
    whole.min = std::min(whole.min, part.min);
    whole.max = std::max(whole.max, part.max);
    if (whole.min_magnitude == 0 ||
        (part.min_magnitude > 0 && part.min_magnitude < whole.min_magnitude)) {
      whole.min_magnitude = part.min_magnitude;
    }
    whole.sum += part.sum;
    whole.sum_squares += part.sum_squares;
    add_sketch(whole, part, sample);
  }
  return whole;
}

// One run's window, on its way to holding only the common samples.
class Batch {
 public:
  Batch(const Vocabulary& words, Window& window)
      : samples(stated_samples(words.process())),
        words_(words),
        window_(window),
        narrowed_(window.values.size()),
        whole_batch_(window.values.size()) {}

  const uint32_t samples;

  [[nodiscard]] std::vector<uint64_t> op_keys() const {
    std::vector<uint64_t> keys;
    for (const Operator& op : window_.ops) {
      uint64_t key = combine_keys(words_.key(op.name), words_.module_key(op.scope));
      key = combine_keys(combine_keys(key, words_.line_key(op.scope)), op.step);
      keys.push_back(combine_keys(combine_keys(key, op.input_count), op.output_count));
    }
    return keys;
  }

  [[nodiscard]] Index first_value(size_t op) const {
    return window_.ops[op].first_value - window_.first_value;
  }
  [[nodiscard]] size_t value_count(size_t op) const {
    return size_t{window_.ops[op].input_count} + window_.ops[op].output_count;
  }
  [[nodiscard]] std::span<const int64_t> sizes(Index value) const {
    return words_.process().sizes(words_.process().layouts[window_.values[value].layout]);
  }

  // The first `common` samples along a dimension, or nothing if they were not recorded.
  [[nodiscard]] std::vector<Fingerprint> parts(Index value, size_t dimension, size_t common) const {
    if (window_.values[value].status != Status::read) return {};
    if (samples == 1) return {window_.fingerprints[window_.values[value].fingerprint]};
    std::vector<Fingerprint> found;
    for (const Sample& row : std::ranges::equal_range(window_.samples, window_.first_value + value,
                                                      {}, &Sample::value)) {
      if (row.dimension == dimension && row.sample == found.size() && row.sample < common &&
          row.fingerprint != kNone) {
        found.push_back(window_.fingerprints[row.fingerprint]);
      }
    }
    const auto differs = [&](const Fingerprint& part) { return part.count != found[0].count; };
    if (found.size() != common || std::ranges::any_of(found, differs)) found.clear();
    return found;
  }

  void narrow(Index value, const std::vector<Fingerprint>& parts) {
    window_.values[value].fingerprint = static_cast<FingerprintId>(window_.fingerprints.size());
    window_.fingerprints.push_back(join(parts));
    narrowed_[value] = true;
  }

  void mark_same_size(Index value) { whole_batch_[value] = true; }
  void set_aside(Index value) { window_.values[value].status = Status::skipped; }

  // A loss or a weight's gradient sums over the batch, and so does all that is made from it.
  void set_aside_mixtures(std::vector<bool>& mixed) {
    mixed.resize(words_.process().value_count);
    for (size_t op = 0; op < window_.ops.size(); ++op) {
      bool reads_samples = false;
      bool reads_mixture = false;
      for (Index value = first_value(op); value < first_value(op) + value_count(op); ++value) {
        const Value& row = window_.values[value];
        bool is_mixed = std::ranges::any_of(
            std::span(window_.writers).subspan(row.first_writer, row.writer_count),
            [&](ValueId writer) -> bool { return mixed[writer]; });
        if (row.role == Role::output) {
          is_mixed = reads_mixture || (reads_samples && whole_batch_[value]);
        } else {
          reads_samples |= narrowed_[value];
          reads_mixture |= is_mixed;
        }
        mixed[window_.first_value + value] = is_mixed;
        if (is_mixed) set_aside(value);
      }
    }
  }

 private:
  const Vocabulary& words_;
  Window& window_;
  std::vector<bool> narrowed_;
  std::vector<bool> whole_batch_;
};

void narrow_pair(Batch& a, Index x, Batch& b, Index y) {
  const auto left = a.sizes(x);
  const auto right = b.sizes(y);
  const auto [first, second] = std::ranges::mismatch(left, right);
  if (first == left.end() && second == right.end()) {
    a.mark_same_size(x);
    b.mark_same_size(y);
  }
  if (first == left.end() || second == right.end()) return;
  // Only the batch may differ: samples padded to another length are not the same samples.
  const bool in_proportion =
      static_cast<double>(*first) * b.samples == static_cast<double>(*second) * a.samples;
  if (!in_proportion || !std::equal(first + 1, left.end(), second + 1, right.end())) return;
  const auto dimension = static_cast<size_t>(first - left.begin());
  const size_t common = std::min(a.samples, b.samples);
  const Both<std::vector<Fingerprint>> parts{a.parts(x, dimension, common),
                                             b.parts(y, dimension, common)};
  if (parts[0].empty() || parts[1].empty()) {
    a.set_aside(x);
    b.set_aside(y);
    return;
  }
  a.narrow(x, parts[0]);
  b.narrow(y, parts[1]);
}

}  // namespace

void CommonSamples::narrow(const Both<Vocabulary>& words, Both<Window>& windows) {
  Batch a(words[0], windows[0]);
  Batch b(words[1], windows[1]);
  for (const auto& [x, y] : align_sequences(a.op_keys(), b.op_keys())) {
    // Checkpoints are loaded on several threads, in an order that changes from run to run.
    if (windows[0].ops[x].phase == Phase::setup && windows[0].ops[x].thread != 0) continue;
    for (Index i = 0; i < std::min(a.value_count(x), b.value_count(y)); ++i) {
      narrow_pair(a, a.first_value(x) + i, b, b.first_value(y) + i);
    }
  }
  a.set_aside_mixtures(mixed_[0]);
  b.set_aside_mixtures(mixed_[1]);
}

}  // namespace numtrace
