#include "collector/snapshot_store.h"

#include <array>
#include <bit>
#include <string>

#include "store/hdf5/objects.h"
#include "store/tensor_size.h"

namespace numtrace {
namespace {

hdf5::Handle half_type() {
  hdf5::Handle type(H5Tcopy(H5T_IEEE_F32LE), "float16");
  hdf5::check(H5Tset_fields(type.id(), 15, 10, 5, 0, 10), "float16");
  hdf5::check(H5Tset_size(type.id(), 2), "float16");
  hdf5::check(H5Tset_ebias(type.id(), 15), "float16");
  return type;
}

// What NumPy has no type for is stored as unsigned integers with the same bits.
hdf5::Handle scalar_type(DType dtype) {
  const auto copy = [](hid_t type) { return hdf5::Handle(H5Tcopy(type), "no type"); };
  const DTypeInfo& info = dtype_info(dtype);
  if (dtype == DType::float16) return half_type();
  if (dtype == DType::float32) return copy(H5T_IEEE_F32LE);
  if (dtype == DType::float64) return copy(H5T_IEEE_F64LE);
  const std::array signed_types{H5T_STD_I8LE, H5T_STD_I16LE, H5T_STD_I32LE, H5T_STD_I64LE};
  const std::array unsigned_types{H5T_STD_U8LE, H5T_STD_U16LE, H5T_STD_U32LE, H5T_STD_U64LE};
  const auto& types = info.name.starts_with("int") ? signed_types : unsigned_types;
  return copy(types.at(std::countr_zero(info.size)));
}

}  // namespace

SnapshotStore::SnapshotStore(const hdf5::Handle& process)
    : group_(hdf5::create_group(process, kSnapshotsGroup)), sizes_(process) {}

void SnapshotStore::count_chunk(Frame frame) {
  const auto chunk = frame.take<SnapshotChunk>();
  Entry& entry = entries_[chunk.ticket];
  if (chunk.offset != entry.received) throw SpoolError("a snapshot's parts are out of order");
  entry.total = chunk.total;
  entry.received += frame.rest().size();
}

SnapshotId SnapshotStore::assign(SnapshotId ticket, const SnapshotLabel& label,
                                 std::span<const int64_t> sizes) {
  const DType dtype = label.dtype;
  const auto found = entries_.find(ticket);
  if (found == entries_.end()) return kNone;
  Entry& entry = found->second;
  if (entry.received != entry.total || tensor_bytes(dtype, sizes) != entry.total) return kNone;
  if (entry.id == kNone) {
    entry.id = sizes_.next_id();
    entry.dtype = dtype_info(dtype).scalar;
    entry.shape.assign(sizes.begin(), sizes.end());
    if (is_complex(dtype)) entry.shape.push_back(2);
    if (entry.shape.size() > H5S_MAX_RANK || entry.total == 0) {
      entry.shape = {entry.total / dtype_info(entry.dtype).size};
    }
    sizes_.add({entry.total});
    labels_.push_back(label);
    for (const StringId text : {label.op, label.module}) label_texts_.try_emplace(text);
  }
  return entry.id;
}

void SnapshotStore::offer_string(StringId id, std::string_view text) {
  if (const auto wanted = label_texts_.find(id); wanted != label_texts_.end())
    wanted->second = text;
}

void SnapshotStore::write_chunk(Frame frame) {
  const auto found = entries_.find(frame.take<SnapshotChunk>().ticket);
  if (found == entries_.end() || found->second.id == kNone) return;
  Entry& entry = found->second;
  entry.bytes.reserve(entry.total);
  entry.bytes.insert(entry.bytes.end(), frame.rest().begin(), frame.rest().end());
  if (entry.bytes.size() < entry.total) return;
  hdf5::write_array(group_, std::to_string(entry.id), scalar_type(entry.dtype).id(), entry.shape,
                    entry.bytes.data());
  entries_.erase(found);
}

void SnapshotStore::finish() {
  for (size_t id = 0; id < labels_.size(); ++id) {
    const SnapshotLabel& label = labels_[id];
    const hdf5::Handle dataset = hdf5::open_dataset(group_, std::to_string(id));
    if (!dataset.is_open()) continue;
    hdf5::write_attribute(dataset, "operator", label_texts_[label.op]);
    hdf5::write_attribute(dataset, "module", label_texts_[label.module]);
    hdf5::write_attribute(dataset, "step", label.step);
    hdf5::write_attribute(dataset, "role", label.role == Role::input ? "input" : "output");
    hdf5::write_attribute(dataset, "dtype", std::string(dtype_info(label.dtype).name));
  }
  sizes_.finish();
}

}  // namespace numtrace
