#include "collector/attempts.h"

#include <algorithm>
#include <map>
#include <string>

#include "trace/spool/folder.h"

namespace numtrace {
namespace {

struct ElasticAgent {
  uint32_t attempt = 0;
  uint32_t counted = 0;                        // The restarts that it knows of.
  std::map<std::string, std::string> workers;  // Of this attempt, by local rank.
  std::vector<SpoolSummary*> spools;
};

}  // namespace

void number_attempts(std::vector<SpoolSummary>& spools) {
  std::ranges::sort(spools, {}, [](const SpoolSummary& spool) { return spool.state.created_ns; });
  std::map<std::string, ElasticAgent> agents;
  uint32_t last = 0;
  for (SpoolSummary& spool : spools) {
    spool.attempt = manifest_number(spool.manifest, kAttemptKey);
    const std::string text = manifest_text(spool.manifest, kWorkerKey);
    const auto fields = split(text, ' ');
    if (fields.size() != 3) continue;
    ElasticAgent& agent = agents[std::string(fields[0])];
    const auto known = agent.workers.find(std::string(fields[1]));
    if (spool.attempt > agent.counted ||
        (known != agent.workers.end() && known->second != fields[2])) {
      agent.attempt = std::max(agent.attempt + 1, spool.attempt);
      agent.counted = spool.attempt;
      agent.workers.clear();
    }
    agent.workers[std::string(fields[1])] = fields[2];
    spool.attempt = agent.attempt;
    last = std::max(last, agent.attempt);
    if (manifest_number(spool.manifest, kNodeCountKey) > 1) agent.spools.push_back(&spool);
  }
  // The agents of one job end together, also one that missed an attempt or joined late.
  for (auto& [name, agent] : agents) {
    for (SpoolSummary* spool : agent.spools) spool->attempt += last - agent.attempt;
  }
}

}  // namespace numtrace
