#include "prover/replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace numtrace {
namespace {

using nlohmann::ordered_json;

class ReplayWriter {
 public:
  ReplayWriter(const Graph& graph, const RegionSide& region, size_t side, Replay& replay)
      : graph_(graph), region_(region), side_(side), replay_(replay) {}

  ordered_json call(const Operator& op) {
    ordered_json json = {
        {"op", graph_.words.text(op.name)},  {"overload", graph_.words.text(op.overload)},
        {"arguments", object(op.arguments)}, {"settings", object(op.settings)},
        {"inputs", ordered_json::array()},   {"outputs", ordered_json::array()}};
    const Index first = op.first_value - graph_.window.first_value;
    for (Index i = 0; i < op.input_count; ++i) json["inputs"].push_back(input(first + i));
    for (Index i = 0; i < op.output_count; ++i) {
      json["outputs"].push_back(described(first + op.input_count + i));
    }
    return json;
  }

  // The result may be a view that only a later operator took.
  ordered_json result(Index tensor) {
    if (!graph_.tensors[tensor].is_output) return input(tensor);
    ordered_json json = described(tensor);
    json["writers"] = std::vector{tensor};
    return json;
  }

 private:
  [[nodiscard]] ordered_json object(StringId text) const {
    const auto json = ordered_json::parse(graph_.words.text(text), nullptr, false);
    return json.is_object() ? json : ordered_json::object();
  }

  [[nodiscard]] ordered_json described(Index tensor) const {
    const Layout& layout = graph_.layout(tensor);
    const Value& value = graph_.value(tensor);
    const auto sizes = graph_.sizes(tensor);
    const auto strides = graph_.words.process().strides(layout);
    return {{"id", tensor},
            {"name", graph_.words.text(value.name)},
            {"index", value.index},
            {"dtype", layout.dtype == DType::boolean ? "bool" : dtype_info(layout.dtype).name},
            {"device", layout.device_type == DeviceType::cuda ? "cuda" : "cpu"},
            {"sizes", std::vector(sizes.begin(), sizes.end())},
            {"strides", std::vector(strides.begin(), strides.end())},
            {"offset", value.offset / dtype_info(layout.dtype).size},
            {"conjugate", (layout.flags & kLayoutConjugate) != 0},
            {"negative", (layout.flags & kLayoutNegative) != 0}};
  }

  ordered_json input(Index tensor) {
    std::vector<Index> writers;  // Oldest first.
    for (const Index writer : graph_.writers(tensor)) {
      if (is_member(region_, graph_.value(writer).op) &&
          graph_.tensors[writer].dtype == graph_.tensors[tensor].dtype) {
        writers.insert(writers.begin(), writer);
      }
    }
    ordered_json json = described(tensor);
    json["writers"] = writers;
    const bool is_view =
        writers.size() == 1 && graph_.value(tensor).writer_count == 1 && covers(writers[0], tensor);
    if (!is_view && graph_.tensors[tensor].fingerprint != nullptr &&
        graph_.tensors[tensor].count > 0) {
      json["file"] = data_file(side_, replay_.data.size());
      replay_.data.push_back(tensor_ref(graph_, tensor));
    }
    return json;
  }

  // A new tensor fills its storage; one changed in place may be a part of it.
  [[nodiscard]] bool covers(Index writer, Index input) const {
    const Value& written = graph_.value(writer);
    return written.name == 0 || (written.offset == graph_.value(input).offset &&
                                 written.layout == graph_.value(input).layout);
  }

  const Graph& graph_;
  const RegionSide& region_;
  size_t side_;
  Replay& replay_;
};

std::optional<Obstacle> obstacle_in(const Graph& graph, const RegionSide& region, Index result) {
  for (const RegionSide::Member& member : region.members) {
    if (member.kind == OpKind::fused) return Obstacle::generated_code;
    if (member.kind != OpKind::eager) return Obstacle::foreign_code;
    if ((graph.window.ops[member.id - graph.window.first_op].flags & kOpRandom) != 0) {
      return Obstacle::random_numbers;
    }
  }
  const auto is_inside = [&](Index writer) { return is_member(region, graph.value(writer).op); };
  const bool computes =
      graph.tensors[result].is_output || std::ranges::any_of(graph.writers(result), is_inside);
  return computes ? std::nullopt : std::optional(Obstacle::computes_nothing);
}

}  // namespace

std::string data_file(size_t side, size_t index) {
  return fmt::format("data/{}{}.bin", side == 0 ? 'a' : 'b', index);
}

bool is_member(const RegionSide& region, OpId op) {
  return std::ranges::find(region.members, op, &RegionSide::Member::id) != region.members.end();
}

Replay replay_of(const Graph& graph, const RegionSide& region, size_t side) {
  const Index result = region.output - graph.window.first_value;
  Replay replay{
      .result = tensor_ref(graph, result),
      .obstacle = obstacle_in(graph, region, result),
      .generated = std::ranges::count(region.members, OpKind::fused, &RegionSide::Member::kind) > 0,
      .calls = region.members.size()};
  if (replay.obstacle) return replay;
  ReplayWriter writer(graph, region, side, replay);
  ordered_json json;
  for (const RegionSide::Member& member : region.members) {
    json["calls"].push_back(writer.call(graph.window.ops[member.id - graph.window.first_op]));
  }
  json["result"] = writer.result(result);
  replay.json = json.dump(-1, ' ', false, ordered_json::error_handler_t::replace);
  return replay;
}

}  // namespace numtrace
