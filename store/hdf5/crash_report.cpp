#include "store/hdf5/crash_report.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <string_view>
#include <tuple>

namespace numtrace::hdf5 {
namespace {

int crash_exit_status = 0;

void on_crash(int number) {
  if (lock_depth == 0) {
    std::signal(number, SIG_DFL);
    std::raise(number);
    return;
  }
  constexpr std::string_view kLine = "numtrace: a trace is damaged (the HDF5 library crashed)\n";
  std::ignore = write(STDERR_FILENO, kLine.data(), kLine.size());
  _exit(crash_exit_status);
}

}  // namespace

void report_crashes(int exit_status) {
  crash_exit_status = exit_status;
  static std::array<char, size_t{64} << 10U> spare_stack;  // For endless recursion.
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_flags = 0, .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_handler = on_crash;
  action.sa_flags = SA_ONSTACK;
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT}) sigaction(number, &action, nullptr);
}

}  // namespace numtrace::hdf5
