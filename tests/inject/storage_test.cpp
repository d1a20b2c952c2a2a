#include "inject/recorder/storage.h"

#include <gtest/gtest.h>

#include <array>

#include "inject/recorder/device_storages.h"
#include "inject/recorder/epoch.h"

namespace numtrace {
namespace {

std::vector<ValueId> writers_of(Storage& storage, uint64_t begin, uint64_t end) {
  std::vector<ValueId> writers;
  storage.forget_if_stale();
  storage.consume({begin, end}, end - begin, writers);
  return writers;
}

TEST(Storages, AViewHasTheWritersThatAreNotHiddenByALaterOne) {
  Storage storage(nullptr, 16);
  storage.write({.region = {0, 16}, .order = 16, .value = 1});
  storage.write({.region = {0, 8}, .order = 8, .value = 2});
  EXPECT_EQ(writers_of(storage, 0, 4), std::vector<ValueId>{2});
  EXPECT_EQ(writers_of(storage, 8, 12), std::vector<ValueId>{1});
  EXPECT_EQ(writers_of(storage, 4, 16), (std::vector<ValueId>{2, 1}));
}

TEST(Storages, WritersOutlastFingerprintsButNotUnrecordedStretches) {
  Storage storage(nullptr, 8);
  storage.write({.region = {0, 8}, .order = 8, .value = 1});
  Epoch::distrust_fingerprints();
  EXPECT_EQ(writers_of(storage, 0, 8), std::vector<ValueId>{1});
  Epoch::forget_writers();
  EXPECT_TRUE(writers_of(storage, 0, 8).empty());
  storage.write({.region = {0, 8}, .order = 8, .value = 2});
  EXPECT_EQ(writers_of(storage, 0, 8), std::vector<ValueId>{2});
}

TEST(Storages, AnAddressOnADeviceFindsTheLatestThatHoldsIt) {
  const std::array<char, 32> memory{};
  DeviceStorages storages;
  const auto inner = std::make_shared<Storage>(&memory[8], 8);
  storages.add(inner);
  EXPECT_EQ(storages.holding(&memory[7]), nullptr);
  EXPECT_EQ(storages.holding(&memory[15]), inner);
  EXPECT_EQ(storages.holding(&memory[16]), nullptr);
  auto outer = std::make_shared<Storage>(memory.data(), 24);
  storages.add(outer);
  EXPECT_EQ(storages.holding(&memory[15]), outer);
  outer.reset();
  EXPECT_EQ(storages.holding(&memory[15]), nullptr);
}

}  // namespace
}  // namespace numtrace
