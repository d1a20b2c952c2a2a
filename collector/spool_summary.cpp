#include "collector/spool_summary.h"

#include <array>
#include <csignal>
#include <utility>

namespace numtrace {
namespace {

std::string signal_name(int number) {
  constexpr auto kNames = std::to_array<std::pair<int, const char*>>({
      {SIGHUP, "SIGHUP"},
      {SIGINT, "SIGINT"},
      {SIGQUIT, "SIGQUIT"},
      {SIGILL, "SIGILL"},
      {SIGABRT, "SIGABRT"},
      {SIGBUS, "SIGBUS"},
      {SIGFPE, "SIGFPE"},
      {SIGKILL, "SIGKILL"},
      {SIGSEGV, "SIGSEGV"},
      {SIGPIPE, "SIGPIPE"},
      {SIGTERM, "SIGTERM"},
  });
  for (const auto& [known, name] : kNames) {
    if (known == number) return name;
  }
  return "signal " + std::to_string(number);
}

}  // namespace

SpoolSummary summarize_spool(const std::filesystem::path& path) {
  SpoolReader reader(path);
  SpoolSummary summary;
  summary.path = path;
  summary.state = reader.state();
  std::vector<std::string> strings{""};
  while (auto frame = reader.next()) {
    if (frame->type() == FrameType::op) {
      summary.has_operators = true;
      return summary;
    }
    if (frame->type() == FrameType::manifest) add_manifest_frame(summary.manifest, *frame);
    if (frame->type() == FrameType::string) strings.emplace_back(frame->text());
    if (frame->type() == FrameType::gap) {
      const auto gap = frame->take<Gap>();
      if (gap.reason < strings.size() && !summary.hides_values) {
        summary.why_empty = strings[gap.reason];
      }
      summary.hides_values = summary.hides_values || hides_values(gap.kind);
    }
  }
  if (reader.damaged()) summary.why_empty = "its spool is damaged";
  if (!summary.state.failure.empty()) summary.why_empty = summary.state.failure;
  summary.hides_values |= reader.damaged() || !summary.state.failure.empty();
  return summary;
}

void add_manifest_frame(Manifest& manifest, const Frame& frame) {
  const std::string_view text = frame.text();
  const size_t separator = text.find('\0');
  if (separator == std::string_view::npos) throw SpoolError("a manifest entry has no value");
  manifest[std::string(text.substr(0, separator))] = text.substr(separator + 1);
}

std::string describe_ending(Ending ending) {
  if (ending.kind == EndingKind::exited) return "exited with status " + std::to_string(ending.code);
  if (ending.kind == EndingKind::signaled) return "was killed by " + signal_name(ending.code);
  return "was killed or crashed";
}

}  // namespace numtrace
