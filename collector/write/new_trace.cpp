#include "collector/write/new_trace.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <utility>

#include "collector/hdf5/objects.h"
#include "collector/info.h"
#include "collector/schema.h"
#include "trace/text.h"

namespace numtrace {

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
  // The spools are about to be removed: a power cut must not take both.
  const int file = open(temporary_.c_str(), O_RDONLY | O_CLOEXEC);
  const int error = file < 0 || fsync(file) != 0 ? errno : 0;
  if (file >= 0) close(file);
  if (error != 0 && error != EINVAL) throw hdf5::Error(error_text(error));
}

bool NewTrace::publish(const std::filesystem::path& name, bool replace) const {
  // Of two that link to one name, only one succeeds, on NFS too. Some file systems have no links.
  if (!replace && link(temporary_.c_str(), name.c_str()) == 0) return true;
  if (!replace && (errno == EEXIST || std::filesystem::exists(name))) return false;
  if (std::rename(temporary_.c_str(), name.c_str()) != 0) throw hdf5::Error(error_text(errno));
  return true;
}

}  // namespace numtrace
