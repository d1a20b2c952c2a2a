#include "inject/api/build_facts.h"

#include <map>
#include <mutex>
#include <set>

#include "inject/api/compiler_flags.h"
#include "inject/recorder/float_mode.h"
#include "inject/recorder/json_writer.h"
#include "inject/recorder/per_process.h"
#include "util/text.h"

namespace numtrace::api {
namespace {

constexpr int32_t kFastMath = 1;
constexpr int32_t kFiniteMathOnly = 2;
constexpr int32_t kFusedMultiplyAdd = 4;

// Files may be compiled differently and threads may differ in mode, so a key has a set of values.
struct BuildFacts {
  void add(Recorder& recorder, const char* key, const std::string& value) {
    if (!values[key].insert(value).second) return;
    std::string text;
    for (const std::string& each : values[key]) text.append(text.empty() ? "" : "; ").append(each);
    recorder.set_manifest(key, text);
  }

  std::mutex mutex;
  std::set<const char*> files;
  std::set<std::string> binaries;
  std::map<std::string_view, std::set<std::string>> values;
};

}  // namespace

void note_build(Recorder& recorder, const numtrace_site_v1& site) {
  BuildFacts& facts = PerProcess<BuildFacts>::get();
  {
    const std::lock_guard lock(facts.mutex);
    facts.add(recorder, "float_mode", describe_float_mode());
    if (!facts.files.insert(site.file).second) return;
  }
  // This takes the loader's lock, so ours is not held: a mark in a library's constructor takes the
  // two in the other order.
  const std::string binary = binary_holding(site.file);
  const std::lock_guard lock(facts.mutex);
  facts.add(recorder, "compiler", std::string(trim(site.compiler)));
  if (!facts.binaries.insert(binary).second) return;
  for (const std::string& flags : recorded_compiler_flags(binary)) {
    facts.add(recorder, "compiler.flags", flags);
  }
}

std::string settings_at(const numtrace_site_v1& site) {
  std::string text;
  JsonWriter json(text);
  json.begin_object();
  json.key("fast_math").boolean((site.math & kFastMath) != 0);
  json.key("finite_math_only").boolean((site.math & kFiniteMathOnly) != 0);
  json.key("fma").boolean((site.math & kFusedMultiplyAdd) != 0);
  json.key("flush_denormal").boolean(flushes_denormals());
  json.end_object();
  return text;
}

}  // namespace numtrace::api
