#pragma once

// What keeps two runs from being called a match, and what is merely worth knowing about them.

#include <array>
#include <cstdint>
#include <string>
#include <variant>

#include "analyzer/correspondence.h"
#include "analyzer/place.h"

namespace numtrace {

// Why no limit can be put on a tensor's error.
enum class NoLimit : uint8_t {
  other_size,     // It is made from data that has another size in the other run.
  other_pieces,   // The runs compute it in pieces that make it neither by sum nor by mean.
  unmeasurable,   // It is made from tensors whose NaN, inf or masks differ.
  other_choices,  // It is made from integers that differ.
  reinterpreted,  // Bits that differ are read as another type.
  lost,
  overflow,
  long_route,  // Too many operators lie between it and the last compared tensor.
  unrecorded,  // It comes from steps that were not recorded.
  read_back,   // It is made from a number that the program read, and that was mostly rounding.
};

struct Resize {
  std::string op;
  std::array<std::string, 2> results;  // "float32[4, 16]"
  OpId position = 0;                   // In run A.
};

// The runs are sides 0 and 1. This is the one run whose ranks are compared with each other.
inline constexpr size_t kOnlyRun = 2;

namespace doubt {

// About the recordings.
struct EmptyRun {
  size_t side;
  std::string why;
};
struct EndedEarly {
  size_t side;
  uint32_t rank;  // kNone for the whole run.
  std::string how;
};
struct Gap {
  size_t side;
  std::string reason;
};
struct LostValues {
  size_t side;
  uint64_t count;
};
struct LoneProcess {
  size_t side;
  uint32_t rank;
};
struct LowCoverage {
  size_t side;
  uint64_t compared;
  uint64_t total;
  bool after_setup;
};
struct NoReplicas {
  bool has_ranks;
};
struct NotReplaced {
  uint64_t tensors;
};
struct NotRepeated {
  std::string variation;
};

// About the comparison.
struct ExtraStep {
  size_t side;
  uint32_t step;
  bool is_in_part = false;  // The other run has the step, but not all of its data.
};
struct OtherSizes {
  Resize first;
  bool by_samples;
};
struct SequencesPart {
  TokenPlace place;
};
struct NoRows {};
struct LoneResult {
  size_t side;
  Place place;
  uint64_t count;
};
struct UnreadResult {
  Place place;
  std::string reason;
};
struct UnknownSender {
  Place place;
};
struct Unjudged {
  Place place;
  double error;
  NoLimit reason;
};
struct Magnified {
  Place place;
  double error;
};
struct Blind {
  uint32_t step;
  double typical_error;
};

}  // namespace doubt

using Doubt =
    std::variant<doubt::EmptyRun, doubt::EndedEarly, doubt::Gap, doubt::LostValues,
                 doubt::LoneProcess, doubt::LowCoverage, doubt::NoReplicas, doubt::NotReplaced,
                 doubt::NotRepeated, doubt::ExtraStep, doubt::OtherSizes, doubt::SequencesPart,
                 doubt::NoRows, doubt::LoneResult, doubt::UnreadResult, doubt::UnknownSender,
                 doubt::Unjudged, doubt::Magnified, doubt::Blind>;

// Whether a doubt would be there even if the runs had not parted.
inline bool is_about_recording(const Doubt& doubt) {
  return doubt.index() < Doubt(doubt::ExtraStep{}).index();
}

namespace remark {

struct OnlyOneCompiled {
  size_t side;
};
struct OnlyOneReplayed {
  size_t side;
};
struct UnusedData {
  Place place;
  bool is_drawn;
};
struct LastUpdate {
  uint32_t step;
};
struct SetAside {
  Place place;
};
struct HarmlessFlip {
  Place place;
};
struct NoisyKernels {
  uint64_t count;
};
struct ByName {
  enum class Quantity : uint8_t { loss, gradient, weight };
  Quantity quantity;
  std::string parameter;  // The one that differs most,
  uint32_t step;          // in the first step in which any does; or else the last one compared.
  double error;           // 0 if none differs.
};
struct UnusedRule {
  std::string rule;
};
struct Lockstep {
  uint64_t tensors;
};

}  // namespace remark

using Remark =
    std::variant<doubt::Gap, doubt::OtherSizes, remark::OnlyOneCompiled, remark::OnlyOneReplayed,
                 remark::UnusedData, remark::LastUpdate, remark::SetAside, remark::HarmlessFlip,
                 remark::NoisyKernels, remark::ByName, remark::UnusedRule, remark::Lockstep>;

}  // namespace numtrace
