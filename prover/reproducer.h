#pragma once

#include <filesystem>
#include <string>

#include "prover/recipe.h"
#include "prover/workshop.h"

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
  struct Showing {
    std::optional<bool> shows;
    std::string failure;
  };

  Reproducer(Workshop& workshop, std::filesystem::path folder, const Both<Recipe>& recipes,
             Both<const Rerun*> reruns);

  // One run's calls in float64.
  Evaluation evaluate(size_t side);
  // Sets the script up to replay the suspect, and tries it.
  Showing finish(const Task& task);
  void discard() const;

  [[nodiscard]] std::filesystem::path script() const { return folder_ / "repro.py"; }

 private:
  void write_region(const std::optional<Task>& task) const;
  int run_script(size_t side, const std::vector<std::string>& arguments, std::string& failure);

  Workshop& workshop_;
  std::filesystem::path folder_;
  const Both<Recipe>& recipes_;
  Both<const Rerun*> reruns_;
};

}  // namespace numtrace
