#include "prover/rerun.h"

#include <algorithm>
#include <stdexcept>

#include "trace/view_flags.h"

namespace numtrace {
namespace {

std::string why_not_saved(const Run& run) {
  for (const Process& process : run.processes) {
    for (const Gap& gap : process.gaps) {
      if (gap.kind == GapKind::no_snapshot || hides_values(gap.kind))
        return process.strings[gap.reason];
    }
  }
  return "it runs other operators or sizes, or the tensor is inside a CUDA graph";
}

}  // namespace

void TensorsToSave::add(const TensorRef& tensor) {
  if (saved_as_.emplace(tensor.address, tensor.address).second) bytes_ += tensor.bytes;
}

void TensorsToSave::add_unless_duplicate(const TensorRef& tensor) {
  if (saved_as_.contains(tensor.address)) return;
  const auto [first, is_new] =
      by_content_.try_emplace({tensor.address.rank, tensor.hash, tensor.dtype}, tensor.address);
  saved_as_.emplace(tensor.address, first->second);
  if (is_new) bytes_ += tensor.bytes;
}

Rerun::Rerun(const std::filesystem::path& path, TensorsToSave to_save)
    : file_(path), to_save_(std::move(to_save)), trace_(open_trace(path)) {
  constexpr OpId kOpsAtOnce = 50'000;
  const std::vector<Process>& processes = trace_->run().processes;
  for (size_t process = 0; process < processes.size(); ++process) {
    const OpId count = processes[process].op_count;
    for (OpId begin = 0; begin < count; begin += kOpsAtOnce) {
      index_window(process, trace_->read(process, begin, std::min(begin + kOpsAtOnce, count)));
    }
  }
}

ScratchFile::~ScratchFile() {
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
}

void Rerun::index_window(size_t process, const Window& window) {
  const Process& tables = trace_->run().processes[process];
  for (const Operator& op : window.ops) {
    if ((op.flags & kOpSubstituted) != 0) substituted_.emplace(tables.rank, op.address);
  }
  for (Index index = 0; index < window.values.size(); ++index) {
    const Value& value = window.values[index];
    if (value.snapshot == kNone) continue;
    const Saved saved{process, value.snapshot, tables.layouts[value.layout]};
    if (!saved_.emplace(address_of(window, tables.rank, index), saved).second) {
      throw std::runtime_error(
          "several processes of one rank run the same operators, and cannot be told apart");
    }
  }
}

std::optional<Elements> Rerun::find(const ValueAddress& tensor) const {
  const auto source = to_save_.saved_as().find(tensor);
  if (source == to_save_.saved_as().end()) return std::nullopt;
  const auto found = saved_.find(source->second);
  if (found == saved_.end()) return std::nullopt;
  const Saved& saved = found->second;
  Elements elements{trace_->snapshot(saved.process, saved.snapshot), saved.layout.dtype};
  apply_view_flags(saved.layout, elements.bytes);
  return elements;
}

Elements Rerun::elements(const TensorRef& tensor) const {
  std::optional<Elements> found = find(tensor.address);
  if (!found || found->dtype != tensor.dtype || found->bytes.size() != tensor.bytes) {
    throw std::runtime_error("a rerun did not save a tensor that the trace has: " +
                             why_not_saved(trace_->run()));
  }
  return std::move(*found);
}

bool Rerun::was_replaced(const ValueAddress& tensor) const {
  return substituted_.contains({tensor.rank, tensor.op});
}

size_t Rerun::count_refused(std::span<const Transfer> transfers) const {
  return std::ranges::count_if(
      transfers, [&](const Transfer& transfer) { return !was_replaced(transfer.to.address); });
}

}  // namespace numtrace
