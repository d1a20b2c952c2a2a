#include "store/info.h"

#include <nlohmann/json.hpp>

#include "store/hdf5/handle.h"

namespace numtrace {
namespace {

using InfoJson = nlohmann::json;

std::string dump_info(const InfoJson& info) {
  return info.dump(1, ' ', false, InfoJson::error_handler_t::replace);
}

template <typename Decode>
void parse_info(const std::string& text, const Decode& decode) {
  const auto refuse_depth = [](int depth, InfoJson::parse_event_t /*event*/, InfoJson& /*value*/) {
    if (depth > 8) throw hdf5::Error("info is nested too deeply");
    return true;
  };
  try {
    decode(InfoJson::parse(text, refuse_depth));
  } catch (const InfoJson::exception&) {
    throw hdf5::Error("info is malformed");
  }
}

}  // namespace

std::string encode_info(const Run& run) {
  return dump_info({{"command", run.command},
                    {"finished", run.finished},
                    {"ending", run.ending},
                    {"why_empty", run.why_empty},
                    {"manifest", run.manifest},
                    {"process_count", run.processes.size()}});
}

std::string encode_info(const Process& process) {
  return dump_info({{"rank", process.rank},
                    {"attempt", process.attempt},
                    {"finished", process.finished},
                    {"ending", process.ending},
                    {"manifest", process.manifest},
                    {"op_count", process.op_count},
                    {"value_count", process.value_count},
                    {"lost_value_count", process.lost_value_count}});
}

size_t decode_info(const std::string& text, Run& run) {
  size_t process_count = 0;
  parse_info(text, [&](const InfoJson& info) {
    info.at("command").get_to(run.command);
    info.at("finished").get_to(run.finished);
    info.at("ending").get_to(run.ending);
    info.at("why_empty").get_to(run.why_empty);
    info.at("manifest").get_to(run.manifest);
    info.at("process_count").get_to(process_count);
  });
  return process_count;
}

void decode_info(const std::string& text, Process& process) {
  parse_info(text, [&](const InfoJson& info) {
    info.at("rank").get_to(process.rank);
    info.at("attempt").get_to(process.attempt);
    info.at("finished").get_to(process.finished);
    info.at("ending").get_to(process.ending);
    info.at("manifest").get_to(process.manifest);
    info.at("op_count").get_to(process.op_count);
    info.at("value_count").get_to(process.value_count);
    info.at("lost_value_count").get_to(process.lost_value_count);
  });
}

}  // namespace numtrace
