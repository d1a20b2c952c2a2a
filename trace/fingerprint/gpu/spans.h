#pragma once

// One block's share of a band, a batch of 32 tiles at a time. That is one span, unless the tensor
// is transposed.

#include "trace/fingerprint/gpu/strips.h"

namespace numtrace::fp {
namespace {

// Outside the loops over strips, a thread stands for a place (a bucket, a tile or a span) in one of
// four sets.
NUMTRACE_DEVICE uint32_t own_place() { return own_index() % kColumns; }
NUMTRACE_DEVICE uint32_t own_set() { return own_index() / kColumns; }
static_assert(kBatchTiles == kColumns && kMaxBandSpans == kColumns && kSpanTerms <= kStrips);

NUMTRACE_DEVICE double sum_of(const double* numbers, uint32_t count) {
  double sum = 0;
  for (uint32_t i = 0; i < count; ++i) sum += numbers[i];
  return sum;
}

// Each thread adds up one bucket of a quarter of the batch.
NUMTRACE_DEVICE void add_tiles_to_buckets() {
  constexpr uint32_t kTiles = kBatchTiles / kStrips;
  const uint32_t thread = own_index();
  double sum = block.buckets[thread];
#pragma unroll
  for (uint32_t t = 0; t < kTiles; ++t) {
    sum += block.tiles[thread / kColumns * kTiles + t][thread % kColumns];
  }
  block.buckets[thread] = sum;
}

NUMTRACE_DEVICE void clear_strip(const Strip& strip) {
#pragma unroll
  for (uint32_t c = 0; c < kStripColumns; ++c) strip.bucket(strip.number * kStripColumns + c) = 0;
  strip.squares() = 0;
}

// For the common case, a contiguous and aligned tensor of 16-bit floats.
template <DType kType>
NUMTRACE_DEVICE void sum_aligned_half_span() {
  const Share& share = block.share;
#pragma unroll 1
  for (uint32_t batch = 0; batch < share.end_batch; ++batch) {
    const uint32_t place = own_index() / kStrips;
    const uint32_t number = own_index() % kStrips;
    const uint32_t slot = batch * kBatchTiles + place;
    prefetch_strip(slot + kBatchTiles, number, 2);
    const Strip strip{number, place};
    strip.set_tile(share.first_tile + slot);
    const AlignedCursor<2> cursor{share.data + uint64_t{slot} * (2 * kTileScalars) +
                                  number * (2 * kStripColumns)};
    if (slot >= share.whole_tiles || !add_narrow_strip<kType>(strip, cursor)) {
      add_strip_plainly(strip);
    }
    __syncthreads();
    add_tiles_to_buckets();
    __syncthreads();
  }
}

constexpr uint64_t kNoTile = UINT64_MAX;

// The tile in one of the band's slots; see Job::interleaved. A tile belongs to the run in which it
// begins.
NUMTRACE_DEVICE uint64_t interleaved_tile(uint32_t slot) {
  const Share& share = block.share;
  const uint64_t run = block.dimensions[0].size;
  const uint64_t run_begin = (share.first_run + slot % share.runs) * run;
  const uint64_t tile = divide_up(run_begin, kTileScalars) + slot / share.runs;
  const uint64_t first = tile * kTileScalars;
  return first >= share.begin && first < lesser(run_begin + run, share.end) ? tile : kNoTile;
}

NUMTRACE_DEVICE uint64_t consecutive_tile(uint32_t slot) {
  const uint64_t tile = block.share.first_tile + slot;
  return tile * kTileScalars < block.share.end ? tile : kNoTile;
}

// Thread 0 works this out for the block.
NUMTRACE_DEVICE void find_share(uint32_t span) {
  const Tree& tree = block.plan.tree;
  Share& share = block.share;
  share.span = span;
  share.band = tree.band_of(span);
  share.first_span = tree.first_span(share.band);
  share.spans = tree.first_span(share.band + 1) - share.first_span;
  const bool interleaved = block.job.interleaved;
  share.begin = (interleaved ? share.first_span : span) * tree.span_scalars;
  share.end =
      lesser(block.job.count, share.begin + (interleaved ? share.spans : 1) * tree.span_scalars);
  share.data = reinterpret_cast<const char*>(block.job.data + share.begin * block.job.scalar_size);
  share.first_tile = share.begin / kTileScalars;
  share.whole_tiles = static_cast<uint32_t>((share.end - share.begin) / kTileScalars);
  share.batch = 0;
  share.end_batch = static_cast<uint32_t>(divide_up(share.end - share.begin, kBatchScalars));
  if (!interleaved) return;
  const uint64_t run = block.dimensions[0].size;
  share.first_run = share.begin / run;
  share.runs = static_cast<uint32_t>((share.end - 1) / run + 1 - share.first_run);
  const auto batches =
      static_cast<uint32_t>(divide_up(share.runs * divide_up(run, kTileScalars), kBatchTiles));
  share.batch = batches * (span - share.first_span) / share.spans;
  share.end_batch = batches * (span - share.first_span + 1) / share.spans;
}

// Adds the batch's tiles to the terms of their spans.
NUMTRACE_DEVICE void add_tiles_to_spans() {
  const uint32_t set = own_set();
  if (set < kSpanTerms) {
    double* numbers = block.tiles[own_place()] + set * kProjectionBuckets;
    numbers[0] = sum_of(numbers, set < kBandProjections ? kProjectionBuckets : kStrips);
  } else {
    const uint64_t tile = block.tile_numbers[own_place()];
    const auto in_band = static_cast<uint32_t>(tile - block.share.first_tile);
    const auto span_tiles = static_cast<uint32_t>(block.plan.tree.span_scalars / kTileScalars);
    block.tile_spans[own_place()] = tile == kNoTile ? kMaxBandSpans : in_band / span_tiles;
  }
  __syncthreads();
  if (set >= kSpanTerms) return;
  double term = block.span_terms[set][own_place()];
#pragma unroll 4
  for (uint32_t t = 0; t < kBatchTiles; ++t) {
    if (block.tile_spans[t] == own_place()) term += block.tiles[t][set * kProjectionBuckets];
  }
  block.span_terms[set][own_place()] = term;
}

// For any tensor.
NUMTRACE_DEVICE void sum_any_share() {
  const Job& job = block.job;
  const Share& share = block.share;
#pragma unroll 1
  while (share.batch < share.end_batch) {
    const uint32_t place = job.interleaved ? own_place() : own_index() / kStrips;
    const uint32_t slot = share.batch * kBatchTiles + place;
    if (job.rank == 0) prefetch_strip(slot + kBatchTiles, own_index() % kStrips, job.scalar_size);
    const Strip strip{job.interleaved ? own_set() : own_index() % kStrips, place};
    strip.set_tile(job.interleaved ? interleaved_tile(slot) : consecutive_tile(slot));
    if (strip.tile() == kNoTile) {
      clear_strip(strip);
    } else {
      add_any_strip(strip);
    }
    __syncthreads();
    add_tiles_to_buckets();
    if (own_index() == 0) ++block.share.batch;
    __syncthreads();
    if (!job.interleaved) continue;
    add_tiles_to_spans();
    __syncthreads();
  }
}

// Leaves the share's sums in `block.partial`, and what it adds to each span of its band in
// `block.span_terms`.
NUMTRACE_DEVICE void sum_share() {
  const Job& job = block.job;
  const Share& share = block.share;
  if (job.rank == 0) prefetch_strip(own_index() / kStrips, own_index() % kStrips, job.scalar_size);
  own_totals() = {empty_tally(), 0, 0, 0};
  if (own_set() < kSpanTerms) block.span_terms[own_set()][own_place()] = 0;
  const bool aligned = job.rank == 0 && job.data % kOctetAlignment<2> == 0;
  block.buckets[own_index()] = 0;
  if (aligned && job.scalar == DType::bfloat16) {
    sum_aligned_half_span<DType::bfloat16>();
  } else if (aligned && job.scalar == DType::float16) {
    sum_aligned_half_span<DType::float16>();
  } else {
    sum_any_share();
  }
  block.tiles[own_place()][own_set()] = block.buckets[own_index()];
  merge_totals(kBlockThreads);

  const uint32_t thread = own_index();
  Partial& partial = block.partial;
  if (thread < kColumns) {
    partial.sums[thread] = job.count <= kSketchBuckets ? 0 : sum_of(block.tiles[thread], kStrips);
    if (job.count <= kSketchBuckets && thread < job.count) {
      partial.sums[thread] =
          decode(job.scalar, load_bits(run_at<uint32_t>(thread).first, 0, job.scalar_size));
    }
  } else if (thread == kColumns) {
    const ThreadTotals& totals = block.totals[0];
    partial.tally = totals.tally;
    partial.sums[folded_index(kSumLane)] = totals.sum;
    partial.sums[folded_index(kSquareLane)] = totals.squares;
    partial.sums[folded_index(kMaskLane)] = totals.mask_sum;
  }
  __syncthreads();
  if (!job.interleaved && own_set() < kSpanTerms && own_place() == share.span - share.first_span) {
    block.span_terms[own_set()][own_place()] =
        own_set() < kBandProjections
            ? sum_of(partial.sums + own_set() * kProjectionBuckets, kProjectionBuckets)
            : partial.sums[folded_index(kSquareLane)];
  }
}

}  // namespace
}  // namespace numtrace::fp
