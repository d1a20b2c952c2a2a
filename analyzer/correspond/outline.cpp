#include "analyzer/correspond/outline.h"

#include <algorithm>
#include <utility>

#include "analyzer/keys.h"
#include "analyzer/operators.h"
#include "util/text.h"

namespace numtrace {

std::vector<StepOutline> outline_steps(const Process& process) {
  std::vector<StepOutline> steps;
  uint32_t calls_before = 0;
  for (const Segment& segment : process.segments) {
    if (steps.empty() || steps.back().step != segment.step) {
      if (!steps.empty()) steps.back().ops.end = segment.first_op;
      steps.push_back({segment.step, {segment.first_op, process.op_count}});
    }
    if (segment.root_calls > calls_before && steps.back().first_call == kNone) {
      steps.back().first_call = segment.first_op;
    }
    calls_before = segment.root_calls;
  }
  return steps;
}

std::vector<OpRange> root_calls(const Process& process, OpId from, size_t most) {
  std::vector<OpRange> calls;
  uint32_t calls_before = 0;
  for (const Segment& segment : process.segments) {
    if (std::exchange(calls_before, segment.root_calls) == segment.root_calls ||
        segment.first_op < from)
      continue;
    if (!calls.empty()) calls.back().end = segment.first_op;
    if (calls.size() == most) break;
    calls.push_back({segment.first_op, process.op_count});
  }
  return calls;
}

uint64_t data_key(TraceSource& trace, size_t process, OpRange ops) {
  // A model makes its positions and masks before it touches the batch.
  constexpr uint32_t kMostOps = 32;
  const Window window = trace.read(process, ops.begin, ops.begin + std::min(ops.size(), kMostOps));
  const std::vector<Layout>& layouts = trace.run().processes[process].layouts;
  for (const Operator& op : window.ops) {
    uint64_t key = 0;
    bool reads_numbers = false;
    for (const Value& input :
         std::span(window.values).subspan(op.first_value - window.first_value, op.input_count)) {
      if (input.status != Status::read) continue;
      const Fingerprint& fingerprint = window.fingerprints[input.fingerprint];
      const DType dtype = layouts[input.layout].dtype;
      key = combine_keys(key, similarity_key(fingerprint, dtype));
      reads_numbers |= is_floating(dtype) && fingerprint.min != fingerprint.max;
    }
    if (reads_numbers) return key;
  }
  return 0;
}

bool has_gap(const Process& process, GapKind kind) {
  return std::ranges::any_of(process.gaps, [&](const Gap& gap) { return gap.kind == kind; });
}

bool calls_a_model(const Process& process) {
  return !process.segments.empty() && process.segments.back().root_calls > 0;
}

bool computes(const Process& process) {
  return calls_a_model(process) ||
         std::ranges::any_of(process.strings, [](const std::string& text) {
           return text.starts_with("aten::") && operator_traits(text).has(kMultipliesMatrices);
         });
}

uint32_t stated_samples(const Process& process) {
  const auto found = process.manifest.find("option.samples");
  return found == process.manifest.end()
             ? 0
             : static_cast<uint32_t>(parse_unsigned(found->second).value_or(0));
}

}  // namespace numtrace
