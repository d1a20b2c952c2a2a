// An argument may be a value, a shell script, Python or JSON. Where it is unclear how far a secret
// goes, too much is taken out: that costs only `prove` its recorded command.

#include "util/redact.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "util/secret_names.h"
#include "util/text.h"

namespace numtrace {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";
constexpr size_t kShortestInsideText = 8;  // Of a variable's value.
constexpr size_t kNowhere = std::string_view::npos;

struct Stretch {
  size_t begin = 0;
  size_t end = 0;
};

bool is_word_letter(char c) { return is_alphanumeric(c) || c == '_' || c == '-' || c == '.'; }
bool is_quote(char c) { return c == '"' || c == '\''; }
bool holds_any(std::string_view text, std::string_view letters) {
  return text.find_first_of(letters) != kNowhere;
}

// Unlike "-----BEGIN KEY-----" or "--x9Fq".
bool looks_like_option(std::string_view text) {
  const std::string_view name = text.substr(0, text.find('='));
  return name.size() > 2 && name.starts_with("--") && name[2] != '-' &&
         std::ranges::all_of(name,
                             [](char c) { return is_word_letter(c) && (c < 'A' || c > 'Z'); });
}

// As in `curl -u name:password`.
bool takes_login(std::string_view option) {
  return option == "-u" || (option.starts_with("--") && option.ends_with("user"));
}

std::vector<std::string> secret_variable_values() {
  std::vector<std::string> values;
  for (const std::string& entry : environment_entries()) {
    const size_t equals = entry.find('=');
    if (equals == kNowhere || secrecy_of(entry.substr(0, equals)) == Secrecy::none) continue;
    const std::string_view value = trim(std::string_view(entry).substr(equals + 1));
    if (is_secret(Secrecy::likely, value) || value.size() >= kShortestInsideText)
      values.emplace_back(value);
  }
  // One may be part of another.
  std::ranges::sort(values, std::greater{}, &std::string::size);
  return values;
}

void redact_variable_values(std::string& text) {
  for (const std::string& value : secret_variable_values()) {
    if (value.size() < kShortestInsideText && text != value && !text.ends_with('=' + value))
      continue;
    for (size_t at = 0; (at = text.find(value, at)) != kNowhere; at += kRedacted.size()) {
      text.replace(at, value.size(), kRedacted);
    }
  }
}

void redact_url_credentials(std::string& text) {
  for (size_t at = 0; (at = text.find("://", at)) != kNowhere;) {
    at += 3;
    // After "name:" comes a port, or a password that may hold any character.
    const std::string_view rest = std::string_view(text).substr(at);
    const std::string_view first = rest.substr(0, rest.find_first_of("/ \t\r\n"));
    const size_t colon = first.find(':');
    const bool has_password = colon != kNowhere && !parse_unsigned(first.substr(colon + 1));
    size_t sign = first.rfind('@');
    if (has_password && rest.find('@') != kNowhere) {
      sign = rest.substr(0, rest.find_first_of(kBlanks, rest.find('@'))).rfind('@');
    }
    if (sign != kNowhere) text.replace(at, sign, kRedacted);
  }
}

// Where a shell's word ends that begins at `at`, or with `in_list` a string of Python or JSON.
size_t end_of_word(std::string_view text, size_t at, bool in_list) {
  for (char quote = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') {
      ++at;
    } else if (quote != 0) {
      if (c == quote) quote = 0;
      if (quote == '"' && text.substr(at).starts_with("$(")) break;  // Quotes nest in there.
    } else if (is_quote(c)) {
      quote = c;
    } else if (c == '`' || c == '(' || c == '[' || c == '{' || c == '<') {
      break;  // It may go on past any blank.
    } else if (holds_any(kBlanks, {&c, 1}) || (in_list && holds_any(",)]}", {&c, 1}))) {
      return at;
    }
  }
  return text.size();
}

// Where the value lies that follows a secret's name: key=v, "key": "v", ["key"] = v, --key v, or
// "--key", "v". Empty if none does.
Stretch value_after(std::string_view text, Stretch name, Secrecy secrecy) {
  size_t at = name.end;
  const auto skip = [&](std::string_view letters) {
    const size_t from =
        std::exchange(at, std::min(text.find_first_not_of(letters, at), text.size()));
    return text.substr(from, at - from);
  };
  const bool is_option = text[name.begin] == '-';
  const bool is_quoted_name = holds_any(skip("\\\"']"), "\"'");
  const bool blank_before = !skip(" \t\r\n\\").empty();
  const std::string_view sign = skip(is_quoted_name ? "=:,>" : "=:>");
  const size_t after_sign = at;
  const bool blank_after = holds_any(skip(" \t\r\n\\"), kBlanks);
  if (!blank_after) at = after_sign;
  const bool is_spelled_as_key =
      text.substr(name.begin, name.end - name.begin).find('_') != kNowhere;
  if (at == text.size() || (sign.empty() && !(blank_before && (is_option || is_spelled_as_key)))) {
    return {};
  }

  const bool in_query = name.begin > 0 && holds_any(text.substr(name.begin - 1, 1), "?&") &&
                        text.substr(0, name.begin).find("://") != kNowhere;
  if (in_query) return {at, std::min(text.find_first_of("& \t\r\n", at), text.size())};
  const bool is_string = is_quote(text[at]);
  const size_t end = end_of_word(text, at, is_string && (is_quoted_name || name.begin > 0));
  const std::string_view value = text.substr(at, end - at);
  if (sign.empty() && !is_option) secrecy = Secrecy::likely;  // "for pad_token in"
  if (!is_secret(secrecy, value) || (sign.empty() && looks_like_option(value))) return {};

  const bool is_whole_argument = !holds_any(text.substr(0, name.begin), " \t\r\n\"'");
  const bool is_code = sign.starts_with('=') && blank_before;
  const bool is_header = sign.starts_with(':') && !is_string;        // "Authorization: Bearer abc"
  const bool is_escaped = text[at - 1] == '\\' || text[at] == '\\';  // Strings inside a string.
  if ((is_whole_argument && sign == "=") || is_code || is_header || is_escaped ||
      secrecy == Secrecy::several) {
    return {at, text.size()};
  }
  return is_string && value.size() > 1 && value.back() == value.front() ? Stretch{at + 1, end - 1}
                                                                        : Stretch{at, end};
}

Stretch secret_at(std::string_view text, Stretch place) {
  const std::string_view word = text.substr(place.begin, place.end - place.begin);
  if (looks_like_token(word)) return place;
  if (word.starts_with("-----BEGIN")) return {place.begin, text.size()};
  if (word == "Bearer" || takes_login(word)) {
    const size_t at = std::min(text.find_first_not_of("= \t\r\n\\", place.end), text.size());
    const size_t end = end_of_word(text, at, false);
    const bool is_login = word == "Bearer" || holds_any(text.substr(at, end - at), ":");
    return at > place.end && is_login ? Stretch{at, end} : Stretch{};
  }
  const Secrecy secrecy = secrecy_of(word);
  return secrecy == Secrecy::none ? Stretch{} : value_after(text, place, secrecy);
}

void redact_words(std::string& text) {
  for (size_t at = 0; at < text.size();) {
    size_t end = at;
    while (end < text.size() && is_word_letter(text[end])) ++end;
    const Stretch secret = secret_at(text, {at, end});
    if (secret.begin == secret.end) {
      at = end + 1;
    } else {
      text.replace(secret.begin, secret.end - secret.begin, kRedacted);
      at = secret.begin + kRedacted.size();
    }
  }
}

// Whether an argument is a name whose value is the next one: --token, token=, or hf.token.
Secrecy secrecy_of_next(std::string_view argument) {
  argument = trim(argument);
  const bool has_sign = argument.ends_with('=') || argument.ends_with(':');
  if (has_sign) argument.remove_suffix(1);
  if (!std::ranges::all_of(argument, is_word_letter)) return Secrecy::none;
  const Secrecy secrecy = secrecy_of(argument);
  if (has_sign || argument.starts_with('-')) return secrecy;
  // Without dashes it may as well be a file, such as token_model.py.
  return secrecy == Secrecy::certain ? Secrecy::likely : Secrecy::none;
}

}  // namespace

std::string redact_text(std::string_view text) {
  std::string result(text);
  redact_variable_values(result);
  redact_url_credentials(result);
  redact_words(result);
  return result;
}

std::vector<std::string> redact_command(const std::vector<std::string>& command) {
  std::vector<std::string> result;
  Secrecy expected = Secrecy::none;
  for (const std::string& argument : command) {
    if (argument == "=" || argument == "--") {
      result.push_back(argument);
      continue;
    }
    const bool is_login = !result.empty() && takes_login(result.back()) && holds_any(argument, ":");
    const bool is_value =
        is_login || (is_secret(expected, argument) && !looks_like_option(argument));
    result.push_back(is_value ? std::string(kRedacted) : redact_text(argument));
    if (is_value && expected == Secrecy::several) continue;
    expected = is_value && !argument.starts_with('-') ? Secrecy::none : secrecy_of_next(argument);
  }
  return result;
}

}  // namespace numtrace
