// Writes a first input for each fuzzer, into the folders selector/, spool/ and trace/ below here.

#include "collector/collect.h"
#include "tests/collector/spooled_run.h"
#include "util/file.h"

int main() {
  using namespace numtrace;
  for (const auto* name : {"selector", "spool", "trace"}) std::filesystem::create_directories(name);
  write_bytes("selector/seed",
              "op=a*|b?,module=m.0,step=1-3|9-;range=r,role=input\n--token=a://b@c");

  const ScratchFolder scratch;
  SpooledRun run(scratch / "run.h5");
  const auto spool = run.add_process({{"rank", "0"}});
  append_chain(*spool, 2);
  append_rich_operator(*spool);
  append_signed_operator(*spool);
  std::string frames = read_file(run.folder() / "0.frames").substr(kSpoolHeaderSize);
  frames.resize(frames.find_last_not_of('\0') + 64);
  write_bytes("spool/seed", frames);
  write_bytes("trace/seed", read_file(collect(run.folder()).path));
}
