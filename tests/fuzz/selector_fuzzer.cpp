#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <tuple>

#include "trace/selector.h"
#include "util/quoting.h"
#include "util/redact.h"
#include "util/text.h"

// The first line is a selector, and the last the names that it is held against.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace numtrace;
  const auto lines = split({reinterpret_cast<const char*>(data), size}, '\n');
  const std::string_view name = lines.back();
  try {
    std::ignore = Selector::parse(lines.front()).matches({name, lines, name, name});
  } catch (const std::invalid_argument&) {
  }
  const std::string shown = printable(redact_text(name));
  if (printable(shown) != shown) std::abort();
  return 0;
}
