#include "store/merge.h"

#include <unistd.h>

#include <string>

#include "store/hdf5/objects.h"
#include "store/info.h"
#include "store/read/trace_set.h"
#include "store/schema.h"
#include "store/write/new_trace.h"
#include "util/progress.h"

namespace numtrace {

Run merge_traces(const std::vector<std::filesystem::path>& files,
                 const std::filesystem::path& output, bool replace) {
  const auto taken = [&] { return TraceError(output.string() + " exists; --force replaces it"); };
  if (!replace && std::filesystem::exists(output)) throw taken();
  const TraceSet source(output, files);
  const size_t count = source.run().processes.size();
  try {
    NewTrace trace(output.string() + "." + std::to_string(getpid()) + ".partial");
    Progress progress("merging", count);
    for (size_t process = 0; process < count; ++process) {
      hdf5::check(H5Ocopy(source.process_group(process).id(), ".", trace.processes().id(),
                          std::to_string(process).c_str(), H5P_DEFAULT, H5P_DEFAULT),
                  "cannot copy a process");
      // Its attempt may have been numbered anew.
      const auto copy = hdf5::open_group(trace.processes(), std::to_string(process));
      hdf5::check(H5Ldelete(copy.id(), kInfoDataset, H5P_DEFAULT), "cannot copy a process");
      hdf5::write_text(copy, kInfoDataset, encode_info(source.run().processes[process]));
      progress.advance(1);
    }
    trace.finish(source.run());
    if (!trace.publish(output, replace)) throw taken();
  } catch (const hdf5::Error& error) {
    throw TraceError("cannot write " + output.string() + " (" + error.what() + ")");
  }
  return source.run();
}

}  // namespace numtrace
