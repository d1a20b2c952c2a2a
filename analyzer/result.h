#pragma once

// What a comparison found, complete in itself: reports need nothing else. Errors are relative L2
// distances, infinite where no number describes the difference.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/proof.h"
#include "trace/records.h"

namespace numtrace {

enum class Verdict : uint8_t { identical, rounding, amplified, diverged, inconclusive };
enum class FindingKind : uint8_t {
  introduced,
  nonfinite,
  argument,
  input,
  random,
  amplified,
  replica
};

std::string_view name_of(Verdict verdict);
std::string_view name_of(FindingKind kind);
int exit_status(Verdict verdict);

struct Difference {
  std::string what;
  std::string a;
  std::string b;
};

struct Resize {
  std::string op;
  std::array<std::string, 2> results;  // "float32[4, 16]"
  // If the sizes differ in one dimension only: those sizes, which may be batch sizes.
  std::array<int64_t, 2> samples{};
};

// A tensor's absolute differences, as a matrix whose columns are its last dimension. That is
// shrunk to a grid, in which each cell has the largest of the elements that it covers.
struct DifferenceMap {
  uint64_t rows = 0;
  uint64_t columns = 0;
  uint64_t width = 0;        // Of the grid.
  std::vector<float> cells;  // Row by row; empty if no element differs.
};

// From two snapshots of one tensor.
struct ExactFigures {
  struct Element {
    std::vector<int64_t> index;
    double a = 0;
    double b = 0;
  };
  uint64_t elements = 0;
  uint64_t differing = 0;
  double max_absolute = 0;
  double max_relative = 0;
  double max_ulps = 0;  // Of the coarser type.
  std::vector<Element> worst;
  DifferenceMap map;
};

// Where in the runs something is.
struct Place {
  std::string op;
  std::string module;
  std::string source;
  std::string range;  // NVTX
  Phase phase = Phase::setup;
  uint32_t step = 0;
  uint32_t rank = 0;
  OpId position = 0;  // In run A, where it has a part there.
};

// One run's share of a blamed region.
struct RegionSide {
  struct Member {
    OpId id = 0;
    uint64_t address = 0;
    OpKind kind = OpKind::eager;
    std::string name;
    std::string module;
    std::string generated_source;
  };
  size_t process = 0;
  std::vector<Member> members;  // In the order they ran.
  ValueId output = kNone;       // The value in which the error showed.
};

struct StepError {
  uint32_t step = 0;
  double error = 0;
};

// Why a finding does not count.
struct Acceptance {
  std::string rule;  // "accepted.toml:12"
  std::string reason;

  bool operator==(const Acceptance&) const = default;
};

struct Finding {
  FindingKind kind = FindingKind::introduced;
  Place place;  // Of the first occurrence.
  std::vector<std::string> ops;
  std::vector<std::string> modules;
  std::vector<std::string> kernels;
  std::array<RegionSide, 2> sides;
  double input_error = 0;
  double output_error = 0;
  double allowed_error = 0;             // The most that rounding and the inputs could explain.
  uint64_t changed = 0;                 // Of an integer result: roughly how many elements differ.
  std::vector<Difference> differences;  // In arguments, layout, settings or launches.
  std::optional<uint32_t> replay;       // Of a CUDA graph, counted from 0.
  std::string note;
  std::optional<ExactFigures> exact;
  std::optional<Acceptance> accepted;
  std::optional<Proof> proof;
  uint64_t occurrences = 1;
  std::vector<uint32_t> ranks;
  std::vector<std::string> other_modules;  // Where it recurs.
  std::vector<StepError> by_step;          // Its largest error in each step in which it shows.
};

// One compared output.
struct PairRow {
  Place place;
  std::string op_b;
  std::string tensor;  // "float32[4, 16]"
  std::vector<std::string> kernels_a, kernels_b;
  double input_error = 0;
  double error = 0;
  double allowed_error = 0;
  bool identical = false;
  bool blamed = false;
  bool inherited = false;  // Downstream of a finding.
  std::optional<ExactFigures> exact;
};

struct UncomparedOp {
  std::string op;
  std::string module;
  std::string reason;
  uint64_t count = 0;
};

// compared + one_sided + skipped + lost = ops.
struct Coverage {
  uint64_t ops = 0;
  uint64_t compared = 0;
  uint64_t one_sided = 0;
  uint64_t skipped = 0;
  uint64_t lost = 0;
  // Leaving out setup and unselected steps: these decide whether enough was compared.
  uint64_t work_ops = 0;
  uint64_t work_compared = 0;
  uint64_t kernel_outputs = 0;  // Of generated kernels.
  uint64_t kernel_outputs_compared = 0;
  uint64_t kernel_scratch = 0;           // Further buffers, which only their own kernel reads.
  std::vector<UncomparedOp> uncompared;  // The most frequent first.
};

struct StepSummary {
  uint32_t step = 0;
  uint64_t compared = 0;
  uint64_t differing = 0;
  uint64_t blind = 0;
  double typical_error = 0;  // Geometric mean over the outputs that differ.
};

// How small a fault would have been reported.
struct Sensitivity {
  double median = 0;        // In half of the compared outputs.
  double ninth_decile = 0;  // In nine of ten.
  uint64_t outputs = 0;
  uint64_t blind_outputs = 0;  // Where not even a gross one would have been.
  std::optional<uint32_t> blind_from_step;
};

struct RunSummary {
  std::string path;
  std::vector<std::string> command;
  uint32_t samples = 0;  // Its batch size, if that was stated.
};

struct Result {
  Verdict verdict = Verdict::inconclusive;
  std::array<RunSummary, 2> runs;
  bool from_reruns = false;          // `prove` has been at work.
  std::vector<Finding> findings;     // Root causes, the most likely first.
  std::vector<Finding> accepted;     // With no bearing on the verdict.
  std::vector<std::string> doubts;   // Each keeps the runs from being called a match.
  std::vector<std::string> remarks;  // Worth knowing, with no bearing on the verdict.
  bool incomplete = false;  // Some doubt is not just a consequence of the runs having parted.
  std::optional<PairRow> first_harmless;
  std::vector<PairRow> snapshots;  // Pairs with exact figures.
  std::vector<Difference> manifest_differences;
  std::optional<Resize> resize;      // The first operator whose data has another size.
  bool by_samples = false;           // Only the samples that both runs have were compared.
  std::optional<uint64_t> replicas;  // Across the ranks of one run: how many were compared.
  std::array<Coverage, 2> coverage;
  Sensitivity sensitivity;
  std::vector<StepSummary> steps;
};

}  // namespace numtrace
