#pragma once

#include <filesystem>
#include <string>

#include "prover/replay.h"
#include "prover/rerunner.h"

namespace numtrace {

// A folder with repro.py and its data. The script runs in the Python that a rerun used.
class Reproducer {
 public:
  struct Evaluation {
    std::optional<Elements> result;
    std::string failure;
  };
  struct Task {
    std::string summary;
    size_t suspect = 1;
    size_t reference = 0;
    double tolerance = 0;
  };
  struct Trial {
    std::optional<bool> shows_fault;
    std::string failure;
  };

  Reproducer(Rerunner& rerunner, std::filesystem::path folder, const Both<Replay>& replays,
             Both<const Rerun*> reruns);

  // One run's calls in float64.
  Evaluation evaluate(size_t side);
  // Sets the script up to replay the suspect, and tries it.
  Trial finish(const Task& task);
  void discard() const;

  [[nodiscard]] std::filesystem::path script() const { return folder_ / "repro.py"; }

 private:
  void write_region(const std::optional<Task>& task) const;
  int run_script(size_t side, const std::vector<std::string>& arguments, std::string& failure);

  Rerunner& rerunner_;
  std::filesystem::path folder_;
  const Both<Replay>& replays_;
  Both<const Rerun*> reruns_;
};

}  // namespace numtrace
