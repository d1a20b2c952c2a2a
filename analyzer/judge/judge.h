#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/accept/rules.h"
#include "analyzer/align/alignment.h"
#include "analyzer/judge/causes.h"
#include "analyzer/judge/coverage.h"
#include "analyzer/judge/noise.h"
#include "analyzer/judge/observer.h"
#include "analyzer/judge/propagation.h"
#include "analyzer/judge/statistics.h"
#include "analyzer/result.h"

namespace numtrace {

// What the comparison of two processes has come to so far.
struct Judgement {
  std::vector<Finding> findings;
  std::vector<Cause> received;        // Errors that came through collectives.
  std::map<TransferId, double> sent;  // The absolute error that went into each.
  std::optional<Place> harmless_flip;
  std::optional<Place> unused_draw;
  std::optional<PairRow> first_harmless;
  std::optional<PairRow> unexplained;  // A large difference after something that was not compared.
  std::optional<PairRow> magnified;    // Where rounding alone took the results far apart.
  std::optional<Place> set_aside;
  std::optional<Resize> first_resize;
  std::vector<PairRow> snapshots;
  bool bits_differ = false;
  Both<CoverageCounter> coverage;
  Statistics statistics;
};

// What judging one window leaves for the next.
struct JudgeMemory {
  Both<CarriedErrors> errors;
  std::optional<Cause> cause;  // The one that stands for all earlier ones.
  // Relative errors of numbers that the program read, and of results that it may have read:
  // they can come back as arguments and as data.
  double read_error = 0;
  double result_error = 0;
};

struct JudgeSetup {
  Both<size_t> processes{};
  const Noise* noise = nullptr;
  WindowObserver* observer = nullptr;
  bool starts_midway = false;  // Earlier steps ran but were not recorded.
  std::span<const AcceptRule> rules;
  std::function<void(const PairRow&)> on_pair;
  std::function<std::optional<ExactFigures>(const Graphs&, const Pair&)> exact_figures;
};

void judge_window(const Graphs& graphs, const Alignment& alignment, const JudgeSetup& setup,
                  JudgeMemory& memory, Judgement& judgement);

}  // namespace numtrace
