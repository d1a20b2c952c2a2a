#pragma once

// Files, groups and datasets, as far as a trace needs them. The caller holds a Lock.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "store/hdf5/handle.h"

namespace numtrace::hdf5 {

Handle create_file(const std::filesystem::path& path);
Handle open_file(const std::filesystem::path& path);

Handle create_group(const Handle& parent, const std::string& name);

// These return a closed handle if there is no such member or the parent is closed. They refuse
// whatever would lead out of the file: links, external storage and virtual datasets.
Handle open_group(const Handle& parent, const std::string& name);
Handle open_dataset(const Handle& parent, const std::string& name);

std::vector<hsize_t> dimensions(const Handle& dataset);

// Whole and unfiltered. No dimensions make a scalar.
void write_array(const Handle& parent, const std::string& name, hid_t type,
                 std::span<const hsize_t> sizes, const void* data);
// The bytes as stored. Throws unless there are `size` of them.
void read_array(const Handle& dataset, void* data, uint64_t size);

void write_text(const Handle& parent, const std::string& name, const std::string& text);
std::string read_text(const Handle& parent, const std::string& name, size_t max_size);

void write_attribute(const Handle& object, const char* name, int64_t value);
void write_attribute(const Handle& object, const char* name, const std::string& text);
std::optional<int64_t> read_attribute(const Handle& object, const char* name);

// Rows [first, first + count) of a dataset with one dimension, or two if `width` is above 1.
struct RowSelection {
  RowSelection(const Handle& dataset, hsize_t first, hsize_t count, hsize_t width);

  Handle in_memory;
  Handle in_file;
};

}  // namespace numtrace::hdf5
