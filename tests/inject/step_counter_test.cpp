#include "inject/recorder/step_counter.h"

#include <gtest/gtest.h>

#include <array>
#include <string>
#include <string_view>

namespace numtrace {
namespace {

// Plays a program, and returns the step of each of its root calls. A small letter calls that
// module and its capital frees it; '+' makes an optimizer, '.' steps it, and '|' forks.
std::string steps_of(std::string_view program) {
  StepCounter counter;
  const std::array<char, 26> modules{};
  bool optimizer_exists = false;
  std::string steps;
  for (const char letter : program) {
    if (letter == '+') {
      optimizer_exists = true;
    } else if (letter == '.') {
      counter.count(StepEvent::optimizer_step);
    } else if (letter == '|') {
      counter.restart();
    } else if (letter < 'a') {
      counter.forget_module(&modules.at(letter - 'A'));
    } else {
      counter.count(counter.classify({&modules.at(letter - 'a'), optimizer_exists}));
      steps += std::to_string(counter.step());
    }
  }
  return steps;
}

TEST(Steps, EachBatchOfAnEvaluationHasOne) {
  EXPECT_EQ(steps_of("aaa"), "012");
  EXPECT_EQ(steps_of("ababab"), "001122");
}

TEST(Steps, AnEncoderSharesOneWithTheFirstToken) { EXPECT_EQ(steps_of("eddded"), "001223"); }

TEST(Steps, OnceThereIsAnOptimizerOnlyItEndsThem) {
  EXPECT_EQ(steps_of("+aa.aa.aaa"), "0011222");
  EXPECT_EQ(steps_of("aa+aa.a"), "01112");
}

TEST(Steps, ANewModuleAtAnOldAddressIsNotCalledAgain) { EXPECT_EQ(steps_of("aAaAaa"), "0001"); }

TEST(Steps, AForkedChildCountsAnewButKnowsWhichModulesWereCalled) {
  EXPECT_EQ(steps_of("aaa|ba"), "01201");
}

TEST(Steps, ACapturedCallCountsAtEachReplay) {
  StepCounter counter;
  const int model = 0;
  EXPECT_FALSE(counter.count(counter.classify({&model})));
  const StepEvent captured = counter.classify({&model});
  EXPECT_EQ(counter.step(), 0U);
  EXPECT_TRUE(counter.count(captured));
  EXPECT_TRUE(counter.count(captured));
  EXPECT_EQ(counter.step(), 2U);
  EXPECT_EQ(counter.root_calls(), 3U);
}

TEST(Steps, WithoutModulesOnlyTheProgramEndsThem) {
  StepCounter counter;
  EXPECT_FALSE(counter.count(counter.classify({})));
  EXPECT_FALSE(counter.count(counter.classify({})));
  EXPECT_FALSE(counter.has_optimizer());
  EXPECT_TRUE(counter.count(StepEvent::optimizer_step));
  EXPECT_TRUE(counter.has_optimizer());
  EXPECT_EQ(counter.optimizer_steps(), 1U);
  EXPECT_EQ(counter.root_calls(), 2U);
}

TEST(Steps, AnOptimizerIsKnownBeforeItsFirstStep) {
  StepCounter counter;
  const int model = 0;
  counter.classify({&model, false});
  EXPECT_FALSE(counter.has_optimizer());
  counter.classify({&model, true});
  EXPECT_TRUE(counter.has_optimizer());
}

}  // namespace
}  // namespace numtrace
