#include "util/secret_names.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <vector>

namespace numtrace {
namespace {

using Words = std::span<const std::string_view>;

// A part of a name may end in one of these.
constexpr auto kSecretEndings = std::to_array<std::string_view>(
    {"token", "secret", "password", "passwd", "passphrase", "apikey", "accesskey", "secretkey",
     "privatekey", "credential", "credentials", "authorization", "cookie"});
// These count only as the whole last part: --num-key-value-heads and --monkey are no secrets.
constexpr auto kSecretLastWords = std::to_array<std::string_view>(
    {"key", "auth", "pass", "pat", "pw", "pwd", "creds", "jwt", "sig", "signature"});
constexpr auto kKindsOfKey = std::to_array<std::string_view>(
    {"api", "access", "secret", "private", "auth", "bearer", "license", "ssh", "hf", "account"});
// A name that ends in one of these is about a secret, or about a model's tokens.
constexpr auto kHarmlessLastWords = std::to_array<std::string_view>(
    {"id", "ids", "file", "path", "dir", "folder", "cache", "name", "type", "mode", "method",
     "strategy", "pattern", "column", "field", "env"});

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_among(std::string_view word, Words words) {
  return std::ranges::find(words, word) != words.end();
}
bool has_secret_ending(std::string_view part) {
  return std::ranges::any_of(kSecretEndings, [&](auto ending) { return part.ends_with(ending); });
}

// "--hfAPI_key2" gives "hf", "api", "key".
std::vector<std::string> name_parts(std::string_view name) {
  std::vector<std::string> parts;
  char previous = '-';
  for (const char c : name) {
    if (is_upper(c) || is_lower(c)) {
      if (is_upper(c) ? !is_upper(previous) : !is_upper(previous) && !is_lower(previous)) {
        parts.emplace_back();
      }
      parts.back() += is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
    }
    previous = c;
  }
  return parts;
}

bool is_setting(std::string_view value) {
  constexpr size_t kShortestSecret = 6;
  constexpr size_t kLongestNumber = 10;
  const bool is_number =
      value.size() <= kLongestNumber && value.find_first_not_of("0123456789.e-") == value.npos;
  return value.size() < kShortestSecret || is_number;
}

}  // namespace

bool is_alphanumeric(char c) { return is_upper(c) || is_lower(c) || (c >= '0' && c <= '9'); }

Secrecy secrecy_of(std::string_view name) {
  const auto parts = name_parts(name);
  if (parts.empty() || name == "PWD") return Secrecy::none;
  const std::string_view last = parts.back();
  if (is_among(last, kSecretLastWords) || has_secret_ending(last)) return Secrecy::certain;
  if (is_among(last, kHarmlessLastWords)) return Secrecy::none;
  const auto is_secret_part = [&](size_t index, std::string_view part) {
    return has_secret_ending(part) ||
           (part == "key" && index > 0 && is_among(parts[index - 1], kKindsOfKey));
  };
  if (last.ends_with('s') && is_secret_part(parts.size() - 1, last.substr(0, last.size() - 1))) {
    // Mostly a model's, as in --max-tokens and --special-tokens.
    const bool are_credentials = parts.size() > 1 && is_among(parts[parts.size() - 2], kKindsOfKey);
    return last != "tokens" || are_credentials ? Secrecy::several : Secrecy::none;
  }
  for (size_t index = 0; index < parts.size(); ++index) {
    if (is_secret_part(index, parts[index])) return Secrecy::likely;
  }
  return Secrecy::none;
}

bool is_secret(Secrecy secrecy, std::string_view value) {
  return secrecy == Secrecy::likely ? !is_setting(value) : secrecy != Secrecy::none;
}

bool looks_like_token(std::string_view word) {
  constexpr size_t kShortestToken = 20;
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"hf_", "sk-", "ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "xoxb-",
       "xoxp-", "AKIA", "ASIA", "AIza", "eyJ", "pypi-", "nvapi-", "wandb_v1_"});
  // Unlike "hf_llama_finetune_config.yaml", a token has a long stretch without separators, or
  // capitals.
  size_t stretch = 0;
  const bool random = std::ranges::any_of(word, [&](char c) {
    stretch = is_alphanumeric(c) ? stretch + 1 : 0;
    return stretch >= 16 || is_upper(c);
  });
  return word.size() >= kShortestToken && random &&
         std::ranges::any_of(kPrefixes, [&](auto prefix) { return word.starts_with(prefix); });
}

}  // namespace numtrace
