#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "inject/recorder/per_process.h"
#include "inject/torch/forward_links.h"
#include "inject/torch/schema.h"
#include "inject/torch/scopes.h"
#include "inject/torch/settings.h"
#include "inject/torch/tensors.h"
#include "inject/torch/tensors_by_address.h"

namespace numtrace::torch {

// What the threads of one process share. No lock in it is held while the GIL is being taken.
class Session {
 public:
  // A forked child gets a new one, and so does each block: the ids in here are rows of one spool.
  static Session& get() { return PerProcess<Session>::get(); }

  // The manifest, and the gap of a late start. Takes the GIL the first time.
  void write_manifest(Recorder& recorder);
  uint32_t next_in_group(StringId group);

  Schemas& schemas = PerProcess<Schemas>::get();
  Scopes scopes;
  Settings settings;
  StorageTable storages;
  TensorsByAddress by_address{storages};
  ForwardLinks links;
  std::atomic<bool> seen_collective{false};
  std::atomic<bool> seen_compiled_optimizer{false};
  std::atomic<bool> seen_cuda{false};

 private:
  std::atomic<bool> manifest_written_{false};
  std::mutex mutex_;
  std::map<StringId, uint32_t> group_sequences_;
};

}  // namespace numtrace::torch
