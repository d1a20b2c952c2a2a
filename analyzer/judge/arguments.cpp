#include "analyzer/judge/arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analyzer/judge/propagation.h"

namespace numtrace {
namespace {

// The same number may arrive as a float in one run and a double in the other.
constexpr double kSameNumber = 2e-7;

bool says_how_it_is_stored(std::string_view argument) {
  constexpr std::string_view kNames[] = {
      "dtype",           "input_dtype", "out_dtype",    "layout",      "device",
      "memory_format",   "pin_memory",  "non_blocking", "output_mask", "half_to_float",
      "grad_input_mask", "size",        "keepdim",      "benchmark",   "deterministic",
      "cudnn_enabled",   "generator",   "bias_sizes",   "N",           "sizes",
      "input_sizes"};
  return std::ranges::find(kNames, argument) != std::end(kNames);
}

Fields all_arguments(const Graph& graph, const Node& node) {
  Fields fields = graph.words.fields(node.op->arguments);
  for (const Index literal : graph.literals(node)) {
    const double number = graph.tensors[literal].print->sketch[0];
    fields[graph.words.text(graph.value(literal).name)] = {
        .text = fmt::format("{}", number),
        .numbers = {number},
        .fractional = is_floating(graph.tensors[literal].dtype)};
  }
  return fields;
}

bool same_arguments(const Graphs& graphs, const Node& a, const Node& b) {
  const auto same_literal = [&](Index x, Index y) {
    return graphs[0]->tensors[x].print->hash == graphs[1]->tensors[y].print->hash;
  };
  return graphs[0]->words.key(a.op->arguments) == graphs[1]->words.key(b.op->arguments) &&
         std::ranges::equal(graphs[0]->literals(a), graphs[1]->literals(b), same_literal);
}

// Whether one number is the other, rounded to a 16-bit type.
bool is_rounded_copy(const Field& a, const Field& b) {
  if (!a.fractional || !b.fractional || a.numbers.size() != 1 || b.numbers.size() != 1)
    return false;
  const auto rounds_to = [](double fine, double coarse, DType dtype) {
    const int exponent = std::max<int>(std::ilogb(fine), dtype_info(dtype).min_exponent);
    const double unit = std::ldexp(2 * unit_roundoff(dtype), exponent);
    return coarse != 0 && std::nearbyint(fine / unit) * unit == coarse;
  };
  return std::ranges::any_of(std::array{DType::bfloat16, DType::float16}, [&](DType dtype) {
    // A round number like 1 is a choice, not the rounding of 1.001.
    const auto is_rounding = [&](const Field& fine, const Field& coarse) {
      return coarse.text.size() > 6 && rounds_to(fine.numbers[0], coarse.numbers[0], dtype);
    };
    return is_rounding(a, b) || is_rounding(b, a);
  });
}

// Infinite unless both are numbers, or lists of as many.
double relative_gap(const Field& a, const Field& b) {
  if (a.text == b.text) return 0;
  if (a.numbers.empty() || a.numbers.size() != b.numbers.size()) return HUGE_VAL;
  double gap = 0;
  for (size_t i = 0; i < a.numbers.size(); ++i) {
    const double scale = std::max(std::abs(a.numbers[i]), std::abs(b.numbers[i]));
    if (std::isinf(scale)) return HUGE_VAL;
    if (scale > 0) gap = std::max(gap, std::abs(a.numbers[i] - b.numbers[i]) / scale);
  }
  return gap;
}

// An argument that only one run has belongs to another overload or version.
template <class Visit>
void for_common_fields(const Fields& a, const Fields& b, Visit visit) {
  for (const auto& [name, field] : a) {
    if (const auto other = b.find(name); other != b.end()) visit(name, field, other->second);
  }
}

void note_difference(std::vector<Difference>& found, std::string what, std::string a,
                     std::string b) {
  if (a != b) found.push_back({std::move(what), std::move(a), std::move(b)});
}

double elements(const Graph& graph, Index tensor) {
  const auto sizes = graph.sizes(tensor);
  return std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies{});
}

std::string describe_strides(const Graph& graph, Index tensor) {
  return fmt::format("[{}]", fmt::join(graph.words.process().strides(graph.layout(tensor)), ", "));
}

std::string describe_launches(const Graph& graph, const Node& node) {
  std::vector<std::string> launches;
  for (const Launch& launch : graph.launches(*node.op)) {
    if (launch.kind != LaunchKind::kernel) continue;
    launches.push_back(fmt::format("{} <<<({}, {}, {}), ({}, {}, {})>>>",
                                   graph.words.text(launch.name), launch.grid_x, launch.grid_y,
                                   launch.grid_z, launch.block_x, launch.block_y, launch.block_z));
  }
  return launches.empty() ? "none" : fmt::format("{}", fmt::join(launches, "; "));
}

}  // namespace

std::string describe_tensor(const Graph& graph, Index tensor) {
  return fmt::format("{}[{}]", dtype_info(graph.tensors[tensor].dtype).name,
                     fmt::join(graph.sizes(tensor), ", "));
}

std::vector<Difference> argument_differences(const Graphs& graphs, const Node& a, const Node& b,
                                             double tolerance) {
  std::vector<Difference> found;
  note_difference(found, "float32 precision", std::string(product_precision(*graphs[0], a)),
                  std::string(product_precision(*graphs[1], b)));
  if (same_arguments(graphs, a, b)) return found;
  for_common_fields(all_arguments(*graphs[0], a), all_arguments(*graphs[1], b),
                    [&](const std::string& name, const Field& x, const Field& y) {
                      const double allowed =
                          x.fractional || y.fractional ? std::max(tolerance, kSameNumber) : 0;
                      if (!says_how_it_is_stored(name) && !std::isinf(tolerance) &&
                          relative_gap(x, y) > allowed && !is_rounded_copy(x, y)) {
                        found.push_back({"argument " + name, x.text, y.text});
                      }
                    });
  return found;
}

bool is_certainly_other(const Difference& argument) {
  const auto is_whole = [](const std::string& text) {
    return text.find_first_not_of("[]-, 0123456789") == std::string::npos;
  };
  return argument.a != "null" && argument.b != "null" &&
         !(is_whole(argument.a) && is_whole(argument.b));
}

double argument_drift(const Graphs& graphs, const Node& a, const Node& b) {
  double drift = 0;
  if (same_arguments(graphs, a, b)) return drift;
  for_common_fields(all_arguments(*graphs[0], a), all_arguments(*graphs[1], b),
                    [&](const std::string& name, const Field& x, const Field& y) {
                      if (!says_how_it_is_stored(name)) drift = std::max(drift, relative_gap(x, y));
                    });
  return drift;
}

std::vector<Difference> circumstance_differences(const Graphs& graphs, const Node& a,
                                                 const Node& b) {
  const Graph& left = *graphs[0];
  const Graph& right = *graphs[1];
  std::vector<Difference> found;
  for (size_t i = 0; i < std::min(a.input_count, b.input_count); ++i) {
    const Index x = left.inputs(a)[i];
    const Index y = right.inputs(b)[i];
    const std::string& name = left.words.text(left.value(x).name);
    // Another batch size is no news once only the common samples are compared.
    if (left.tensors[x].count == right.tensors[y].count && elements(left, x) != elements(right, y))
      return found;
    const size_t before = found.size();
    note_difference(found, name, describe_tensor(left, x), describe_tensor(right, y));
    if (found.size() > before) continue;
    note_difference(found, "strides of " + name, describe_strides(left, x),
                    describe_strides(right, y));
  }
  if (a.output_count > 0 && b.output_count > 0) {
    note_difference(found, "result", describe_tensor(left, left.outputs(a)[0]),
                    describe_tensor(right, right.outputs(b)[0]));
  }
  const auto note_fields = [&](const char* kind, StringId x, StringId y) {
    for_common_fields(left.words.fields(x), right.words.fields(y),
                      [&](const std::string& name, const Field& first, const Field& second) {
                        if (name != "source" && name != "line" && name != "reads")
                          note_difference(found, kind + name, first.text, second.text);
                      });
  };
  note_fields("setting ", a.op->settings, b.op->settings);
  note_fields("kernel ", a.op->detail, b.op->detail);
  note_difference(found, "launches", describe_launches(left, a), describe_launches(right, b));
  return found;
}

}  // namespace numtrace
