#include "prover/command.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "prover/sandbox/sandbox.h"
#include "trace/recorded_variables.h"
#include "util/file.h"
#include "util/quoting.h"
#include "util/redact.h"
#include "util/text.h"

namespace numtrace {
namespace {

// A bare name such as `python` or `torchrun` is looked for in the recorded Python environment.
std::string resolve_program(const Run& run, const std::string& program) {
  const std::filesystem::path python = common_manifest_value(run, "python.executable");
  const auto sibling = python.parent_path() / program;
  std::error_code ignored;
  const bool is_there = program.find('/') == std::string::npos && python.is_absolute() &&
                        std::filesystem::is_regular_file(sibling, ignored);
  return is_there ? sibling.string() : program;
}

}  // namespace

std::string common_manifest_value(const Run& run, const std::string& key) {
  std::optional<std::string> common;
  for (const Process& process : run.processes) {
    if (process.op_count == 0) continue;
    const auto found = process.manifest.find(key);
    const std::string value = found == process.manifest.end() ? "" : found->second;
    if (common.value_or(value) != value) return {};
    common = value;
  }
  return common.value_or("");
}

std::vector<std::string> Command::environment() const {
  std::vector<std::string> entries = environment_entries();
  std::erase_if(entries, [&](const std::string& entry) {
    const std::string name = entry.substr(0, entry.find('='));
    return variables.contains(name) || name.starts_with("NUMTRACE_");
  });
  for (const auto& [name, value] : variables) {
    if (!value.empty()) entries.push_back(fmt::format("{}={}", name, value));
  }
  return entries;
}

std::string Command::description() const {
  std::vector<std::string> unset;
  std::vector<std::string> set;
  for (const auto& [name, value] : variables) {
    if (value.empty()) {
      unset.push_back("-u " + name);
    } else {
      set.push_back(fmt::format("{}={}", name, shell_quote(value)));
    }
  }
  std::vector<std::string> parts{"env -C " + shell_quote(directory.string())};
  parts.insert(parts.end(), unset.begin(), unset.end());
  parts.insert(parts.end(), set.begin(), set.end());
  return fmt::format("{} {}", fmt::join(parts, " "), shell_command(words));
}

Command recorded_command(const Run& run, const std::string& flag) {
  const auto require = [&](bool holds, const std::string& otherwise) {
    if (holds) return;
    throw std::runtime_error(
        fmt::format("{}: {}; give the command with {}", run.path.string(), otherwise, flag));
  };
  const auto is_whole = [](const std::string& text) {
    return text.find(kRedacted) == std::string::npos && text.find('\0') == std::string::npos;
  };
  require(!run.command.empty(), "no command is recorded");
  require(std::ranges::all_of(run.command, is_whole), "secrets were taken out of its command");
  require(common_manifest_value(run, "node_count").empty(), "the run had several nodes");

  Command command{.words = run.command};
  command.words[0] = resolve_program(run, run.command[0]);
  if (const auto found = run.manifest.find("directory"); found != run.manifest.end()) {
    command.directory = found->second;
  }
  std::error_code ignored;
  require(std::filesystem::is_directory(command.directory, ignored),
          fmt::format("it ran in '{}', which is no folder here", command.directory.string()));
  // Only variables on our own list are taken, since a forged trace could name LD_PRELOAD.
  for (const std::string_view listed : kRecordedVariables) {
    const std::string name(listed);
    const std::string value = common_manifest_value(run, "env." + name);
    require(is_whole(value), "a secret was taken out of " + name);
    if (!value.empty() || !environment_variable(name.c_str()).empty()) {
      command.variables[name] = value;
    }
  }
  return command;
}

int run_logged(const Command& command, const std::filesystem::path& log,
               const std::filesystem::path& proof_folder) {
  return run_sandboxed({command.words, command.environment(), command.directory, log},
                       proof_folder);
}

std::string last_log_line(const std::filesystem::path& log) {
  const std::string text = read_file(log);
  std::string_view last;
  for (const std::string_view line : split(text, '\n')) {
    if (trim(line).empty()) continue;
    if (last.empty() || !line.starts_with("numtrace: ")) last = trim(line);
  }
  constexpr size_t kLongest = 200;
  return std::string(last.substr(0, kLongest));
}

}  // namespace numtrace
