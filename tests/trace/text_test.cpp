#include <gtest/gtest.h>

#include <cstdlib>

#include "trace/quoting.h"
#include "trace/redact.h"
#include "trace/text.h"

namespace numtrace {
namespace {

// Arguments are separated by '|'.
std::string redacted(std::string_view command) {
  const auto words = split(command, '|');
  std::string result;
  for (const auto& word : redact_command({words.begin(), words.end()})) result += word + "|";
  result.pop_back();
  return result;
}

TEST(Redact, TakesOutTheValuesOfSecretOptions) {
  EXPECT_EQ(redacted("run|--token|abc|--lr|3"), "run|--token|<redacted>|--lr|3");
  EXPECT_EQ(redacted("--hfApiKey=a b c"), "--hfApiKey=<redacted>");
  EXPECT_EQ(redacted("env|HF_TOKEN=abc|python"), "env|HF_TOKEN=<redacted>|python");
  EXPECT_EQ(redacted("sh|-c|run --password abc --lr 3"), "sh|-c|run --password <redacted> --lr 3");
  EXPECT_EQ(redacted(R"({"api_key": "a b", "n": 1})"), R"({"api_key": "<redacted>", "n": 1})");
  EXPECT_EQ(redacted("-H|Authorization: Bearer abc"), "-H|Authorization: <redacted>");
  EXPECT_EQ(redacted("pretrained=gpt2,token=abc"), "pretrained=gpt2,token=<redacted>");
}

TEST(Redact, TakesOutTokensAndCredentialsWhereverTheyStand) {
  const std::string token = "hf_" + std::string(34, 'x');
  EXPECT_EQ(redacted("login|" + token), "login|<redacted>");
  EXPECT_EQ(redacted("s3://me:pw@host/a?sig=abc&b=1"), "s3://<redacted>@host/a?sig=<redacted>&b=1");
  setenv("MY_SERVICE_SECRET", "correct-horse", 1);
  EXPECT_EQ(redacted("-x|correct-horse"), "-x|<redacted>");
}

TEST(Redact, LeavesOrdinaryCommandsAlone) {
  for (const auto* command :
       {"run|--max-tokens|9|--tokenizer|gpt2|--pad-token-id=0", "hf_llama_finetune_config.yaml",
        "--use-auth-token|--fast", "--monkey|3|https://host/a@b", "python|-c|print(1)"}) {
    EXPECT_EQ(redacted(command), command);
  }
}

TEST(Quoting, PrintableTextCannotSteerATerminal) {
  EXPECT_EQ(printable("größe 名"), "größe 名");
  EXPECT_EQ(printable("a\033[2J\n\xff\xc2\x9b"), R"(a\x1b[2J\x0a\xff\xc2\x9b)");
}

TEST(Quoting, AWordStaysOneWord) {
  EXPECT_EQ(shell_command({"python", "a b", "", "$(x)", "it's"}),
            R"(python 'a b' '' '$(x)' 'it'\''s')");
  EXPECT_EQ(shell_quote("a\n'\\"), R"($'a\x0a'\'$'\\')");
}

}  // namespace
}  // namespace numtrace
