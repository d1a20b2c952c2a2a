#include "util/progress.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <thread>

namespace numtrace {
namespace {

// What half of a long piece of work writes to `to`, read back through `from`.
std::string progress_shown(int from, int to) {
  setenv("TERM", "xterm", 1);
  const int original = dup(STDERR_FILENO);
  dup2(to, STDERR_FILENO);
  {
    Progress progress("reading", 10);
    progress.advance(1);
    std::this_thread::sleep_for(std::chrono::milliseconds(510));
    progress.advance(4);
  }
  dup2(original, STDERR_FILENO);
  for (const int descriptor : {original, to}) close(descriptor);
  std::string text;
  for (char c = 0; read(from, &c, 1) == 1;) text += c;
  close(from);
  return text;
}

TEST(ProgressBar, IsDrawnAndWipedOnATerminal) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  ASSERT_EQ(unlockpt(terminal), 0);
  EXPECT_TRUE(progress_shown(terminal, open(ptsname(terminal), O_WRONLY | O_NOCTTY))
                  .ends_with("\rreading [###############               ]  50%\r\033[K"));
}

TEST(ProgressBar, StaysOutOfLogs) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  EXPECT_EQ(progress_shown(ends[0], ends[1]), "");
}

}  // namespace
}  // namespace numtrace
