#include "inject/cuda/captures.h"

#include "util/thread_id.h"

namespace numtrace::cuda {
namespace {

template <class Map, class Key>
std::shared_ptr<Graph> graph_in(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : nullptr;
}

}  // namespace

void Captures::follow(Action action, const ApiCall& call, bool succeeded) {
  // A failed capture ends all the same.
  if (!succeeded && action != Action::end_capture) return;
  if (!under_way_ && (action == Action::record_event || action == Action::wait_event)) return;
  const StreamKey stream(call.context, call.stream);
  const std::lock_guard lock(mutex_);
  switch (action) {
    case Action::begin_capture:
    case Action::begin_foreign_capture:
      begin(stream, action == Action::begin_foreign_capture);
      break;
    case Action::end_capture:
      end(stream, call.handle);
      break;
    case Action::record_event:
      events_[call.handle] = graph_in(streams_, stream);
      break;
    case Action::wait_event:
      if (auto graph = graph_in(events_, call.handle)) streams_.emplace(stream, std::move(graph));
      break;
    case Action::clone_graph:
      editable_.push_back(call.handle);
      [[fallthrough]];
    case Action::derive_graph:
      derive(call.handle, call.origin);
      break;
    case Action::edit_graph:
      if (const auto found = handles_.find(call.handle); found != handles_.end()) {
        found->second.edited = true;
      }
      break;
    case Action::edit_node:
      for (const void* handle : editable_) handles_[handle].edited = true;
      break;
    case Action::destroy_graph:
      handles_.erase(call.handle);
      std::erase(editable_, call.handle);
      break;
    default:
      break;
  }
  under_way_ = !streams_.empty();
}

void Captures::begin(const StreamKey& stream, bool foreign) {
  const auto graph = std::make_shared<Graph>();
  graph->incomplete = foreign;
  // A capture within a capture fills a conditional node, which may or may not run.
  if (const auto outer = graph_in(threads_, kernel_thread_id()); outer && foreign)
    outer->incomplete = true;
  streams_[stream] = graph;
  threads_.emplace(kernel_thread_id(), graph);
  std::erase_if(graphs_, [](const auto& old) { return old.expired(); });
  graphs_.push_back(graph);
}

void Captures::end(const StreamKey& stream, const void* handle) {
  const auto graph = graph_in(streams_, stream);
  if (!graph) return;
  const auto is_part = [&](const auto& entry) { return !entry.second || entry.second == graph; };
  std::erase_if(streams_, is_part);
  std::erase_if(events_, is_part);
  std::erase_if(threads_, is_part);
  if (handle == nullptr) return;
  handles_[handle] = {graph};
  editable_.push_back(handle);
}

// An instance that is updated goes on counting its replays.
void Captures::derive(const void* handle, const void* origin) {
  const auto found = handles_.find(origin);
  const Instance source = found != handles_.end() ? found->second : Instance{};
  Instance& instance = handles_[handle];
  instance = {source.graph, source.edited, instance.replays};
}

std::shared_ptr<Graph> Captures::of_stream(const StreamKey& stream) {
  if (!under_way_) return nullptr;
  const std::lock_guard lock(mutex_);
  return graph_in(streams_, stream);
}

std::shared_ptr<Graph> Captures::of_thread() {
  if (!under_way_) return nullptr;
  const std::lock_guard lock(mutex_);
  return graph_in(threads_, kernel_thread_id());
}

Captures::Instance Captures::launch(const void* handle) {
  const std::lock_guard lock(mutex_);
  Instance& instance = handles_[handle];
  return {instance.graph, instance.edited, instance.replays++};
}

void Captures::retire(uint64_t begin, uint64_t end) {
  std::unique_lock lock(mutex_);
  const auto graphs = graphs_;
  lock.unlock();
  for (const auto& weak : graphs) {
    if (const auto graph = weak.lock()) graph->retire(begin, end);
  }
}

}  // namespace numtrace::cuda
