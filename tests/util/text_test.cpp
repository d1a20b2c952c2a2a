#include <gtest/gtest.h>

#include <cstdlib>

#include "util/glob.h"
#include "util/quoting.h"
#include "util/redact.h"
#include "util/text.h"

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

TEST(Redact, FindsASecretHoweverItIsLaidOut) {
  setenv("HF_TOKEN_WRITE", "first-S3CR3T", 1);
  for (const auto* command : {
           "run --token \\\n  S3CR3T --lr 3",
           "run --token\tS3CR3T",
           "run --token\r\n'a S3CR3T'",
           "run --token = S3CR3T",
           R"(run --token a"b S3CR3T"c)",
           R"(run --token a\ S3CR3T)",
           R"(run --token "a\" S3CR3T")",
           R"x(run --token "$(echo "a S3CR3T")")x",
           "run --token $(echo S3CR3T)",
           "cd x && export DB_PASSWORD=a&b;S3CR3T",
           "db.password=a&b S3CR3T",
           "--env=API_KEY=a S3CR3T",
           "+logger.api_key='a' S3CR3T",
           "postgres://me:S3CR3T/a@db/x",
           "postgres://me:a@b/S3CR3T@db/x",
           "https://S3CR3T@host/repo",
           "Server=db;Pwd=S3CR3T;",
           "--private-key|-----BEGIN KEY----- S3CR3T",
           "--pem|-----BEGIN KEY-----\nS3CR3T",
           "--password|--S3CR3T",
           "--password|-S3CR3T",
           "--password2|S3CR3T",
           "--token=|S3CR3T",
           "--token|=|S3CR3T",
           "--api-keys|one|S3CR3T|--lr|3",
           "--secret-key-base|S3CR3T",
           "configure|set|aws_secret_access_key|S3CR3T",
           "aws configure set aws_secret_access_key S3CR3T",
           "curl|-u|me:S3CR3T",
           "curl --user me:S3CR3T host",
           "--header|Bearer S3CR3T",
           "--login|first-S3CR3T",
           R"(os.environ["HF_TOKEN"] = "S3CR3T")",
           R"(os.environ.setdefault('HF_TOKEN', 'S3CR3T'))",
           R"(run(["tool", "--token", "S3CR3T"]))",
           R"(x = login(token=f"""a S3CR3T"""))",
           R"(echo "{\"api_key\": \"a S3CR3T\"}")",
           R"({"secrets": ["a", "S3CR3T"]})",
           "db:\n  password: >\n    a S3CR3T",
       }) {
    EXPECT_EQ(redacted(command).find("S3CR3T"), std::string::npos) << redacted(command);
  }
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
        "--use-auth-token|--fast", "--monkey|3|https://host/a@b", "python|-c|print(1)",
        "python|-u|token_model.py|data/train.jsonl", "--token-dropout|0.1|--token-path|~/.token",
        "--num-key-value-heads|8|--max-new-tokens=9", "http://localhost:8000/a@b"}) {
    EXPECT_EQ(redacted(command), command);
  }
}

TEST(Quoting, PrintableTextCannotSteerATerminal) {
  EXPECT_EQ(printable("größe 名"), "größe 名");
  EXPECT_EQ(printable("a\033[2J\n\xff\xc2\x9b"), R"(a\x1b[2J\x0a\xff\xc2\x9b)");
}

TEST(Quoting, MalformedCharactersAreSpelledOut) {
  EXPECT_EQ(printable("\xc0\xaf \xed\xa0\x80"), R"(\xc0\xaf \xed\xa0\x80)");
  EXPECT_EQ(printable("\U0001f600\xf4\x90\x80\x80\xe5\x90"),
            "\U0001f600"
            R"(\xf4\x90\x80\x80\xe5\x90)");
}

TEST(Glob, OnlyStarAndQuestionMarkAreSpecial) {
  EXPECT_TRUE(glob_matches("layer[?]*", "layer[0]/.mm"));
  EXPECT_TRUE(glob_matches("a\\*", "a\\b"));
  EXPECT_FALSE(glob_matches("layer[0]", "layer0"));
}

TEST(Glob, ManyStarsTakeLittleTime) {
  EXPECT_FALSE(glob_matches("*a*a*a*a*a*a*a*a*a*a*a*a*b", std::string(5000, 'a')));
}

TEST(Quoting, AWordStaysOneWord) {
  EXPECT_EQ(shell_command({"python", "a b", "", "$(x)", "it's"}),
            R"(python 'a b' '' '$(x)' 'it'\''s')");
  EXPECT_EQ(shell_quote("a\n'\\"), R"($'a\x0a'\'$'\\')");
}

}  // namespace
}  // namespace numtrace
