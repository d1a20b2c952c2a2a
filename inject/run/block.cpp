#include "inject/run/block.h"

#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "inject/run/launch.h"
#include "inject/run/manifest.h"
#include "trace/outputs.h"
#include "trace/spool/folder.h"
#include "util/redact.h"
#include "util/text.h"

namespace numtrace {
namespace {

RecordOptions requested_options(const BlockRequest& request) {
  RecordOptions options = options_from_environment();
  const auto specs = record_option_specs();
  for (auto [name, value] : request.options) {
    const auto spec = std::ranges::find(specs, name, &OptionSpec::name);
    try {
      if (spec == specs.end()) throw std::invalid_argument("there is no such option");
      if (value.empty()) throw std::invalid_argument("the value is empty");
      spec->apply(options, value);
    } catch (const std::invalid_argument& error) {
      std::ranges::replace(name, '-', '_');
      throw std::invalid_argument(name + ": " + error.what());
    }
  }
  return options;
}

// It has no command: running the whole program again would not record the block.
LaunchDescription describe_block(bool is_alone) {
  LaunchDescription launch = describe_self();
  launch.directory = std::filesystem::current_path();
  if (is_alone) launch.placement = {};
  launch.placement.is_one_of_several = launch.placement.world_size > 1;
  return launch;
}

}  // namespace

bool records_only_blocks() {
  // The pid keeps it from applying to a child that another thread starts meanwhile.
  static const bool kAnswer = environment_variable("NUMTRACE_BLOCKS") == std::to_string(getpid());
  return kAnswer;
}

Block::Block(const BlockRequest& request) : is_alone_(request.is_alone) {
  const LaunchDescription launch = describe_block(is_alone_);
  run_.options = requested_options(request);
  run_.rank = launch.placement.rank;
  const auto output = output_path(run_.options.out, launch);
  const auto earlier = earlier_outputs(output, own_part(launch.placement));
  if (!earlier.empty() && !run_.options.force) {
    throw std::runtime_error(earlier[0].string() + " exists; force=True replaces it");
  }
  folder_ = spool_folder_path(output, launch.launcher, run_.options.spool_folder);
  launch_spool_ = create_spool_folder(folder_, launch);
  if (!launch_spool_) {
    throw std::runtime_error("an earlier block has left " + folder_.string() +
                             "; remove it, or run `numtrace collect` on it");
  }
  try {
    launch_spool_->add_manifest(kBlockKey, redact_text(request.place));
    spool_ = create_process_spool(folder_, run_.options, launch.placement);
    remove_outputs(earlier);
  } catch (const std::runtime_error&) {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
    throw;
  }
  for (const auto& [name, value] : request.options) write_option(*spool_, name, value);
  select_rank(run_, *spool_);
}

std::filesystem::path Block::end(const std::string& exception) {
  const Ending ending{EndingKind::exited, exception.empty() ? 0 : 1};
  spool_->set_ending(ending);
  spool_->close();
  if (!exception.empty()) launch_spool_->add_manifest(kExceptionKey, exception);
  launch_spool_->set_ending(ending);
  return folder_;
}

}  // namespace numtrace
