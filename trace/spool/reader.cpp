#include "trace/spool/reader.h"

#include <cerrno>

#include "trace/text.h"

namespace numtrace {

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
  if (!read_exactly(&header_, sizeof header_) || header_.magic != kSpoolMagic ||
      std::fseek(file_.get(), kSpoolHeaderSize, SEEK_SET) != 0) {
    throw SpoolError(path + ": not a spool of this version of numtrace");
  }
  header_.failure.back() = '\0';
}

std::optional<Frame> SpoolReader::next() {
  FrameHeader frame;
  if (position_ >= header_.written || !read_exactly(&frame, sizeof frame)) return std::nullopt;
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
