#include "trace/selector.h"

#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <stdexcept>

#include "trace/options.h"

namespace numtrace {
namespace {

bool selects(std::string_view text) {
  constexpr std::array<std::string_view, 2> kKernels{"memset", "sgemm<1, 2>"};
  return Selector::parse(text).matches({.op = "aten::addmm",
                                        .kernels = kKernels,
                                        .module = "blocks.10.mlp",
                                        .range = "train/layer/mm",
                                        .phase = Phase::backward,
                                        .step = 7,
                                        .rank = 1,
                                        .role = Role::output});
}

TEST(Selector, Matches) {
  for (const auto* text :
       {"op=addmm", "op=aten::addmm", "op=*mm", "op=bmm|add??", "kernel=sgemm*", "module=blocks.10",
        "module=blocks.*.mlp", "range=layer", "range=train/layer", "phase=back*", "step=0-3|7",
        "step=5-", " op = addmm , rank=1,role=output", "op=bmm;step=7"}) {
    EXPECT_TRUE(selects(text)) << text;
  }
}

TEST(Selector, DoesNotMatch) {
  for (const auto* text :
       {"op=add", "op=mm", "kernel=gemm*", "module=blocks.1", "module=mlp", "module=", "range=lay",
        "step=0-6|8-", "op=addmm,rank=0", "role=input"}) {
    EXPECT_FALSE(selects(text)) << text;
  }
  EXPECT_FALSE(Selector().matches({}));
}

TEST(Selector, RefusesWhatItDoesNotUnderstand) {
  for (const auto* text : {"", "addmm", "name=addmm", "op=a,", "phase=train", "role=both",
                           "step=", "step=3-1", "step=-1", "step=1-2-3", "rank=4294967296"}) {
    EXPECT_THROW(Selector::parse(text), std::invalid_argument) << text;
  }
}

TEST(Options, ComeFromVariables) {
  setenv("NUMTRACE_STEPS", "0,2-5,9-", 1);
  setenv("NUMTRACE_MAX_SIZE", "2G", 1);
  setenv("NUMTRACE_STEP", "1", 1);
  const RecordOptions options = options_from_environment();
  std::string steps;
  for (uint32_t step = 0; step < 11; ++step) steps += options.steps.contains(step) ? 'x' : '.';
  EXPECT_EQ(steps, "x.xxxx...xx");
  EXPECT_EQ(options.max_size, uint64_t{2} << 30U);
  EXPECT_EQ(unknown_variables(), std::vector<std::string>{"NUMTRACE_STEP"});
  for (const auto* size : {"G", "2X", "1.5G", "99999999999T"}) {
    setenv("NUMTRACE_MAX_SIZE", size, 1);
    EXPECT_THROW(options_from_environment(), std::invalid_argument) << size;
  }
}

}  // namespace
}  // namespace numtrace
