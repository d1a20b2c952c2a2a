#include "trace/spool/reader.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "util/text.h"

namespace numtrace {
namespace {

SpoolState decode_header(const SpoolHeader& header, const std::string& path) {
  const auto written = header.written.value();
  const auto ending = header.ending.value();
  std::error_code removed;
  SpoolState state{
      .process = header.process,
      .created_ns = header.created_ns,
      .written = written ? *written : std::filesystem::file_size(path, removed),
      .ending = {static_cast<EndingKind>(ending.value_or(0) >> 32U),
                 static_cast<int32_t>(ending.value_or(0))},
      .failure = {header.failure.data(), strnlen(header.failure.data(), header.failure.size())}};
  const bool is_failure_cut =
      state.failure.empty() && std::ranges::any_of(header.failure, [](char c) { return c != 0; });
  if (!written || !ending || is_failure_cut) state.failure = "the spool's header is damaged";
  return state;
}

void write_into_header(const std::string& path, size_t offset, const void* bytes, size_t size) {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  const int error =
      file < 0 || pwrite(file, bytes, size, static_cast<off_t>(offset)) < 0 ? errno : 0;
  if (file >= 0) close(file);
  if (error != 0) throw SpoolError(path + ": " + error_text(error));
}

}  // namespace

void note_ending(const std::string& path, Ending ending) {
  const CheckedNumber number = checked_ending(ending);
  write_into_header(path, offsetof(SpoolHeader, ending), &number, sizeof number);
}

void note_failure(const std::string& path, std::string_view reason) {
  const std::string text = std::string(reason) + '\0';
  write_into_header(path, offsetof(SpoolHeader, failure), text.data(), text.size());
}

std::span<const std::byte> Frame::take_bytes(size_t size) {
  if (size > rest_.size()) throw SpoolError("a frame is too short");
  const auto bytes = rest_.first(size);
  rest_ = rest_.subspan(size);
  return bytes;
}

SpoolReader::SpoolReader(const std::string& path)
    : stream_buffer_(size_t{1} << 16U), file_(std::fopen(path.c_str(), "rbe"), &std::fclose) {
  if (!file_) throw SpoolError(path + ": " + error_text(errno));
  std::setvbuf(file_.get(), stream_buffer_.data(), _IOFBF, stream_buffer_.size());
  SpoolHeader header;
  if (!read_exactly(&header, sizeof header) || header.magic != kSpoolMagic ||
      std::fseek(file_.get(), kSpoolHeaderSize, SEEK_SET) != 0) {
    throw SpoolError(path + ": not a spool of this version of numtrace");
  }
  state_ = decode_header(header, path);
}

std::optional<Frame> SpoolReader::next() {
  FrameHeader frame;
  if (position_ >= state_.written || !read_exactly(&frame, sizeof frame)) return std::nullopt;
  const size_t size = frame.size_and_type >> 8U;
  const size_t padded = frame_size(size) - sizeof frame;
  if (payload_.size() <= padded) payload_.resize(padded + 1);
  const std::span<const std::byte> payload(payload_.data(), size);
  if (!read_exactly(payload_.data(), padded) ||
      (checks_ && frame.checksum != frame_checksum(frame.size_and_type, payload))) {
    return std::nullopt;
  }
  position_ += frame_size(size);
  return Frame(static_cast<FrameType>(frame.size_and_type & 0xffU), payload);
}

bool SpoolReader::read_exactly(void* to, size_t size) {
  return fread_unlocked(to, 1, size, file_.get()) == size;
}

}  // namespace numtrace
