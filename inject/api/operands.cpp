#include "inject/api/operands.h"

#include <array>
#include <stdexcept>
#include <string>

#include "inject/recorder/json_writer.h"
#include "inject/recorder/per_process.h"
#include "util/symbol.h"

namespace numtrace::api {
namespace {

constexpr int32_t kRead = 1;
constexpr int32_t kWritten = 2;
constexpr int32_t kMaxRank = std::size(numtrace_operand_v1{}.sizes);

static_assert(NUMTRACE_INT64 == static_cast<int>(DType::int64) &&
              NUMTRACE_FLOAT8_E5M2 == static_cast<int>(DType::float8_e5m2) &&
              NUMTRACE_FLOAT32 == static_cast<int>(DType::float32) &&
              NUMTRACE_COMPLEX128 == static_cast<int>(DType::complex128));

// Marks give pointers but no allocations, so all their tensors share one storage.
struct MarkedMemory {
  std::shared_ptr<Storage> storage = Storage::address_space();
};

struct Location {
  const void* data;
  int device = -1;  // -1 for the host.
};

// The driver is asked where each pointer lies: a GPU that read ordinary host memory would end the
// job.
Location find_location(const void* data) {
  using GetAttributes = int (*)(unsigned, const int*, void**, uint64_t);
  static std::atomic<GetAttributes> known{nullptr};
  GetAttributes get_attributes = known;
  if (get_attributes == nullptr) {
    void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (driver == nullptr || !find_symbol(driver, "cuPointerGetAttributes", get_attributes)) {
      return {data};
    }
    known = get_attributes;
  }
  constexpr std::array kDevicePointerAndOrdinal{3, 9};  // CUpointer_attribute
  Location found{nullptr};
  std::array<void*, 2> answers{static_cast<void*>(&found.data), &found.device};
  const int error = get_attributes(answers.size(), kDevicePointerAndOrdinal.data(), answers.data(),
                                   reinterpret_cast<uint64_t>(data));
  return error == 0 && found.data != nullptr && found.device >= 0 ? found : Location{data};
}

// Empty unless the description is that of a tensor.
std::vector<int64_t> row_major_strides(const numtrace_operand_v1& tensor) {
  if (tensor.rank < 1 || tensor.rank > kMaxRank) return {};
  if (tensor.type < 0 || tensor.type >= static_cast<int32_t>(kDTypeCount)) return {};
  constexpr int64_t kMostElements = int64_t{1} << 48U;
  std::vector<int64_t> strides(tensor.rank);
  int64_t count = 1;
  for (int32_t axis = tensor.rank - 1; axis >= 0; --axis) {
    strides[axis] = count;
    const int64_t size = tensor.sizes[axis];
    if (size < 0 || __builtin_mul_overflow(count, size, &count) || count > kMostElements) return {};
  }
  return strides;
}

Operand tensor_operand(Recorder& recorder, const numtrace_operand_v1& tensor, bool is_cuda,
                       OpEvent& event) {
  const std::vector<int64_t> strides = row_major_strides(tensor);
  if (strides.empty()) {
    throw std::invalid_argument("the mark " + std::string(recorder.text(event.row.name)) +
                                " gives " + tensor.name + " an impossible size or type");
  }
  const Location location = is_cuda ? find_location(tensor.data) : Location{tensor.data};
  Layout layout{.dtype = static_cast<DType>(tensor.type)};
  if (location.device >= 0) {
    layout.device_type = DeviceType::cuda;
    layout.device_index = static_cast<uint8_t>(location.device);
    if (event.device < 0) event.device = location.device;
  }
  Operand operand;
  operand.data = location.data;
  operand.layout = recorder.intern(layout, {tensor.sizes, strides.size()}, strides);
  operand.storage = PerProcess<MarkedMemory>::get().storage;
  operand.value.name = recorder.intern(tensor.name);
  return operand;
}

}  // namespace

void add_operands(Recorder& recorder, std::span<const numtrace_operand_v1> operands,
                  void* const* stream, OpEvent& event) {
  std::string arguments;
  JsonWriter json(arguments);
  json.begin_object();
  for (const numtrace_operand_v1& given : operands) {
    if (given.access == 0) {
      json.key(given.name).real(given.number);
    } else if (given.data != nullptr) {
      const Operand operand = tensor_operand(recorder, given, stream != nullptr, event);
      if ((given.access & kRead) != 0) event.inputs.push_back(operand);
      if ((given.access & kWritten) != 0) event.outputs.push_back(operand);
    }
  }
  json.end_object();
  event.row.arguments = recorder.intern_passing(arguments);
  if (stream != nullptr) event.stream = *stream;
}

}  // namespace numtrace::api
