#include "inject/cuda/standalone_launch.h"

#include <algorithm>
#include <string>

#include "inject/cuda/signature.h"
#include "inject/recorder/device_storages.h"
#include "inject/recorder/framework.h"

namespace numtrace::cuda {
namespace {

class NoReader final : public DeviceReader {
  void read(const OpEvent& /*event*/, std::span<const DeviceRead> /*reads*/) override {}
};

std::vector<Pointee> candidates(Session& session, const ApiCall& call, std::string_view name) {
  if (call.function == nullptr) {
    return {{nullptr, call.address, 0, {}, false, true},
            {nullptr, call.source, 1, {}, true, false}};
  }
  const std::vector<ParameterType> types = parameter_types(name);
  std::vector<Pointee> found;
  for (const ArgumentWord& word : session.kernels.argument_words(call)) {
    const ParameterType type =
        word.whole && word.parameter < types.size() ? types[word.parameter] : ParameterType{};
    if (type.number) continue;
    found.push_back({nullptr, word.value, word.parameter, type.element, type.read_only, false});
  }
  return found;
}

}  // namespace

std::vector<Pointee> find_pointees(Session& session, const ApiCall& call, std::string_view name) {
  std::vector<Pointee> pointees;
  for (Pointee& pointee : candidates(session, call, name)) {
    if (pointee.address == 0) continue;
    pointee.storage = traced_framework != nullptr
                          ? DeviceStorages::get().holding(as_pointer(pointee.address))
                          : session.allocations.find(pointee.address, call.context);
    if (!pointee.storage) continue;
    const auto same = std::ranges::find(pointees, pointee.address, &Pointee::address);
    if (same == pointees.end()) {
      pointees.push_back(std::move(pointee));
    } else {
      same->read_only &= pointee.read_only;
      same->write_only &= pointee.write_only;
    }
  }
  return pointees;
}

Operand flat_operand(Recorder& recorder, const Pointee& pointee, const void* data, DType dtype,
                     uint64_t count, int device) {
  const Layout layout{.dtype = dtype,
                      .device_type = DeviceType::cuda,
                      .device_index = static_cast<uint8_t>(device)};
  const auto size = static_cast<int64_t>(count);
  const int64_t stride = 1;
  Operand operand;
  operand.data = data;
  operand.layout = recorder.intern(layout, {&size, 1}, {&stride, 1});
  operand.storage = pointee.storage;
  operand.value.name = recorder.intern("arg" + std::to_string(pointee.parameter));
  return operand;
}

void add_unread_operands(Recorder& recorder, std::span<const Pointee> pointees, OpEvent& event) {
  const StringId reason = recorder.intern("memory that a launch outside any operator points into");
  for (const Pointee& pointee : pointees) {
    const Storage& storage = *pointee.storage;
    Operand operand =
        flat_operand(recorder, pointee, storage.base, DType::bytes, storage.bytes, event.device);
    operand.value.reason = reason;
    const auto add_once = [&](std::vector<Operand>& operands) {
      if (std::ranges::count(operands, operand.storage, &Operand::storage) == 0) {
        operands.push_back(operand);
      }
    };
    if (!pointee.write_only) add_once(event.inputs);
    operand.use = Use::maybe_written;
    if (!pointee.read_only) add_once(event.outputs);
  }
}

void record_unread(Recorder& recorder, OpEvent& event) {
  NoReader reader;
  event.reader = &reader;
  recorder.begin(event);
  recorder.end(event);
  event.reader = nullptr;
}

}  // namespace numtrace::cuda
