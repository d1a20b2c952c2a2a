#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include "tests/collector/spooled_run.h"

namespace {

// No mutation would get past a checksum, so they are made right.
std::string spool_of_frames(std::string frames) {
  using namespace numtrace;
  FrameHeader frame;
  for (size_t at = 0; at + sizeof frame <= frames.size();) {
    std::memcpy(&frame, &frames[at], sizeof frame);
    const size_t size = frame.size_and_type >> 8U;
    if (at + sizeof frame + size > frames.size()) break;
    frame.checksum = frame_checksum(
        frame.size_and_type, std::as_bytes(std::span(frames).subspan(at + sizeof frame, size)));
    std::memcpy(&frames[at], &frame, sizeof frame);
    at += frame_size(size);
  }
  SpoolHeader header;
  header.written = CheckedNumber(kSpoolHeaderSize + frames.size());
  std::string spool(reinterpret_cast<const char*>(&header), sizeof header);
  spool.resize(kSpoolHeaderSize);
  return spool + frames;
}

}  // namespace

// The input is a spool's frames. It is collected, and the trace read back.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace numtrace;
  const ScratchFolder scratch;
  const SpooledRun run(scratch / "run.h5");
  write_bytes(run.folder() / "0.frames", spool_of_frames({data, data + size}));
  try {
    read_everything(*open_collected(scratch / "run.h5"));
  } catch (const TraceError&) {
  }
  return 0;
}
