// Which file a launch becomes, and which files a name stands for.

#include <gmock/gmock.h>

#include "collector/collect.h"
#include "collector/ownership.h"
#include "collector/pending.h"
#include "store/merge.h"
#include "tests/collector/spooled_run.h"
#include "util/file.h"

namespace numtrace {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Naming : public testing::Test {
 protected:
  std::filesystem::path job(uint32_t ops, bool force = false) {
    SpooledRun run(output, force);
    append_chain(*run.add_process(), ops);
    return run.folder();
  }

  std::filesystem::path node(int number, bool force = false) {
    SpooledRun run(output, force);
    const std::string text = std::to_string(number);
    append_chain(*run.add_process(
                     {{"rank", text}, {"node", text}, {"world_size", "2"}, {"node_count", "2"}}),
                 10 + number);
    return run.folder();
  }

  static std::vector<uint32_t> op_counts(const std::filesystem::path& name) {
    std::vector<uint32_t> counts;
    const auto trace = open_collected(name);
    for (const Process& process : trace->run().processes) {
      EXPECT_TRUE(is_chain(trace->read(counts.size(), 0, process.op_count)));
      counts.push_back(process.op_count);
    }
    return counts;
  }

  ScratchFolder scratch;
  std::filesystem::path output = scratch / "run.h5";
};

TEST_F(Naming, TwoJobsWithOnePathKeepBothTracesEvenWithForce) {
  collect(job(1));
  const auto first = job(2, true);
  const auto second = job(3, true);
  EXPECT_EQ(collect(first).path, output);
  const auto spare = collect(second).path;
  EXPECT_THAT(op_counts(output), testing::ElementsAre(2));
  EXPECT_THAT(op_counts(spare), testing::ElementsAre(3));
}

TEST_F(Naming, AForcedRunThatWasNotCollectedIsNotMistakenForTheOldTrace) {
  collect(job(1));
  job(2, true);
  EXPECT_THAT(op_counts(output), testing::ElementsAre(2));
}

TEST_F(Naming, OpeningATraceLeavesSpoolsAlone) {
  const auto folder = job(1);
  const auto spools = folder_entries(folder);
  for (const auto& name : {output, folder, scratch.path(), scratch / "*.h5"}) {
    EXPECT_THROW(open_trace(name), TraceError) << name;
  }
  EXPECT_THAT(folder_entries(scratch.path()), testing::ElementsAre(folder));
  EXPECT_EQ(folder_entries(folder), spools);
  EXPECT_THAT(op_counts(folder), testing::ElementsAre(1));
}

TEST_F(Naming, NodesAreFoundByTheirSharedName) {
  EXPECT_EQ(collect(node(1)).path, scratch / "run.node1.h5");
  node(0);
  EXPECT_THAT(op_counts(output), testing::ElementsAre(10, 11));
  EXPECT_TRUE(open_collected(output)->run().finished);
}

TEST_F(Naming, NodesAreFoundByGlobAndByFolder) {
  node(0);
  node(1);
  EXPECT_THAT(op_counts(scratch / "run.node*.h5"), testing::ElementsAre(10, 11));
  EXPECT_THAT(op_counts(scratch.path()), testing::ElementsAre(10, 11));
}

TEST_F(Naming, AMissingNodeLeavesTheRunUnfinished) {
  collect(node(0));
  EXPECT_FALSE(open_collected(output)->run().finished);
  EXPECT_EQ(open_collected(output)->run().ending, "left no record of rank 1 of 2");
  EXPECT_TRUE(open_collected(scratch / "run.node0.h5")->run().finished);
}

TEST_F(Naming, AForcedJobLeavesNoNodeOfTheOldOne) {
  collect(node(0));
  collect(node(1));
  collect(node(0, true));
  EXPECT_THAT(op_counts(output), testing::ElementsAre(10));
}

TEST_F(Naming, NodesThatCountedOtherRestartsEndInOneAttempt) {
  const auto agent = [&](const std::string& node, const std::vector<std::string>& counted) {
    SpooledRun run(output);
    for (size_t worker = 0; worker < counted.size(); ++worker) {
      const auto spool = run.add_process({{"rank", node},
                                          {"node", node},
                                          {"world_size", "3"},
                                          {"node_count", "3"},
                                          {"attempt", counted[worker]},
                                          {"worker", "agent 0 " + std::to_string(worker)}});
      append_chain(*spool, 1);
      if (worker + 1 < counted.size()) spool->set_ending({});
    }
  };
  agent("0", {"0", "1"});
  agent("1", {"0", "0"});
  agent("2", {"0"});
  merge_traces(collect_and_locate(output), scratch / "whole.h5", false);
  const auto trace = open_collected(scratch / "whole.h5");
  std::vector<uint32_t> attempts;
  for (const Process& process : trace->run().processes) attempts.push_back(process.attempt);
  EXPECT_THAT(attempts, testing::ElementsAre(0, 0, 1, 1, 1));
  EXPECT_TRUE(trace->run().finished);
}

TEST_F(Naming, AnOwnerWhoseClockIsBehindKeepsItsFolder) {
  const auto folder = job(1);
  write_bytes(folder / "owner.0", "1-1-1-1");
  last_write_time(folder, last_write_time(folder) - std::chrono::hours(48));
  EXPECT_FALSE(claim_spool_folder(folder));
}

TEST_F(Naming, SpoolsOfAJobThatMayRunElsewhereStayAndAreReadAgain) {
  const SpooledRun run(output);
  SpoolWriter spool(run.folder() / "far.frames", {.machine = 1, .pid = 1});
  spool.add_string("aten::relu");
  spool.add_layout({.dtype = DType::float32}, {}, {});
  append_chain(spool, 2);
  EXPECT_FALSE(open_collected(output)->run().finished);
  append_chain(spool, 3);
  spool.set_ending({EndingKind::exited, 0});
  EXPECT_THAT(op_counts(output), testing::ElementsAre(5));
  EXPECT_FALSE(std::filesystem::exists(run.folder()));
}

TEST_F(Naming, UnrelatedTracesAreNotTakenForOneRun) {
  collect(job(1));
  collect(job(2));
  EXPECT_THAT([&] { open_collected(scratch.path()); },
              ThrowsMessage<TraceError>(HasSubstr("both hold rank 0")));
}

TEST_F(Naming, MergeMakesOneFileAndOverwritesNone) {
  const std::vector parts{collect(node(1)).path, collect(node(0)).path};
  merge_traces(parts, scratch / "whole.h5", false);
  EXPECT_THAT(op_counts(scratch / "whole.h5"), testing::ElementsAre(10, 11));
  EXPECT_THAT([&] { merge_traces(parts, scratch / "whole.h5", false); },
              ThrowsMessage<TraceError>(HasSubstr("exists")));
}

}  // namespace
}  // namespace numtrace
