#include "analyzer/parts.h"

#include <fmt/format.h>

#include <chrono>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "analyzer/conclude.h"
#include "trace/text.h"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  template <class Json>
  static void to_json(Json& json, const std::optional<T>& value) {
    json = value ? Json(*value) : Json();
  }
  template <class Json>
  static void from_json(const Json& json, std::optional<T>& value) {
    if (!json.is_null()) value = json.template get<T>();
  }
};

namespace numtrace {

// A member left out here is missing from reports made in parts.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Difference, what, a, b)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resize, op, results, samples)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ExactFigures::Element, index, a, b)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ExactFigures, elements, differing, max_absolute, max_relative,
                                   max_ulps, worst)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Place, op, module, source, range, phase, step, rank, position)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RegionSide::Member, id, address, kind, name, module,
                                   generated_source)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RegionSide, process, members, output)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepError, step, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Acceptance, rule, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, kind, place, ops, modules, kernels, sides, input_error,
                                   output_error, allowed_error, changed, differences, replay, note,
                                   exact, occurrences, ranks, other_modules, by_step, accepted)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PairRow, place, op_b, tensor, kernels_a, kernels_b, input_error,
                                   error, allowed_error, identical, blamed, inherited, exact)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cause, finding, transfer, absolute_error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Coverage, ops, compared, one_sided, skipped, lost, work_ops,
                                   work_compared, kernel_outputs, kernel_outputs_compared,
                                   kernel_scratch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CoverageCounter, totals, uncompared)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepSummary, compared, differing, blind)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Statistics::Step, summary, log_error_sum)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Statistics, allowances, by_step)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Judgement, findings, received, sent, harmless_flip, unused_draw,
                                   first_harmless, unexplained, magnified, set_aside, first_resize,
                                   snapshots, bits_differ, coverage, statistics)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WindowPlan, unselected_ops, first_extra_step)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Modes, compiled, replayed_graphs, steps_optimized)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProcessComparison, plan, modes, by_samples, judgement)

namespace {

std::filesystem::path part_path(const Share& share, size_t task) {
  return share.folder /
         fmt::format("diff-{:016x}-{}-of-{}.part", hash_text(share.job), task, share.tasks);
}

}  // namespace

void hand_in_part(const Share& share, const std::vector<ProcessComparison>& comparisons) {
  auto part = nlohmann::json::array();
  for (size_t index = share.task; index < comparisons.size(); index += share.tasks) {
    part.push_back(comparisons[index]);
  }
  const std::filesystem::path path = part_path(share, share.task);
  const std::string draft = path.string() + ".new";
  std::ofstream file(draft, std::ios::binary);
  nlohmann::json::to_cbor(part, file);
  file.close();
  if (!file) throw std::runtime_error("cannot write " + draft + ": " + error_text(errno));
  std::filesystem::rename(draft, path);
}

void gather_parts(const Share& share, std::vector<ProcessComparison>& comparisons) {
  for (size_t task = 1; task < share.tasks; ++task) {
    const std::filesystem::path path = part_path(share, task);
    // If that task has failed, the launcher ends this one.
    while (!std::filesystem::exists(path))
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    try {
      const auto part = nlohmann::json::from_cbor(read_file(path));
      for (size_t index = task; index < comparisons.size(); index += share.tasks) {
        part.at(index / share.tasks).get_to(comparisons[index]);
      }
    } catch (const nlohmann::json::exception& error) {
      throw std::runtime_error(path.string() + " is damaged: " + error.what());
    }
    std::filesystem::remove(path);
  }
}

}  // namespace numtrace
