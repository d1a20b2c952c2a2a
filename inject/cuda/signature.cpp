#include "inject/cuda/signature.h"

#include <array>
#include <utility>

#include "util/text.h"

namespace numtrace::cuda {
namespace {

constexpr auto kElementTypes = std::to_array<std::pair<std::string_view, DType>>({
    {"float", DType::float32},
    {"float2", DType::float32},
    {"float3", DType::float32},
    {"float4", DType::float32},
    {"double", DType::float64},
    {"double2", DType::float64},
    {"double3", DType::float64},
    {"double4", DType::float64},
    {"__half", DType::float16},
    {"__half2", DType::float16},
    {"__nv_bfloat16", DType::bfloat16},
    {"__nv_bfloat162", DType::bfloat16},
    {"__nv_fp8_e4m3", DType::float8_e4m3fn},
    {"__nv_fp8_e5m2", DType::float8_e5m2},
    {"bool", DType::boolean},
    {"signed char", DType::int8},
    {"short", DType::int16},
    {"unsigned short", DType::uint16},
    {"int", DType::int32},
    {"unsigned int", DType::uint32},
    {"long", DType::int64},
    {"long long", DType::int64},
    {"unsigned long", DType::uint64},
    {"unsigned long long", DType::uint64},
});

bool strip_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

ParameterType parameter_type(std::string_view text) {
  ParameterType type;
  strip_suffix(text, " restrict");
  if (!strip_suffix(text, "*")) {
    // An unsigned 64-bit integer is how the driver API passes addresses.
    type.number = text == "double" || text == "long" || text == "long long";
    return type;
  }
  strip_suffix(text, " volatile");
  type.read_only = strip_suffix(text, " const");
  for (const auto& [name, dtype] : kElementTypes) {
    if (name == text) type.element = dtype;
  }
  return type;
}

}  // namespace

std::vector<ParameterType> parameter_types(std::string_view kernel) {
  std::vector<ParameterType> types;
  if (!kernel.ends_with(')')) return types;
  // From the right, since template arguments and namespaces may hold parentheses too.
  int depth = 0;
  size_t end = kernel.size() - 1;
  for (size_t at = end; at-- > 0;) {
    const char letter = kernel[at];
    if (depth == 0 && (letter == ',' || letter == '(')) {
      const std::string_view text = trim(kernel.substr(at + 1, end - at - 1));
      if (!text.empty()) types.insert(types.begin(), parameter_type(text));
      if (letter == '(') return types;
      end = at;
    }
    if (letter == ')' || letter == '>') ++depth;
    if (letter == '(' || letter == '<') --depth;
  }
  return {};
}

}  // namespace numtrace::cuda
