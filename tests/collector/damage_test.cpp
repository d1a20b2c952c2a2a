#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "collector/collect.h"
#include "tests/collector/spooled_run.h"
#include "util/file.h"

namespace numtrace {
namespace {

std::filesystem::path write_small_trace(const std::filesystem::path& path) {
  SpooledRun run(path);
  const auto spool = run.add_process();
  append_chain(*spool, 50);
  append_rich_operator(*spool);
  append_signed_operator(*spool);
  return collect(run.folder()).path;
}

TEST(Damage, AFlippedBitIsAnErrorOrChangesNoNumber) {
  const ScratchFolder scratch;
  const std::string sound = read_file(write_small_trace(scratch / "sound.h5"));
  std::mt19937 random(1);
  int errors = 0;
  for (int round = 0; round < 300; ++round) {
    std::string bytes = sound;
    bytes[random() % bytes.size()] ^= static_cast<char>(1U << random() % 8);
    write_bytes(scratch / "damaged.h5", bytes);
    try {
      const auto trace = open_trace(scratch / "damaged.h5");
      read_everything(*trace);
      EXPECT_TRUE(is_chain(trace->read(0, 0, 50)));
    } catch (const TraceError&) {
      ++errors;
    }
  }
  EXPECT_GT(errors, 100);
}

TEST(Damage, ATruncatedTraceIsAnError) {
  const ScratchFolder scratch;
  const auto path = write_small_trace(scratch / "run.h5");
  for (auto size = std::filesystem::file_size(path) - 1; size > 0; size /= 2) {
    std::filesystem::resize_file(path, size);
    EXPECT_THROW(open_trace(path), TraceError) << size;
  }
}

TEST(Damage, AFlippedBitInASpoolCostsOnlyWhatFollows) {
  const ScratchFolder scratch;
  SpooledRun run(scratch / "run.h5");
  append_chain(*run.add_process(), 100);
  std::string bytes = read_file(run.folder() / "0.frames");
  bytes[60'000] ^= 1;
  write_bytes(run.folder() / "0.frames", bytes);

  const auto trace = open_collected(scratch / "run.h5");
  const Process& process = trace->run().processes.at(0);
  EXPECT_GT(process.op_count, 50U);
  EXPECT_TRUE(is_chain(trace->read(0, 0, process.op_count)));
  EXPECT_EQ(process.gaps.at(0).kind, GapKind::lost);
}

TEST(Damage, AFlippedBitInASpoolsLengthOrEndingIsAGap) {
  for (size_t bit = 0; bit < 128; ++bit) {
    const ScratchFolder scratch;
    SpooledRun run(scratch / "run.h5");
    append_chain(*run.add_process(), 3);
    std::string bytes = read_file(run.folder() / "0.frames");
    bytes[offsetof(SpoolHeader, written) + bit / 8] ^= static_cast<char>(1U << bit % 8);
    write_bytes(run.folder() / "0.frames", bytes);

    const auto trace = open_collected(scratch / "run.h5");
    EXPECT_EQ(trace->run().processes.at(0).op_count, 3U) << bit;
    EXPECT_EQ(trace->run().processes.at(0).gaps.at(0).kind, GapKind::lost) << bit;
  }
}

TEST(Damage, ALaunchWhoseOwnSpoolIsLostHasNotFinished) {
  const ScratchFolder scratch;
  SpooledRun run(scratch / "run.h5");
  append_chain(*run.add_process(), 3);
  write_bytes(run.folder() / kRunSpoolName, "");
  EXPECT_FALSE(collect(run.folder()).finished);
}

// Written by numtrace 0.1.0 as write_small_trace does. It must never be written anew.
TEST(Format1, StaysReadable) {
  const auto trace = open_trace(NUMTRACE_FIXTURES "/format-1.h5");
  const Process& process = trace->run().processes.at(0);
  EXPECT_EQ(trace->run().format_version, 1U);
  EXPECT_TRUE(is_chain(trace->read(0, 0, 50)));
  const Window window = trace->read(0, 50, 51);
  EXPECT_EQ(process.strings[window.ops.at(0).name], "fused_0");
  EXPECT_EQ(window.ops[0].phase, Phase::backward);
  EXPECT_EQ(process.scopes[window.ops[0].scope].line, 21U);
  EXPECT_EQ(process.strings[window.launches.at(0).name], "gemm");
  EXPECT_EQ(window.samples.at(0).sample, 3U);
  EXPECT_EQ(window.fingerprints.at(window.samples[0].fingerprint).sketch[0], 8);
  EXPECT_TRUE(window.rows(process, window.values.at(1)).empty());
  EXPECT_TRUE(window.bands(process, window.values[1]).empty());
  EXPECT_EQ(trace->snapshot(0, window.values.at(1).snapshot).size(), 16U);
}

// Written as write_small_trace does. It must never be written anew.
TEST(Format2, StaysReadable) {
  const auto trace = open_trace(NUMTRACE_FIXTURES "/format-2.h5");
  const Process& process = trace->run().processes.at(0);
  EXPECT_EQ(trace->run().format_version, 2U);
  EXPECT_TRUE(is_chain(trace->read(0, 0, 50)));
  const Window window = trace->read(0, 50, 52);
  EXPECT_EQ(trace->snapshot(0, window.values.at(1).snapshot).size(), 16U);
  const auto rows = window.rows(process, window.values.at(2)).load();
  ASSERT_EQ(rows.size(), 3U);
  EXPECT_FLOAT_EQ(rows[2].norm, 3 * std::sqrt(3000.F));
  EXPECT_EQ(rows[2].projections[0], 3);  // The last seven of its 375 signs do not cancel.
  EXPECT_EQ(window.rows(process, window.values.at(3)).size(), 2U);
  const auto bands = window.bands(process, window.values[3]).load();
  ASSERT_EQ(bands.size(), 2U);
  EXPECT_FLOAT_EQ(bands[1].norm, 3 * std::sqrt(808.F));
}

}  // namespace
}  // namespace numtrace
