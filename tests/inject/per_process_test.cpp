#include "inject/recorder/per_process.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <mutex>

namespace numtrace {
namespace {

struct Tally {
  std::mutex mutex;
  int count = 0;
};

struct TallyUser {
  TallyUser() { ++PerProcess<Tally>::get().count; }
};

TEST(ForkDeathTest, AChildMakesNewObjectsInTheOrderOfTheirUse) {
  PerProcess<TallyUser>::get();
  PerProcess<Tally>::get().count = 7;
  EXPECT_EXIT(_exit(PerProcess<Tally>::get().count), testing::ExitedWithCode(1), "");
  EXPECT_EQ(PerProcess<Tally>::get().count, 7);
}

TEST(ForkDeathTest, AChildFindsAKeptObjectUnlocked) {
  Tally& kept = KeptAcrossFork<Tally>::get();
  kept.count = 7;
  const auto count_if_unlocked = [] {
    Tally& tally = KeptAcrossFork<Tally>::get();
    const std::unique_lock lock(tally.mutex, std::try_to_lock);
    return lock ? tally.count : 0;
  };
  EXPECT_EXIT(_exit(count_if_unlocked()), testing::ExitedWithCode(7), "");
  EXPECT_EQ(count_if_unlocked(), 7);
}

}  // namespace
}  // namespace numtrace
