#include "store/write/new_trace.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <utility>

#include "store/hdf5/objects.h"
#include "store/info.h"
#include "store/schema.h"
#include "util/text.h"

namespace numtrace {
namespace {

// The spools are about to be removed: a power cut must not take both.
void flush_to_disk(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int error = file < 0 || fsync(file) != 0 ? errno : 0;
  if (file >= 0) close(file);
  if (error != 0 && error != EINVAL) throw hdf5::Error(error_text(error));
}

// Unlike copy_file(), it sets no mode, which mounts of object stores refuse.
bool copy_bytes(const std::filesystem::path& from, const std::filesystem::path& to) {
  std::ofstream(to, std::ios::binary) << std::ifstream(from, std::ios::binary).rdbuf();
  std::error_code missing;
  if (std::filesystem::file_size(to, missing) != std::filesystem::file_size(from)) return false;
  flush_to_disk(to);
  return true;
}

// Returns an error number, which is EEXIST if the name is taken.
int give_name(const std::filesystem::path& file, const std::filesystem::path& name, bool replace) {
  // Of two that link to one name, only one succeeds, on NFS too. Some file systems have no links.
  if (!replace && link(file.c_str(), name.c_str()) == 0) return 0;
  if (!replace && (errno == EEXIST || std::filesystem::exists(name))) return EEXIST;
  return std::rename(file.c_str(), name.c_str()) == 0 ? 0 : errno;
}

}  // namespace

NewTrace::NewTrace(std::filesystem::path temporary)
    : temporary_(std::move(temporary)),
      file_(hdf5::create_file(temporary_)),
      processes_(hdf5::create_group(file_, kProcessesGroup)) {}

NewTrace::~NewTrace() { unlink(temporary_.c_str()); }

void NewTrace::finish(const Run& run) {
  hdf5::write_attribute(file_, kVersionAttribute, kFormatVersion);
  hdf5::write_text(file_, kInfoDataset, encode_info(run));
  processes_.close();
  file_.close();
  flush_to_disk(temporary_);
}

bool NewTrace::publish(const std::filesystem::path& name, bool replace) const {
  int error = give_name(temporary_, name, replace);
  if (error == EXDEV) {  // The spools lie on another disk.
    const std::filesystem::path copy = name.string() + "." + temporary_.filename().string();
    error = copy_bytes(temporary_, copy) ? give_name(copy, name, replace) : EIO;
    unlink(copy.c_str());
  }
  if (error != 0 && error != EEXIST) throw hdf5::Error(error_text(error));
  return error == 0;
}

}  // namespace numtrace
