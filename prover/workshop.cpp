#include "prover/workshop.h"

#include <fmt/format.h>

#include <stdexcept>

#include "trace/options.h"

namespace numtrace {
namespace {

namespace fs = std::filesystem;

void order_replacements(PlanWriter& plan, std::span<const Transfer> transfers, const Rerun& a) {
  std::map<std::tuple<uint32_t, uint64_t, DType>, uint64_t> offsets;
  for (const auto& [from, to, action] : transfers) {
    const auto [offset, is_new] = offsets.try_emplace({from.address.rank, from.hash, to.dtype});
    if (is_new) offset->second = plan.add_elements(convert(a.elements(from), to.dtype).bytes);
    plan.add({to.address, offset->second, to.bytes, to.dtype, action});
  }
}

// The options that decide which values there are, as the trace was recorded with them.
std::vector<std::string> recording_options(const Workshop& workshop, size_t side) {
  std::vector<std::string> words;
  for (const OptionSpec& spec : record_option_specs()) {
    if (spec.name == "out" || spec.name == "force" || spec.name == "snapshot" ||
        spec.name.starts_with("max-") || spec.placeholder.empty()) {
      continue;
    }
    const std::string value =
        spec.name == "steps" && !workshop.steps.empty()
            ? workshop.steps
            : common_fact(workshop.traces[side]->run(), fmt::format("option.{}", spec.name));
    if (!value.empty()) words.push_back(fmt::format("--{}={}", spec.name, value));
  }
  return words;
}

Command recording_command(const Workshop& workshop, size_t side, const fs::path& trace,
                          const fs::path& plan, const Wishes& wishes) {
  Command command = workshop.commands[side];
  std::vector<std::string> words{fs::canonical("/proc/self/exe"), "record", "-o", trace};
  std::ranges::move(recording_options(workshop, side), std::back_inserter(words));
  // For a GPU as much memory is pinned, and a view takes room for its holes too.
  constexpr uint64_t kSpareBytes = uint64_t{64} << 20U;
  words.push_back(fmt::format("--max-snapshot-size={}", 4 * wishes.bytes() + kSpareBytes));
  words.emplace_back("--max-size=1024T");  // The user has set the limit for a proof's tensors.
  words.emplace_back("--");
  command.words.insert(command.words.begin(), words.begin(), words.end());
  command.variables[kPlanVariable] = plan;
  return command;
}

std::shared_ptr<Rerun> run_again(Workshop& workshop, size_t side, std::string_view purpose,
                                 Wishes wishes, std::span<const Transfer> transfers,
                                 const Rerun* a) {
  if (wishes.bytes() > workshop.max_snapshot_size) {
    constexpr uint64_t kMebibyte = 1U << 20U;
    throw std::runtime_error(
        fmt::format("run {} would save {}M of tensors; raise --max-snapshot-size or narrow --steps",
                    run_name(side), wishes.bytes() / kMebibyte + 1));
  }
  const std::string stem = workshop.next_stem(side);
  const std::string trace = stem + ".h5";
  const std::string log = stem + ".log";
  const std::string plan_path = stem + ".plan";
  const ScratchFile plan_file(plan_path);
  PlanWriter plan(plan_path);
  if (a != nullptr) order_replacements(plan, transfers, *a);
  for (const auto& [tensor, stand_in] : wishes.stand_ins()) {
    if (tensor == stand_in) plan.add({.value = tensor, .action = Action::save});
  }
  plan.finish();

  workshop.announce(fmt::format("running {} {}", run_name(side), purpose));
  const int status =
      run_logged(recording_command(workshop, side, trace, plan_path, wishes), log, workshop.folder);
  // A program that failed when it was recorded may fail again, and so may one given other numbers.
  const bool may_fail = !workshop.traces[side]->run().finished || !transfers.empty();
  if (!fs::exists(trace) || (status != 0 && !may_fail)) {
    fs::remove(trace);
    throw std::runtime_error(fmt::format("the rerun of {} ended with status {} ({}); see {}",
                                         run_name(side), status, last_words(log), log));
  }
  return std::make_shared<Rerun>(trace, std::move(wishes));
}

}  // namespace

std::shared_ptr<Rerun> Workshop::rerun_a(std::string_view purpose, Wishes wishes) {
  return run_again(*this, 0, purpose, std::move(wishes), {}, nullptr);
}

std::shared_ptr<Rerun> Workshop::rerun_b(std::string_view purpose, Wishes wishes,
                                         std::span<const Transfer> transfers, const Rerun& a) {
  return run_again(*this, 1, purpose, std::move(wishes), transfers, &a);
}

fs::path Workshop::next_stem(size_t side) {
  fs::create_directory(folder / "logs");
  return folder / "logs" / fmt::format("{}-{}", ++runs_made, run_name(side));
}

}  // namespace numtrace
