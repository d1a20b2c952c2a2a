// Each script runs twice on the same files: in the sandbox, and then for real.

#include "prover/sandbox/sandbox.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/collector/spooled_run.h"
#include "util/file.h"
#include "util/spawn.h"
#include "util/text.h"

namespace numtrace {
namespace {

constexpr const char* kUserFiles = R"(
mkdir -p data/deep/er empty proof; echo old >model.pt; echo log >train.log; echo 1 >data/a
echo 2 >data/deep/b; echo 3 >data/deep/er/c; ln -s model.pt latest; ln -s "$PWD/data" mounted
ln train.log linked.log; touch -d 2020-01-01 model.pt)";

// Everything about the files but when they were read.
constexpr const char* kDescribe =
    "find . -mindepth 1 -path ./proof -prune -o -printf '%p %y %m %n %s %T@ %C@ %l\\n' | sort; "
    "find . -path ./proof -prune -o -type f -print | sort | xargs cksum";

class Sandbox : public testing::Test {
 protected:
  void SetUp() override { for_real(kUserFiles); }

  std::string for_real(const std::string& script) {
    const ScratchFolder own;
    const std::vector<std::string> shell{"sh", "-ec", R"(cd "$0"; exec >"$1" 2>&1; )" + script,
                                         user.path(), own / "log"};
    waitpid(spawn_silently(shell, environment_entries()), nullptr, 0);
    return read_file(own / "log");
  }

  std::string sandboxed(const std::string& script, int status = 0) {
    const auto log = user / "proof/log";
    EXPECT_EQ(run_sandboxed({{"sh", "-ec", script}, environment_entries(), user.path(), log},
                            user / "proof"),
              status)
        << read_file(log);
    return read_file(log);
  }

  ScratchFolder user;
};

class SandboxedScript : public Sandbox, public testing::WithParamInterface<const char*> {};

TEST_P(SandboxedScript, SeesItsOwnChangesAndLeavesNone) {
  const std::string before = for_real(kDescribe);
  const std::string seen = sandboxed(GetParam());
  EXPECT_EQ(for_real(kDescribe), before);
  EXPECT_EQ(for_real("ls -A proof"), "log\n");
  EXPECT_EQ(seen, for_real(GetParam()));
  EXPECT_NE(for_real(kDescribe), before);
}

INSTANTIATE_TEST_SUITE_P(
    Writes, SandboxedScript,
    testing::Values(
        "echo new >model.pt; echo more >>train.log; echo x >fresh; cat latest train.log fresh; ls",
        "echo new >latest; echo new >mounted/deep/../a; cat model.pt data/a; readlink latest",
        "echo new >tmp; mv tmp model.pt; cat model.pt; test ! -e tmp; ls",
        "rm model.pt; test ! -e latest; ls; echo again >model.pt; cat latest",
        "rm -r data; ls; mkdir data; ls data; test ! -e data/a",
        "rmdir data 2>&1 || rmdir empty; mkdir data 2>&1 || ls",
        "mv data moved; cat moved/deep/er/c; ls -R moved; test ! -e mounted/a",
        "mkdir -p out/run; cd out/run; echo x >f; cat ../../model.pt \"$(pwd -P)/f\"; ls ..",
        "cd data/deep; echo x >../../model.pt; echo y >f; pwd -P; cat ../../latest f; ls",
        "chmod 600 model.pt; touch -d 2001-01-01 train.log; stat -c %a model.pt; date -r train.log",
        "truncate -s 1 model.pt; sed -i s/log/LOG/ train.log; cat model.pt train.log",
        "ln model.pt hard; echo x >>hard; cat model.pt",
        "printf '#!/bin/sh\\necho ran' >tool; chmod +x tool; ./tool",
        "exec 5<model.pt; echo new >/dev/fd/5; echo more >>/proc/self/cwd/latest; cat model.pt",
        "ln -sf /dev/stdout model.pt; echo piped | (cat >model.pt) | cat",
        "ln -s ../model.pt proof/out; echo new >proof/out; rm proof/out; cat model.pt",
        "cp -a data copy; tar cf - copy | tar xf - -C empty; find empty | sort",
        "mkfifo pipe; echo sent >pipe & cat pipe; wait"));

TEST_F(Sandbox, TheProofsFolderIsWrittenInPlace) {
  sandboxed("cp model.pt proof/kept");
  EXPECT_EQ(read_file(user / "proof/kept"), "old\n");
}

TEST_F(Sandbox, EachRunBeginsWithTheUsersFiles) {
  sandboxed("echo new >model.pt");
  EXPECT_EQ(sandboxed("cat model.pt"), "old\n");
}

TEST_F(Sandbox, SharedMemoryIsPrivateAndStaysInMemory) {
  const std::string file = "/dev/shm/" + user.path().filename().string();
  EXPECT_EQ(sandboxed("echo x >" + file + "; stat -f -c %T " + file),
            for_real("stat -f -c %T /dev/shm"));
  EXPECT_FALSE(std::filesystem::exists(file));
}

TEST_F(Sandbox, AWalkOfTheCurrentFolderDoesNotEnterTheCopies) {
  EXPECT_EQ(sandboxed("echo new >model.pt; find . -name model.pt"), "./model.pt\n");
}

TEST_F(Sandbox, AnInheritedDescriptorIsClosed) {
  const int inherited = open((user / "train.log").c_str(), O_WRONLY | O_APPEND);
  sandboxed("test ! -e /dev/fd/" + std::to_string(inherited));
  close(inherited);
}

TEST_F(Sandbox, GivesTheStatusAndLeavesNoProcess) {
  const auto left_behind = parse_unsigned(trim(sandboxed("sleep 600 & echo $!; exit 7", 7)));
  EXPECT_EQ(liveness(identify_process(static_cast<int64_t>(left_behind.value()))), Liveness::gone);
  sandboxed("kill -TERM $$", 143);
}

TEST_F(Sandbox, AMissingProgramIsAnError) {
  EXPECT_THAT(
      [&] {
        run_sandboxed({{"no-such"}, {}, {}, user / "proof/log"}, user / "proof");
      },
      testing::ThrowsMessage<std::system_error>(testing::HasSubstr("cannot run no-such")));
}

}  // namespace
}  // namespace numtrace
