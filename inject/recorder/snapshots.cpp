#include "inject/recorder/snapshots.h"

#include <algorithm>
#include <cstring>

#include "inject/recorder/element_cursor.h"

namespace numtrace {
namespace {

constexpr uint64_t kSnapshotPiece = 1U << 20U;

// Goes piece by piece, so that a large tensor costs little memory.
void save_host_snapshot(SpoolWriter& spool, SnapshotId ticket, const Operand& operand) {
  const TensorView view = operand.layout->view(operand.data);
  const uint64_t total = operand.layout->bytes;
  const int64_t element = dtype_info(view.dtype).size;
  std::vector<std::byte> piece;
  ElementCursor cursor(view);
  const auto* source = static_cast<const std::byte*>(view.data);
  uint64_t saved = 0;
  do {
    piece.resize(std::min(kSnapshotPiece, total - saved));
    for (size_t filled = 0; filled < piece.size(); filled += element) {
      std::memcpy(&piece[filled], source + cursor.next(), element);
    }
    spool.add_snapshot(ticket, piece, saved, total);
    saved += piece.size();
  } while (saved < total);
}

}  // namespace

uint64_t Snapshots::take(OpEvent& event, Role role, std::vector<DeviceRead>& reads) {
  const bool all = !run_.options.snapshot.empty() && selects(event, role);
  if (!all && plan_ == nullptr) return 0;
  uint64_t refused = 0;
  uint32_t position = 0;
  for (Operand& operand : role == Role::input ? event.inputs : event.outputs) {
    const ValueAddress address{event.row.address, run_.rank, position++, role};
    if (!all && plan_->find(address, Action::save) == nullptr) continue;
    const TensorLayout& layout = *operand.layout;
    if (!operand.can_be_read()) continue;
    if (layout.bytes > budget_) {
      ++refused;
      continue;
    }
    budget_ -= layout.bytes;
    operand.value.snapshot = run_.spool->new_snapshot_ticket();
    if (layout.on_host()) {
      save_host_snapshot(*run_.spool, operand.value.snapshot, operand);
    } else {
      reads.push_back(
          {layout.view(operand.data), layout.row.device_index, kNone, operand.value.snapshot});
    }
  }
  return refused;
}

bool Snapshots::selects(const OpEvent& event, Role role) const {
  const Scope& scope = tables_.scope(event.row.scope);
  const std::string_view name = tables_.text(event.row.name);
  std::vector<std::string_view> kernels;
  if (event.row.kind == OpKind::fused) kernels.push_back(name);
  for (const Launch& launch : event.launches) kernels.push_back(tables_.text(launch.name));
  return run_.options.snapshot.matches({.op = name,
                                        .kernels = kernels,
                                        .module = tables_.text(scope.module),
                                        .range = tables_.text(scope.range),
                                        .phase = event.row.phase,
                                        .step = event.row.step,
                                        .rank = run_.rank,
                                        .role = role});
}

}  // namespace numtrace
