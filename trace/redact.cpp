#include "trace/redact.h"

#include <algorithm>
#include <array>

#include "trace/text.h"

namespace numtrace {
namespace {

constexpr size_t kShortestSecret = 8;
constexpr size_t kShortestToken = 20;

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_alphanumeric(char c) { return is_upper(c) || is_lower(c) || (c >= '0' && c <= '9'); }
bool is_word_letter(char c) { return is_alphanumeric(c) || c == '_' || c == '-' || c == '.'; }

// "--hfAPI_key" gives "hf", "api", "key".
std::vector<std::string> name_parts(std::string_view name) {
  std::vector<std::string> parts;
  char previous = '-';
  for (const char c : name) {
    if (is_alphanumeric(c)) {
      if (!is_alphanumeric(previous) || (is_upper(c) && is_lower(previous))) parts.emplace_back();
      parts.back() += is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
    }
    previous = c;
  }
  return parts;
}

bool looks_like_token(std::string_view word) {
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

void redact_variable_values(std::string& text) {
  for (const std::string& entry : environment_entries()) {
    const size_t equals = entry.find('=');
    if (equals == std::string::npos || !is_secret_name(entry.substr(0, equals))) continue;
    const std::string value = entry.substr(equals + 1);
    if (value.size() < kShortestSecret) continue;
    for (size_t at = 0; (at = text.find(value, at)) != std::string::npos; at += kRedacted.size()) {
      text.replace(at, value.size(), kRedacted);
    }
  }
}

void redact_url_credentials(std::string& text) {
  for (size_t at = 0; (at = text.find("://", at)) != std::string::npos;) {
    at += 3;
    const size_t sign = text.substr(at, text.find_first_of("/ ", at) - at).rfind('@');
    if (sign != std::string::npos) text.replace(at, sign, kRedacted);
  }
}

// Where the value lies that follows a secret's name ending at `at`, as in key=v, "key": "v" or
// --key v. `whole` says that the name began the argument, whose rest is then all value.
std::pair<size_t, size_t> value_after(std::string_view text, size_t at, bool is_flag, bool whole) {
  const size_t start = std::min(text.find_first_not_of("\"'\\=: ", at), text.size());
  const auto between = text.substr(at, start - at);
  if (between.find_first_of(is_flag ? "=: " : "=:") == std::string_view::npos) return {at, at};
  const bool quoted = between.back() == '"' || between.back() == '\'';
  if (quoted) return {start, std::min(text.find(between.back(), start), text.size())};
  if (between.find(':') != std::string_view::npos || (whole && is_flag)) {
    return {start, text.size()};  // "Authorization: Bearer abc"
  }
  return {start, std::min(text.find_first_of(" &;\"'", start), text.size())};
}

void redact_words(std::string& text) {
  for (size_t at = 0; at < text.size();) {
    size_t end = at;
    while (end < text.size() && is_word_letter(text[end])) ++end;
    const std::string_view word = std::string_view(text).substr(at, end - at);
    std::pair secret{end, end};
    if (looks_like_token(word)) {
      secret = {at, end};
    } else if (is_secret_name(word)) {
      secret = value_after(text, end, word.starts_with('-'), at == 0);
    }
    if (secret.first == secret.second) {
      at = end + 1;
    } else {
      text.replace(secret.first, secret.second - secret.first, kRedacted);
      at = secret.first + kRedacted.size();
    }
  }
}

}  // namespace

bool is_secret_name(std::string_view name) {
  // Only the ending counts: --max-tokens, --tokenizer and --pad-token-id are no secrets.
  constexpr auto kEndings = std::to_array<std::string_view>(
      {"token", "secret", "password", "passwd", "passphrase", "apikey", "accesskey", "secretkey",
       "credential", "credentials", "authorization", "cookie"});
  constexpr auto kWords =
      std::to_array<std::string_view>({"key", "auth", "pass", "pat", "sig", "signature"});
  const auto parts = name_parts(name);
  if (parts.empty()) return false;
  const std::string& last = parts.back();
  return std::ranges::find(kWords, last) != kWords.end() ||
         std::ranges::any_of(kEndings, [&](auto ending) { return last.ends_with(ending); });
}

std::string redact_text(std::string_view text) {
  std::string result(text);
  redact_variable_values(result);
  redact_url_credentials(result);
  redact_words(result);
  return result;
}

std::vector<std::string> redact_command(const std::vector<std::string>& command) {
  std::vector<std::string> result;
  bool secret_follows = false;
  for (const std::string& argument : command) {
    const bool is_secret = secret_follows && !argument.starts_with("--");
    result.push_back(is_secret ? std::string(kRedacted) : redact_text(argument));
    secret_follows = argument.starts_with('-') && std::ranges::all_of(argument, is_word_letter) &&
                     is_secret_name(argument);
  }
  return result;
}

}  // namespace numtrace
