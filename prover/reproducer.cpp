#include "prover/reproducer.h"

#include <fmt/format.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "prover/repro_script.h"
#include "util/file.h"
#include "util/quoting.h"

namespace numtrace {
namespace {

constexpr Both<const char*> kSideKeys{"a", "b"};

std::string float64_file(size_t side) {
  return fmt::format("data/{}-float64.bin", kSideKeys[side]);
}

}  // namespace

Reproducer::Reproducer(Rerunner& rerunner, std::filesystem::path folder,
                       const Both<Replay>& replays, Both<const Rerun*> reruns)
    : rerunner_(rerunner), folder_(std::move(folder)), replays_(replays), reruns_(reruns) {
  std::filesystem::create_directories(folder_ / "data");
  write_file(script(), kReproScript);
  write_region(std::nullopt);
  for (size_t side = 0; side < 2; ++side) {
    for (size_t index = 0; index < replays[side].data.size(); ++index) {
      const std::vector<std::byte> bytes = reruns[side]->elements(replays[side].data[index]).bytes;
      write_file(folder_ / data_file(side, index),
                 {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    }
  }
}

void Reproducer::write_region(const std::optional<Task>& task) const {
  nlohmann::ordered_json region;
  if (task) {
    // Generated code has no calls to replay, but compiling the other run's may bring it back.
    const bool compile = replays_[task->suspect].obstacle.has_value();
    region = {{"summary", printable(task->summary)},
              {"replay", kSideKeys[compile ? task->reference : task->suspect]},
              {"compile", compile},
              {"expected", float64_file(task->reference)},
              {"tolerance", task->tolerance}};
  }
  for (size_t side = 0; side < 2; ++side) {
    if (!replays_[side].obstacle) {
      region[kSideKeys[side]] = nlohmann::ordered_json::parse(replays_[side].json);
    }
  }
  write_file(folder_ / "region.json", region.dump(1) + '\n');
}

int Reproducer::run_script(size_t side, const std::vector<std::string>& arguments,
                           std::string& failure) {
  Command command = rerunner_.commands[side];
  // From the rerun, which the user approved, and not from the trace.
  command.words = {common_manifest_value(reruns_[side]->trace().run(), "python.executable"),
                   script()};
  command.words.insert(command.words.end(), arguments.begin(), arguments.end());
  const auto log = rerunner_.next_stem(side).replace_extension(".log");
  try {
    const int status = run_logged(command, log, rerunner_.folder);
    failure = last_log_line(log);
    return status;
  } catch (const std::system_error& error) {
    failure = error.what();
    return -1;
  }
}

Reproducer::Evaluation Reproducer::evaluate(size_t side) {
  rerunner_.announce(fmt::format("evaluating {}'s operators in float64", run_name(side)));
  Evaluation evaluation;
  if (run_script(side, {"--float64", kSideKeys[side]}, evaluation.failure) != 0) return evaluation;
  const std::string text = read_file(folder_ / float64_file(side));
  const auto bytes = std::as_bytes(std::span(text));
  evaluation.result = Elements{{bytes.begin(), bytes.end()}, DType::float64};
  return evaluation;
}

Reproducer::Trial Reproducer::finish(const Task& task) {
  write_region(task);
  rerunner_.announce(fmt::format("trying repro.py in {}'s Python", run_name(task.suspect)));
  Trial trial;
  const int status = run_script(task.suspect, {}, trial.failure);
  if (status == 0 || status == 1) trial.shows_fault = status == 1;
  return trial;
}

void Reproducer::discard() const { std::filesystem::remove_all(folder_); }

}  // namespace numtrace
