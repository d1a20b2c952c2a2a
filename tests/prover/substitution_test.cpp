#include "inject/recorder/substitution.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <filesystem>

namespace numtrace {
namespace {

// A plan that gives the first input of operator 7 the numbers 1 to 4.
class Substitution : public testing::Test {
 protected:
  static RerunPlan make_plan() {
    const std::string path = testing::TempDir() + "plan-" + std::to_string(getpid());
    const std::array<float, 4> numbers{1, 2, 3, 4};
    PlanWriter writer(path);
    writer.add({{.op = 7},
                writer.add_elements(std::as_bytes(std::span(numbers))),
                sizeof numbers,
                DType::float32,
                Action::replace});
    writer.finish();
    RerunPlan plan(path);
    std::filesystem::remove(path);
    return plan;
  }

  Operand& give(void* data, std::array<int64_t, 2> sizes, std::array<int64_t, 2> strides) {
    event_.row.address = 7;
    Operand& input = event_.inputs.emplace_back();
    input.data = data;
    input.layout =
        std::make_shared<TensorLayout>(Layout{.rank = 2, .dtype = DType::float32}, sizes, strides);
    return input;
  }

  bool replace(uint32_t rank = 0) {
    const auto due = due_replacements(plan_, rank, event_, Role::input, Action::replace);
    EXPECT_EQ(due.empty(), (event_.row.flags & kOpSubstituted) == 0);
    return !due.empty() && make_replacement(plan_, event_, due[0]);
  }

 private:
  RerunPlan plan_ = make_plan();
  OpEvent event_;
};

TEST_F(Substitution, FollowsStridesAndLeavesHolesAlone) {
  std::array<float, 7> memory{};
  give(&memory[1], {2, 2}, {1, 3});
  EXPECT_TRUE(replace());
  EXPECT_EQ(memory, (std::array<float, 7>{0, 1, 3, 0, 2, 4, 0}));
}

TEST_F(Substitution, LeavesOtherRanksAlone) {
  std::array<float, 4> memory{};
  give(memory.data(), {2, 2}, {2, 1});
  EXPECT_FALSE(replace(1));
}

TEST_F(Substitution, RefusesATensorOfAnotherSize) {
  std::array<float, 2> memory{};
  give(memory.data(), {1, 2}, {2, 1});
  EXPECT_FALSE(replace());
}

TEST_F(Substitution, RefusesMemoryThatIsSharedAsAMappedFileIs) {
  void* memory = mmap(nullptr, 16, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  Operand& input = give(memory, {2, 2}, {2, 1});
  input.storage = std::make_shared<Storage>(memory, 16);
  input.storage->exposed = true;
  EXPECT_FALSE(replace());
  munmap(memory, 16);
}

}  // namespace
}  // namespace numtrace
