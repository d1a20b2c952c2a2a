#pragma once

// The files that a job's trace is made of. One launch that holds all ranks writes run.h5. Otherwise
// each launch writes a part: run.node1.h5, run.rank5.h5, or after a restart run.rank5.restart1.h5.

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "trace/placement.h"

namespace numtrace {

// A part is named by what it adds to the file's name, such as ".node1". The whole adds nothing.
std::string node_part(uint32_t node);
std::string rank_part(uint32_t rank);
// For a launch that is itself one rank of a job.
std::string own_part(const Placement& placement);

std::filesystem::path part_output(const std::filesystem::path& output, const std::string& part);
// Empty if the file is not named as a part.
std::string part_of_file(const std::filesystem::path& file);
bool is_part_after_restart(const std::filesystem::path& file);

// Of `output` and its parts, those that exist, in order.
std::vector<std::filesystem::path> existing_outputs(const std::filesystem::path& output);

// What an earlier job has left under this name, as far as a launch that will write `part` can tell:
// other parts alone may come from ranks of its own job that were quicker.
std::vector<std::filesystem::path> earlier_outputs(const std::filesystem::path& output,
                                                   const std::string& part);

// Done when the new run begins, so that they cannot be taken for it however it ends. Throws
// std::runtime_error.
void remove_outputs(const std::vector<std::filesystem::path>& files);

}  // namespace numtrace
