#include "inject/recorder/samples.h"

#include <algorithm>
#include <numeric>

#include "inject/recorder/hash.h"

namespace numtrace {
namespace {

constexpr size_t kMaxRememberedCuts = 1U << 16U;

}  // namespace

void Samples::take(OpEvent& event, Role role, std::vector<DeviceRead>& reads) {
  if (count_ < 2) return;
  auto index = static_cast<ValueId>(role == Role::input ? 0 : event.inputs.size());
  for (const Operand& operand : role == Role::input ? event.inputs : event.outputs) {
    const ValueId value = index++;
    const std::span sizes(operand.layout->extents.data(), operand.layout->row.rank);
    if (!operand.can_be_read() || sizes.empty() || operand.layout->bytes == 0) continue;
    if (sizes[0] % count_ == 0) cut(event, operand, value, 0, reads);
    const auto other = std::find(sizes.begin() + 1, sizes.end(), count_);
    if (other != sizes.end()) cut(event, operand, value, other - sizes.begin(), reads);
  }
}

void Samples::cut(OpEvent& event, const Operand& operand, ValueId index, uint32_t dimension,
                  std::vector<DeviceRead>& reads) {
  const auto sizes = operand.layout->extents.begin();
  const int64_t outer = std::accumulate(sizes, sizes + dimension, int64_t{1}, std::multiplies<>());
  if (shares_.size() == kMaxRememberedCuts) shares_.clear();
  const auto [first, is_new] = shares_.try_emplace(hash_words(operand.value.fingerprint, outer));
  if (is_new) first->second = read_shares(event, operand, dimension, reads);
  for (uint32_t sample = 0; sample < count_; ++sample) {
    event.samples.push_back({index, sample, first->second + sample, dimension});
  }
}

FingerprintId Samples::read_shares(OpEvent& event, const Operand& operand, uint32_t dimension,
                                   std::vector<DeviceRead>& reads) {
  TensorView share = operand.layout->view(operand.data);
  std::vector<int64_t>& sizes =
      event.sample_sizes.emplace_back(share.sizes, share.sizes + share.rank);
  sizes[dimension] /= count_;
  share.sizes = sizes.data();
  const int64_t step = sizes[dimension] * share.strides[dimension] * dtype_info(share.dtype).size;
  FingerprintId ticket = kNone;
  for (uint32_t sample = 0; sample < count_; ++sample) {
    share.data = static_cast<const std::byte*>(operand.data) + sample * step;
    ticket = spool_.new_fingerprint_ticket();
    if (operand.layout->on_host()) {
      spool_.add_fingerprint(ticket, fingerprint(share, event.host_threads));
    } else {
      reads.push_back({share, operand.layout->row.device_index, ticket});
    }
  }
  return ticket + 1 - count_;
}

}  // namespace numtrace
