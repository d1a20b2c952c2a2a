#include "cli/verb.h"

#include <fmt/core.h>

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "util/text.h"

namespace numtrace {
namespace {

namespace po = boost::program_options;

po::options_description describe_flags(const Verb& verb) {
  constexpr unsigned kColumns = 100;
  po::options_description description("Options", kColumns);
  for (const Flag& flag : verb.flags) {
    const std::string names = flag.letter == 0 ? flag.name : flag.name + ',' + flag.letter;
    if (flag.placeholder.empty()) {
      description.add_options()(names.c_str(), flag.help.c_str());
    } else {
      description.add_options()(
          names.c_str(), po::value<std::string>()->value_name(flag.placeholder), flag.help.c_str());
    }
  }
  description.add_options()("help,h", "show this text");
  return description;
}

// From the first word that is no flag on, all belong to the command, whatever they look like.
std::vector<po::option> take_command(std::vector<std::string>& words) {
  std::vector<po::option> operands;
  // Boost also offers a flag's value, alone, to see whether it looks like a flag.
  if (words.size() < 2 || words.front().starts_with('-')) return operands;
  for (auto& word : std::exchange(words, {})) {
    operands.emplace_back().value.push_back(std::move(word));
  }
  return operands;
}

std::string usage_line(const Verb& verb) {
  return std::string(trim(fmt::format("numtrace {} [options] {}", verb.name, verb.operands)));
}

}  // namespace

std::optional<std::string> Arguments::value(std::string_view flag) const {
  const auto found = flags.find(flag);
  return found == flags.end() ? std::nullopt : std::optional(found->second);
}

std::optional<uint64_t> Arguments::number(std::string_view flag) const {
  const auto text = value(flag);
  if (!text) return std::nullopt;
  if (const auto parsed = parse_unsigned(*text)) return parsed;
  throw std::invalid_argument(fmt::format("--{}: '{}' is not a whole number", flag, *text));
}

Arguments parse_arguments(const Verb& verb, const std::vector<std::string>& words) {
  const auto description = describe_flags(verb);
  po::command_line_parser parser(words);
  // An abbreviation that works today would stop working when a flag is added.
  parser.options(description)
      .style(po::command_line_style::unix_style & ~po::command_line_style::allow_guessing);
  if (verb.takes_command) parser.extra_style_parser(take_command);

  Arguments arguments;
  for (const po::option& option : parser.run().options) {
    const std::string value = option.value.empty() ? "1" : option.value.front();
    if (option.string_key.empty()) {
      arguments.operands.push_back(value);
    } else if (!arguments.flags.emplace(option.string_key, value).second) {
      throw std::invalid_argument(fmt::format("--{} is given twice", option.string_key));
    }
  }
  const size_t count = arguments.operands.size();
  if (count > verb.max_operands || (count < verb.min_operands && !arguments.has("help"))) {
    throw std::invalid_argument("usage: " + usage_line(verb));
  }
  return arguments;
}

std::string help_text(const Verb& verb) {
  std::ostringstream flags;
  flags << describe_flags(verb);
  return fmt::format("{}.\n\nUsage: {}\n\n{}\nExample:\n  {}\n", verb.summary, usage_line(verb),
                     flags.str(), verb.example);
}

}  // namespace numtrace
