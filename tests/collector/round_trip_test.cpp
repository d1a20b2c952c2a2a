#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <thread>

#include "collector/collect.h"
#include "tests/collector/spooled_run.h"

namespace numtrace {
namespace {

class RoundTrip : public testing::Test {
 protected:
  std::unique_ptr<TraceSource> open() { return open_collected(scratch / "run.h5"); }

  ScratchFolder scratch;
  SpooledRun run{scratch / "run.h5"};
};

TEST_F(RoundTrip, EveryTableComesBack) {
  const auto spool = run.add_process({{"rank", "3"}, {"torch", "2.7.0"}});
  append_chain(*spool, 2);
  append_rich_operator(*spool);

  const auto trace = open();
  EXPECT_FALSE(std::filesystem::exists(run.folder()));
  EXPECT_EQ(trace->run().command, (std::vector<std::string>{"python", "a b.py"}));
  EXPECT_EQ(trace->run().manifest.at("directory"), "/src");
  EXPECT_TRUE(trace->run().finished);
  const Process& process = trace->run().processes.at(0);
  EXPECT_EQ(process.rank, 3U);
  EXPECT_EQ(process.manifest.at("torch"), "2.7.0");
  EXPECT_EQ(process.gaps.at(0).before_op, 2U);

  const Window window = trace->read(0, 2, 3);
  EXPECT_EQ(window.first_value, 4U);
  EXPECT_EQ(window.ops.at(0).address, 0xfeedU);
  EXPECT_EQ(process.strings[process.scopes[window.ops[0].scope].module], "blocks.0");
  EXPECT_EQ(process.strings[window.values.at(0).reason], "workspace");
  EXPECT_EQ(window.launches.at(0).grid_x, 9U);
  const Value& output = window.values.at(1);
  const Fingerprint expected = seeded_fingerprint(7);
  EXPECT_TRUE(std::ranges::equal(
      std::as_bytes(std::span(window.fingerprints).subspan(output.fingerprint, 1)),
      std::as_bytes(std::span(&expected, 1))));
  const std::array<float, 4> numbers{7, 1, 2, 3};
  EXPECT_TRUE(
      std::ranges::equal(trace->snapshot(0, output.snapshot), std::as_bytes(std::span(numbers))));
}

TEST_F(RoundTrip, EqualTensorsShareTheirRowsAndBands) {
  const auto spool = run.add_process();
  for (int i = 0; i < 2; ++i) append_signed_operator(*spool);
  const auto trace = open();
  const Window window = trace->read(0, 0, 2);
  for (size_t i = 0; i < 4; ++i) {
    EXPECT_EQ(window.values[i].first_row, i % 2 == 0 ? 0U : 3U);
    EXPECT_EQ(window.values[i].first_band, 0U);
  }
}

TEST_F(RoundTrip, ManyRowsMayFollowTheirOperatorAndOutliveTheTrace) {
  const auto spool = run.add_process();
  std::vector<RowSignature> rows(40000);
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = {static_cast<float>(i), {1, 2, 3}};
  const std::array<int64_t, 2> sizes{40000, 2};
  const Value value{.layout = spool->add_layout({.dtype = DType::float16}, sizes, sizes),
                    .fingerprint = spool->new_fingerprint_ticket()};
  const Value other_width{.fingerprint = value.fingerprint};
  spool->add_operator({{.input_count = 2}, std::array{value, other_width}, {}, {}});
  spool->add_fingerprint(value.fingerprint, seeded_fingerprint(1));
  spool->add_rows(value.fingerprint, rows);

  Stored<RowSignature> stored;
  {
    const auto trace = open();
    const Window window = trace->read(0, 0, 1);
    stored = window.rows(trace->run().processes[0], window.values[0]);
    EXPECT_TRUE(window.rows(trace->run().processes[0], window.values[1]).empty());
  }
  const auto loaded = stored.load();
  EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(loaded)), std::as_bytes(std::span(rows))));
}

TEST_F(RoundTrip, AnyWindowCanBeReadFromAnyThread) {
  constexpr uint32_t kOps = 20000;
  append_chain(*run.add_process(), kOps);
  const auto trace = open();
  const auto read_all = [&](uint32_t size) {
    for (OpId begin = 0; begin < kOps; begin += size) {
      const Window window = trace->read(0, begin, begin + size);
      EXPECT_EQ(window.ops.size(), std::min(size, kOps - begin));
      EXPECT_TRUE(is_chain(window));
    }
  };
  const std::jthread other(read_all, 777);
  read_all(kOps);
  EXPECT_EQ(trace->run().processes[0].segments.size(), kOps / 10);
}

TEST_F(RoundTrip, EqualFingerprintsAreStoredOnce) {
  append_chain(*run.add_process(), 1000);
  EXPECT_EQ(open()->read(0, 0, 1000).fingerprints.size(), 1001U);
}

TEST_F(RoundTrip, AFingerprintMayComeLateAndIsLostIfItNeverDoes) {
  const auto spool = run.add_process();
  const std::array values{Value{.fingerprint = spool->new_fingerprint_ticket()},
                          Value{.fingerprint = spool->new_fingerprint_ticket()}};
  spool->add_operator({{.input_count = 2}, values, {}, {}});
  spool->add_fingerprint(values[1].fingerprint, seeded_fingerprint(4));

  const auto trace = open();
  const Window window = trace->read(0, 0, 1);
  EXPECT_EQ(window.values[0].status, Status::lost);
  EXPECT_EQ(window.fingerprints.at(window.values[1].fingerprint).sketch[0], 4);
  EXPECT_EQ(trace->run().processes[0].lost_value_count, 1U);
}

TEST_F(RoundTrip, ALargeSnapshotIsKeptAndAPartialOneIsAGap) {
  const auto spool = run.add_process();
  std::vector<std::byte> bytes(3'000'000);
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(i % 251);
  const std::array<int64_t, 2> sizes{1000, 1500};
  const LayoutId layout = spool->add_layout({.dtype = DType::float16}, sizes, sizes);
  const Value partial{.layout = layout, .snapshot = 0, .status = Status::skipped};
  const Value whole{.layout = layout, .snapshot = 1, .status = Status::skipped};
  spool->add_operator({{.input_count = 2}, std::array{partial, whole}, {}, {}});
  spool->add_snapshot(0, std::span(bytes).first(100), 0, bytes.size());
  spool->add_snapshot(1, bytes, 0, bytes.size());

  const auto trace = open();
  const Window window = trace->read(0, 0, 1);
  EXPECT_EQ(window.values[0].snapshot, kNone);
  EXPECT_TRUE(trace->snapshot(0, window.values[1].snapshot) == bytes);
  EXPECT_EQ(trace->run().processes[0].gaps.at(0).kind, GapKind::no_snapshot);
}

TEST_F(RoundTrip, ProcessesAreOrderedByAttemptThenRankAndOnlyTheLastAttemptMustFinish) {
  for (const auto* attempt : {"1", "0"}) {
    for (const auto* rank : {"10", "9"}) {
      const auto spool = run.add_process({{"attempt", attempt}, {"rank", rank}});
      append_chain(*spool, 1);
      if (attempt[0] == '0') spool->set_ending({});
    }
  }
  const auto trace = open();
  std::string order;
  for (const Process& process : trace->run().processes) {
    order += std::to_string(process.attempt) + ":" + std::to_string(process.rank) + " ";
  }
  EXPECT_EQ(order, "0:9 0:10 1:9 1:10 ");
  EXPECT_FALSE(trace->run().processes[0].finished);
  EXPECT_TRUE(trace->run().finished);
}

TEST_F(RoundTrip, AnEmptyTraceSaysWhy) {
  run.add_process()->fail("the self-check failed");
  EXPECT_EQ(open()->run().why_empty, "the self-check failed");
}

TEST_F(RoundTrip, ASpentBudgetKeepsWhatCameBeforeAndMarksAGap) {
  append_chain(*run.add_process({}, 100'000), 1000);
  const auto trace = open();
  const Process& process = trace->run().processes.at(0);
  EXPECT_GT(process.op_count, 90U);
  EXPECT_LT(process.op_count, 110U);
  EXPECT_TRUE(is_chain(trace->read(0, 0, process.op_count)));
  EXPECT_EQ(process.gaps.at(0).kind, GapKind::lost);
  EXPECT_EQ(process.gaps[0].before_op, process.op_count);
}

TEST_F(RoundTrip, ATruncatedSpoolKeepsItsWholeOperatorsAndMarksAGap) {
  append_chain(*run.add_process(), 100);
  std::filesystem::resize_file(run.folder() / "0.frames", 50'001);
  const auto trace = open();
  const Process& process = trace->run().processes.at(0);
  EXPECT_GT(process.op_count, 40U);
  EXPECT_TRUE(is_chain(trace->read(0, 0, process.op_count)));
  EXPECT_EQ(process.strings[process.gaps.at(0).reason], "the spool is damaged");
}

}  // namespace
}  // namespace numtrace
