#include "util/file.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <system_error>

namespace numtrace {
namespace {

auto fails_with(const std::string& message) {
  return testing::ThrowsMessage<std::system_error>(testing::StrEq(message));
}

TEST(File, WhatIsWrittenIsReadBack) {
  const std::string path = testing::TempDir() + "numtrace-file-" + std::to_string(getpid());
  for (const std::string& content : {std::string(10'000, '\0'), std::string()}) {
    write_file(path, content);
    EXPECT_EQ(read_file(path), content);
  }
  std::filesystem::remove(path);
  EXPECT_EQ(try_read_file(path), std::nullopt);
}

TEST(File, AnErrorIsNotTakenForAnEmptyFile) {
  EXPECT_THAT([] { read_file("/no/such"); },
              fails_with("cannot read /no/such: No such file or directory"));
  EXPECT_THAT([] { read_file("/"); }, fails_with("cannot read /: Is a directory"));
  EXPECT_THAT([] { write_file("/dev/full", "x"); },
              fails_with("cannot write /dev/full: No space left on device"));
}

}  // namespace
}  // namespace numtrace
