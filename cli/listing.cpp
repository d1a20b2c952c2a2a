#include "cli/listing.h"

#include <fmt/format.h>

#include <cmath>
#include <vector>

#include "util/quoting.h"

namespace numtrace {
namespace {

std::string list_numbers(const Fingerprint& fingerprint) {
  std::string text = fmt::format("min {:.6g}  max {:.6g}  norm {:.6g}", fingerprint.min,
                                 fingerprint.max, std::sqrt(fingerprint.sum_squares));
  for (const auto& [count, name] :
       {std::pair(fingerprint.nan_count, "NaN"), std::pair(fingerprint.pos_inf_count, "+inf"),
        std::pair(fingerprint.neg_inf_count, "-inf"),
        std::pair(fingerprint.mask_count, "masked")}) {
    if (count != 0) text += fmt::format("  {} {}", count, name);
  }
  return text + fmt::format("  hash {:016x}", fingerprint.hash);
}

std::string list_launch(const Process& process, const Launch& launch) {
  const std::string& name = process.strings[launch.name];
  if (launch.kind != LaunchKind::kernel) {
    return fmt::format("launch {}  {} bytes  stream {}", name, launch.bytes, launch.stream);
  }
  return fmt::format("launch {}  grid {}x{}x{}  block {}x{}x{}  stream {}", name, launch.grid_x,
                     launch.grid_y, launch.grid_z, launch.block_x, launch.block_y, launch.block_z,
                     launch.stream);
}

}  // namespace

std::span<const Value> ListedOperator::values() const {
  return std::span(window.values)
      .subspan(op.first_value - window.first_value, op.input_count + op.output_count);
}

std::span<const Launch> ListedOperator::launches() const {
  return std::span(window.launches).subspan(op.first_launch, op.launch_count);
}

bool ListedOperator::matches(const Selector& selector, std::optional<Role> role) const {
  std::vector<std::string_view> kernels;
  if (op.kind == OpKind::fused || op.kind == OpKind::marked) {
    kernels.emplace_back(process.strings[op.name]);
  }
  for (const Launch& launch : launches()) kernels.emplace_back(process.strings[launch.name]);
  const Scope& scope = process.scopes[op.scope];
  return selector.matches({process.strings[op.name], kernels, process.strings[scope.module],
                           process.strings[scope.range], op.phase, op.step, process.rank, role});
}

std::string ListedOperator::headline() const {
  const Scope& scope = process.scopes[op.scope];
  std::string text = process.strings[op.name];
  if (scope.module != 0) text += " in " + process.strings[scope.module];
  if (scope.range != 0) text += " under " + process.strings[scope.range];
  if (scope.file != 0) text += fmt::format(" at {}:{}", process.strings[scope.file], scope.line);
  return printable(text) + fmt::format(" (rank {}, step {}, {}, operator {})", process.rank,
                                       op.step, phase_name(op.phase), id());
}

std::string ListedOperator::arguments_line() const {
  const std::string& arguments = process.strings[op.arguments];
  return arguments.empty() || arguments == "{}" ? "" : "with   " + arguments;
}

std::string ListedOperator::line(const Value& value) const {
  const Layout& layout = process.layouts[value.layout];
  const std::string& argument = process.strings[value.name];
  std::string text = fmt::format(
      "{:<6} {}  {}[{}] strides [{}]", role_name(value.role),
      argument.empty() || value.index != 0 ? fmt::format("{}[{}]", argument, value.index)
                                           : argument,
      dtype_info(layout.dtype).name, fmt::join(process.sizes(layout), ", "),
      fmt::join(process.strides(layout), ", "));
  if (layout.device_type == DeviceType::cuda) text += fmt::format(" cuda:{}", layout.device_index);
  if (value.status == Status::read) {
    text += "  " + list_numbers(window.fingerprints[value.fingerprint]);
  } else {
    text +=
        (value.status == Status::lost ? "  lost: " : "  skipped: ") + process.strings[value.reason];
  }
  if (value.snapshot != kNone) text += fmt::format("  snapshot {}", value.snapshot);
  return text;
}

std::string ListedOperator::details(const Selector& selector) const {
  std::string text = headline() + "\n";
  const auto add_line = [&](const std::string& next) { text += "    " + printable(next) + "\n"; };
  if (const std::string arguments = arguments_line(); !arguments.empty()) add_line(arguments);
  for (const Launch& launch : launches()) add_line(list_launch(process, launch));
  for (const Value& value : values()) {
    if (matches(selector, value.role)) add_line(line(value));
  }
  return text;
}

}  // namespace numtrace
