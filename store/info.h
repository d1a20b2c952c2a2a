#pragma once

// The members of a run or a process that are no table, as the JSON in an `info` dataset.

#include <string>

#include "store/trace_file.h"

namespace numtrace {

std::string encode_info(const Run& run);
std::string encode_info(const Process& process);

// These throw hdf5::Error. The first returns the number of processes.
size_t decode_info(const std::string& text, Run& run);
void decode_info(const std::string& text, Process& process);

}  // namespace numtrace
