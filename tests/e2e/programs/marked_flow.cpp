// Marks in C++ control flow, and a marked function for marked_extension.py to call.

#include <numtrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>
#include <thread>
#include <vector>

template <typename Number>
void twice(std::vector<Number>& values, bool then_throw) {
  NUMTRACE_KERNEL("outer", NUMTRACE_INOUT(values.data(), values.size()));
  {
    NUMTRACE_KERNEL("inner", NUMTRACE_INOUT(values.data(), values.size()));
    for (Number& value : values) value *= 2;
  }
  if (then_throw) throw std::runtime_error("on purpose");
}

extern "C" void extension(float* values, int count) {
  NUMTRACE_KERNEL(__func__, NUMTRACE_INOUT(values, count));
  if (std::getenv("OFF_BY_ONE") != nullptr) values[count / 2] += 1;
}

int main() {
  std::vector<double> values(100, 1);
  try {
    twice(values, true);
  } catch (const std::runtime_error&) {
    std::thread([&] { twice(values, false); }).join();
  }
  NUMTRACE_KERNEL("forks", NUMTRACE_IN(values.data(), values.size()));
  if (fork() == 0) twice(values, false);
  wait(nullptr);
}
