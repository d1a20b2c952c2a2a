#include <gtest/gtest.h>

#include "analyzer/correspond/plan.h"
#include "tests/analyzer/scripts.h"

namespace numtrace {
namespace {

TEST(Correspond, AnExtraStepShiftsNoOther) {
  const ScriptedPair traces([](ScriptedRun& run, bool is_b) {
    for (const uint32_t batch :
         is_b ? std::vector{1U, 2U, 9U, 3U, 4U} : std::vector{1U, 2U, 3U, 4U}) {
      apply(run, {noise(kLength, batch)}, 0);
      ++run.step;
    }
  });
  const Schedule schedule = plan_rounds(traces.sources(), {0, 0});
  EXPECT_EQ(schedule.first_extra_step, (Both<uint32_t>{kNone, 2}));
  EXPECT_EQ(schedule.rounds.front().ops, (Both<OpRange>{{{0, 1}, {0, 1}}}));
  EXPECT_EQ(schedule.rounds.back().ops, (Both<OpRange>{{{3, 4}, {4, 5}}}));
}

TEST(Correspond, ProcessesOfOneRankGoTogetherByTheirData) {
  const ScriptedPair traces([](ScriptedRun& run, bool is_b) {
    for (const uint32_t batch : is_b ? std::vector{3U, 2U, 1U} : std::vector{1U, 2U}) {
      run.begin_rank(0, 1);
      apply(run, {noise(kLength, batch)}, 0);
    }
  });
  const auto first_hash = [&](size_t side, size_t process) {
    const Window window = traces.sources()[side]->read(process, 0, 1);
    return window.fingerprints[window.values[0].fingerprint].hash;
  };
  const std::vector<Unit> units = plan_units(traces.sources());
  ASSERT_EQ(units.size(), 3U);
  for (size_t unit = 0; unit < 2; ++unit) {
    ASSERT_TRUE(units[unit].is_paired());
    EXPECT_EQ(first_hash(0, units[unit].processes[0][0]),
              first_hash(1, units[unit].processes[1][0]));
  }
  EXPECT_TRUE(units[2].processes[0].empty());
}

}  // namespace
}  // namespace numtrace
