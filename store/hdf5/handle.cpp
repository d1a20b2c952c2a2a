#include "store/hdf5/handle.h"

#include "store/hdf5/crash_report.h"

namespace numtrace::hdf5 {
namespace {

herr_t keep_innermost(unsigned depth, const H5E_error2_t* error, void* reason) {
  if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(reason) = error->desc;
  return 0;
}

// The library wraps the system's message in a page of details.
std::string shorten_reason(const std::string& reason) {
  constexpr std::string_view kLead = "error message = '";
  const size_t lead = reason.find(kLead);
  if (lead == std::string::npos) return reason.substr(0, reason.find_first_of(":\n"));
  const size_t start = lead + kLead.size();
  return reason.substr(start, reason.find('\'', start) - start);
}

std::recursive_mutex& library_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

}  // namespace

void fail(std::string_view what) {
  std::string reason;
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &reason);
  throw Error(std::string(what) + (reason.empty() ? "" : ": " + shorten_reason(reason)));
}

Lock::Lock() : lock_(library_mutex()) {
  ++lock_depth;
  thread_local bool prepared = false;
  if (std::exchange(prepared, true)) return;
  H5dont_atexit();  // Its exit handler crashes on a file that could not be closed.
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5PLset_loading_state(0);  // A file must not be able to make us load a library.
}

Lock::~Lock() { --lock_depth; }

Handle::~Handle() {
  if (!is_open()) return;
  const Lock lock;
  H5Idec_ref(id_);
}

void Handle::close() {
  if (is_open()) check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)), "cannot finish writing");
}

}  // namespace numtrace::hdf5
