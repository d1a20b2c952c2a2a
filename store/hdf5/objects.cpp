#include "store/hdf5/objects.h"

#include <array>

namespace numtrace::hdf5 {
namespace {

Handle file_access() {
  Handle access(H5Pcreate(H5P_FILE_ACCESS), "no access list");
  // A trace is never changed in place, and locks fail on many shared file systems.
  H5Pset_file_locking(access.id(), false, true);
  H5Pset_cache(access.id(), 0, 1, 0, 1.0);  // Chunks are written and read whole, once.
  return access;
}

Handle open_member(const Handle& parent, const std::string& name, H5I_type_t type) {
  if (!parent.is_open() || check(H5Lexists(parent.id(), name.c_str(), H5P_DEFAULT), name) == 0) {
    return {};
  }
  H5L_info_t link{};
  check(H5Lget_info(parent.id(), name.c_str(), &link, H5P_DEFAULT), name);
  if (link.type != H5L_TYPE_HARD) throw Error(name + " is a link");
  Handle member(H5Oopen(parent.id(), name.c_str(), H5P_DEFAULT), name);
  if (H5Iget_type(member.id()) != type) throw Error(name + " is of the wrong kind");
  return member;
}

}  // namespace

Handle create_file(const std::filesystem::path& path) {
  const Handle access = file_access();
  // From this version of the format on, HDF5's own structures have checksums.
  check(H5Pset_libver_bounds(access.id(), H5F_LIBVER_V110, H5F_LIBVER_V110), "cannot create it");
  return {H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access.id()), "cannot create it"};
}

Handle open_file(const std::filesystem::path& path) {
  return {H5Fopen(path.c_str(), H5F_ACC_RDONLY, file_access().id()), "cannot open it"};
}

Handle create_group(const Handle& parent, const std::string& name) {
  return {H5Gcreate2(parent.id(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT), name};
}

Handle open_group(const Handle& parent, const std::string& name) {
  return open_member(parent, name, H5I_GROUP);
}

Handle open_dataset(const Handle& parent, const std::string& name) {
  Handle dataset = open_member(parent, name, H5I_DATASET);
  if (!dataset.is_open()) return dataset;
  const Handle creation(H5Dget_create_plist(dataset.id()), name);
  const H5D_layout_t layout = H5Pget_layout(creation.id());
  if (layout == H5D_VIRTUAL || H5Pget_external_count(creation.id()) != 0) {
    throw Error(name + " is stored outside the file");
  }
  return dataset;
}

std::vector<hsize_t> dimensions(const Handle& dataset) {
  const Handle space(H5Dget_space(dataset.id()), "no dataspace");
  std::vector<hsize_t> sizes(check(H5Sget_simple_extent_ndims(space.id()), "no rank"));
  check(H5Sget_simple_extent_dims(space.id(), sizes.data(), nullptr), "no dimensions");
  return sizes;
}

void write_array(const Handle& parent, const std::string& name, hid_t type,
                 std::span<const hsize_t> sizes, const void* data) {
  const Handle space(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr), name);
  Handle dataset(H5Dcreate2(parent.id(), name.c_str(), type, space.id(), H5P_DEFAULT, H5P_DEFAULT,
                            H5P_DEFAULT),
                 name);
  if (data != nullptr) {
    check(H5Dwrite(dataset.id(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data), name);
  }
  dataset.close();
}

void read_array(const Handle& dataset, void* data, uint64_t size) {
  const Handle type(H5Dget_type(dataset.id()), "no type");
  const H5T_class_t kind = H5Tget_class(type.id());
  const bool is_plain = kind == H5T_INTEGER || kind == H5T_FLOAT ||
                        (kind == H5T_STRING && H5Tis_variable_str(type.id()) == 0);
  uint64_t stored = H5Tget_size(type.id());
  bool overflow = false;
  for (const hsize_t extent : dimensions(dataset)) {
    overflow = overflow || __builtin_mul_overflow(stored, extent, &stored);
  }
  if (!is_plain || overflow || stored != size) throw Error("an array has the wrong type or size");
  const Handle creation(H5Dget_create_plist(dataset.id()), "no creation list");
  if (H5Pget_layout(creation.id()) == H5D_CHUNKED) throw Error("an array is stored in chunks");
  if (size == 0) return;
  check(H5Dread(dataset.id(), type.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT, data),
        "cannot read an array");
}

void write_text(const Handle& parent, const std::string& name, const std::string& text) {
  const Handle type(H5Tcopy(H5T_C_S1), name);
  check(H5Tset_size(type.id(), text.size()), name);
  check(H5Tset_strpad(type.id(), H5T_STR_NULLPAD), name);
  check(H5Tset_cset(type.id(), H5T_CSET_UTF8), name);
  write_array(parent, name, type.id(), {}, text.data());
}

std::string read_text(const Handle& parent, const std::string& name, size_t max_size) {
  const Handle dataset = open_dataset(parent, name);
  if (!dataset.is_open()) throw Error(name + " is missing");
  const size_t size = H5Tget_size(Handle(H5Dget_type(dataset.id()), name).id());
  if (size > max_size) throw Error(name + " is too large");
  std::string text(size, '\0');
  read_array(dataset, text.data(), size);
  return text;
}

void write_attribute(const Handle& object, const char* name, int64_t value) {
  const Handle space(H5Screate(H5S_SCALAR), name);
  const Handle attribute(
      H5Acreate2(object.id(), name, H5T_STD_I64LE, space.id(), H5P_DEFAULT, H5P_DEFAULT), name);
  check(H5Awrite(attribute.id(), H5T_NATIVE_INT64, &value), name);
}

// Of variable length, which h5py gives as a str.
void write_attribute(const Handle& object, const char* name, const std::string& text) {
  const Handle type(H5Tcopy(H5T_C_S1), name);
  check(H5Tset_size(type.id(), H5T_VARIABLE), name);
  check(H5Tset_cset(type.id(), H5T_CSET_UTF8), name);
  const Handle space(H5Screate(H5S_SCALAR), name);
  const Handle attribute(
      H5Acreate2(object.id(), name, type.id(), space.id(), H5P_DEFAULT, H5P_DEFAULT), name);
  const char* characters = text.c_str();
  check(H5Awrite(attribute.id(), type.id(), static_cast<const void*>(&characters)), name);
}

std::optional<int64_t> read_attribute(const Handle& object, const char* name) {
  if (check(H5Aexists(object.id(), name), name) == 0) return std::nullopt;
  const Handle attribute(H5Aopen(object.id(), name, H5P_DEFAULT), name);
  const Handle space(H5Aget_space(attribute.id()), name);
  const Handle type(H5Aget_type(attribute.id()), name);
  if (H5Sget_simple_extent_npoints(space.id()) != 1 || H5Tget_class(type.id()) != H5T_INTEGER) {
    return std::nullopt;
  }
  int64_t value = 0;
  check(H5Aread(attribute.id(), H5T_NATIVE_INT64, &value), name);
  return value;
}

RowSelection::RowSelection(const Handle& dataset, hsize_t first, hsize_t count, hsize_t width) {
  const std::array<hsize_t, 2> start{first, 0};
  const std::array<hsize_t, 2> sizes{count, width};
  in_memory = Handle(H5Screate_simple(width > 1 ? 2 : 1, sizes.data(), nullptr), "no dataspace");
  in_file = Handle(H5Dget_space(dataset.id()), "no dataspace");
  check(H5Sselect_hyperslab(in_file.id(), H5S_SELECT_SET, start.data(), nullptr, sizes.data(),
                            nullptr),
        "cannot select rows");
}

}  // namespace numtrace::hdf5
