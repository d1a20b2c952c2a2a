#include "analyzer/correspond/warm_up.h"

#include <algorithm>

#include "analyzer/operators.h"

namespace numtrace {
namespace {

constexpr size_t kMostWarmUpCalls = 32;

// Outside training, a call whose results the program reads is a batch that the other run lacks.
bool is_discarded(TraceSource& trace, size_t process, OpRange ops) {
  const Process& rows = trace.run().processes[process];
  if (trace.read(process, ops.end, ops.end + 1).ops[0].optimizer_steps > 0) return false;
  if (trace.read(process, rows.op_count - 1, rows.op_count).ops[0].optimizer_steps > 0) return true;
  const Window window = trace.read(process, ops.begin, ops.end);
  return std::ranges::none_of(window.ops, [&](const Operator& op) {
    return op.output_count == 0 && op.input_count == 1 &&
           operator_traits(rows.strings[op.name]).family == Family::host_read &&
           rows.layouts[window.values[op.first_value - window.first_value].layout].dtype !=
               DType::boolean;
  });
}

}  // namespace

Both<WarmUp> find_warm_ups(const Sources& sources, const Both<size_t>& processes) {
  Both<std::vector<OpRange>> calls;
  Both<WarmUp> found;
  Both<uint64_t> first_keys{};
  for (size_t side = 0; side < 2; ++side) {
    const Process& process = sources[side]->run().processes[processes[side]];
    calls[side] = root_calls(process, 0, kMostWarmUpCalls + 1);
    if (calls[side].empty() || has_gap(process, GapKind::unselected)) return {};
    found[side].ops = {calls[side][0].begin, calls[side][0].begin};
    first_keys[side] = data_key(*sources[side], processes[side], calls[side][0]);
  }
  for (size_t side = 0; side < 2 && first_keys[0] != first_keys[1]; ++side) {
    for (uint32_t call = 1; call < calls[side].size() && first_keys[1 - side] != 0; ++call) {
      if (data_key(*sources[side], processes[side], calls[side][call]) != first_keys[1 - side])
        continue;
      const OpRange ops{calls[side][0].begin, calls[side][call].begin};
      // Without more calls to show for it, the run only has its batches in another order.
      const auto count = [&](size_t of) {
        return sources[of]->run().processes[processes[of]].segments.back().root_calls;
      };
      if (count(side) < count(1 - side) + call ||
          !is_discarded(*sources[side], processes[side], ops))
        break;
      found[side] = {ops, call};
      return found;
    }
  }
  return found;
}

}  // namespace numtrace
