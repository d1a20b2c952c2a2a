#include "analyzer/accept/rules.h"

#include <gtest/gtest.h>

#include "analyzer/accept/gate.h"

namespace numtrace {
namespace {

Finding gelu_finding(double error) {
  return {.place = {.op = "aten::gelu", .module = "mlp.act"},
          .ops = {"aten::gelu"},
          .modules = {"mlp.act"},
          .output_error = error};
}

std::string refusal_of(std::string_view text) {
  try {
    parse_rules(text, "f.toml");
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Rules, ReadTheSameHoweverTheyAreWritten) {
  for (const std::string_view text : {
           "[[accept]]\nselect = \"op=gelu\"\ntolerance = 1e-3\nreason = \"a b\"\n",
           "\xef\xbb\xbf[[accept]]\r\nselect='op=gelu'\r\ntolerance=0.001\r\nreason='a b'",
           "[[\"accept\"]]\n'select' = '''op = gelu'''\ntolerance = 1E-3\n"
           "reason = \"\"\"\r\n  a\r\n  b\r\n\"\"\"",
           "accept = [{select = 'op=gelu', kind = ['introduced'], tolerance = 1e-3, reason = 'a "
           "b'}]",
       }) {
    const auto rules = parse_rules(text, "f.toml");
    EXPECT_EQ(acceptance_of(gelu_finding(1e-3), rules), (Acceptance{"f.toml:1", "a b"})) << text;
    EXPECT_EQ(acceptance_of(gelu_finding(2e-3), rules), std::nullopt) << text;
  }
}

TEST(Rules, ErrorsGiveTheLine) {
  const std::string rule = "# Known.\n[[accept]]\nselect = 'op=gelu'\nreason = 'a'\n";
  for (const auto& [text, start] : std::vector<std::pair<std::string, std::string>>{
           {rule + "tolerence = 1e-3", "f.toml:5: 'tolerence' is not one of"},
           {rule + "tolerance = '1e-3'", "f.toml:5: 'tolerance' needs a number"},
           {rule + "tolerance = nan", "f.toml:5: 'tolerance' needs a number"},
           {rule + "tolerance = true", "f.toml:5: 'tolerance' needs a number"},
           {rule + "tolerance = 0,001", "f.toml:5: "},
           {rule + "kind = 'odd'", "f.toml:5: the kind 'odd' is not one of introduced"},
           {rule + "kind = []", "f.toml:5: 'kind' is an empty list"},
           {rule + "[[accept]]\nselect = 'op=add'", "f.toml:5: this rule lacks reason"},
           {rule + "[[accept]]\nreason = 'a'", "f.toml:5: this rule lacks select"},
           {rule + "[[accept]]\nselect = 'gelu'", "f.toml:6: 'gelu' is not a selector term"},
           {"\n[accept]", "f.toml:2: found 'accept' where [[accept]] belongs"},
           {"\xff\xfe#", "f.toml is UTF-16"}}) {
    EXPECT_EQ(refusal_of(text).substr(0, start.size()), start);
  }
}

TEST(Rules, MustTakeInEveryModuleOfARegion) {
  Finding fused = gelu_finding(0.1);
  fused.ops.emplace_back("aten::add");
  fused.modules.emplace_back("mlp.out");
  const auto accepts = [&](const std::string& selector) {
    const auto rules = parse_rules("[[accept]]\nreason = 'a'\nselect = '" + selector + "'", "f");
    return acceptance_of(fused, rules).has_value();
  };
  EXPECT_FALSE(accepts("module=mlp.act"));
  EXPECT_TRUE(accepts("module=mlp"));
  EXPECT_TRUE(accepts("op=add"));
}

TEST(Gate, FailsFromItsLevelOn) {
  const auto statuses = [](const Result& result) {
    return std::vector{exit_status(result, FailOn::difference),
                       exit_status(result, FailOn::amplified),
                       exit_status(result, FailOn::diverged)};
  };
  EXPECT_EQ(statuses({.verdict = Verdict::identical}), (std::vector{0, 0, 0}));
  EXPECT_EQ(statuses({.verdict = Verdict::rounding}), (std::vector{1, 0, 0}));
  EXPECT_EQ(statuses({.verdict = Verdict::amplified}), (std::vector{1, 1, 0}));
  EXPECT_EQ(statuses({.verdict = Verdict::amplified, .doubts = {doubt::LostValues{0, 1}}}),
            (std::vector{1, 1, 2}));
  EXPECT_EQ(statuses({.verdict = Verdict::diverged}), (std::vector{1, 1, 1}));
  EXPECT_EQ(statuses({.verdict = Verdict::inconclusive}), (std::vector{2, 2, 2}));
}

}  // namespace
}  // namespace numtrace
