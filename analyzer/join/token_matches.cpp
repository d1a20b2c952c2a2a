#include "analyzer/join/token_matches.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <unordered_map>

#include "analyzer/tolerances.h"

namespace numtrace {
namespace {

// Of the places at which a sequence may begin in the other run, only so many are tried.
constexpr size_t kMostStarts = 64;
// So many words inside a longer row are no coincidence.
constexpr uint32_t kTellingLength = 4;

// A sequence of one run, followed through the other.
struct Thread {
  std::vector<Both<Index>> tokens;  // Its own first.
  std::optional<Both<Index>> parting;
  double gap = HUGE_VAL;  // At the end of its first run.

  [[nodiscard]] auto merit() const {
    return std::tuple(!tokens.empty(), gap <= tolerance::kSameContext, tokens.size(), -gap);
  }
};

class SequenceFinder {
 public:
  SequenceFinder(const Tokens& own, const Tokens& other) : own_(own), other_(other) {
    for (const Tokens::Run& run : other.runs) {
      for (Index token = run.first; token < run.end; ++token) {
        if (token == run.first) places_[key(other, token, 1)].push_back(token);
        if (token + 1 < run.end) places_[key(other, token, 2)].push_back(token);
      }
    }
  }

  [[nodiscard]] std::vector<Thread> threads() const {
    std::vector<Thread> found;
    std::vector<bool> is_taken(own_.words.size());
    for (const Tokens::Run& run : own_.runs) {
      if (is_taken[run.first] || !may_begin(own_, run)) continue;
      Thread best;
      for (const Index start : starts_for(run)) {
        Thread thread = follow(run, start);
        if (thread.merit() > best.merit()) best = std::move(thread);
      }
      for (const Both<Index>& pair : best.tokens) is_taken[pair[0]] = true;
      if (!best.tokens.empty()) found.push_back(std::move(best));
    }
    return found;
  }

 private:
  static uint64_t key(const Tokens& tokens, Index token, uint32_t length) {
    return (uint64_t{length == 1 ? kNone : tokens.words[token + 1]} << 32U) | tokens.words[token];
  }

  // A single token in a later call is the next of a sequence, and the start of none.
  static bool may_begin(const Tokens& tokens, const Tokens::Run& run) {
    return run.size() > 1 || !tokens.calls[run.call].may_continue;
  }

  // From the run's first word, and from its rarest two, since many prompts may begin alike.
  [[nodiscard]] std::vector<Index> starts_for(const Tokens::Run& run) const {
    std::vector<Index> starts;
    const auto add = [&](const std::vector<Index>& places, Index offset) {
      for (const Index place : std::span(places).first(std::min(places.size(), kMostStarts))) {
        if (place >= other_.runs[other_.run_of[place]].first + offset)
          starts.push_back(place - offset);
      }
    };
    if (const auto first = places_.find(key(own_, run.first, 1)); first != places_.end())
      add(first->second, 0);
    const std::vector<Index>* rarest = nullptr;
    Index offset = 0;
    for (Index token = run.first; token + 1 < run.end; ++token) {
      const auto found = places_.find(key(own_, token, 2));
      if (found != places_.end() && (rarest == nullptr || found->second.size() < rarest->size()))
        std::tie(rarest, offset) = std::pair(&found->second, token - run.first);
    }
    if (rarest != nullptr) add(*rarest, offset);
    return starts;
  }

  static bool ends_run(const Tokens& tokens, Index token) {
    return token + 1 == tokens.runs[tokens.run_of[token]].end;
  }

  static Index next_token(const Tokens& tokens, Index token) {
    if (!ends_run(tokens, token)) return token + 1;
    const Index run = tokens.next_run(tokens.run_of[token]);
    return run == kNone ? kNone : tokens.runs[run].first;
  }

  // An engine puts the next tokens of all its sequences side by side, in any order.
  [[nodiscard]] Index next_in_other(Index token, Index own_next) const {
    Index best = next_token(other_, token);
    const Index run = other_.next_run(other_.run_of[token]);
    if (other_.call_of(token).call->anchor.kind != TokenKind::flat || run == kNone) return best;
    const auto gap = [&](Index candidate) {
      return other_.words[candidate] == own_.words[own_next]
                 ? std::min(own_.gap_at_end(own_next, other_, candidate), 2.0)
                 : HUGE_VAL;
    };
    for (Index candidate = other_.runs[run].first; candidate < other_.runs[run].end; ++candidate) {
      if (gap(candidate) < std::min(gap(best), tolerance::kSameContext)) best = candidate;
    }
    return best;
  }

  // Tokens count only up to the end of a run: prompts that merely begin alike are not one prompt.
  [[nodiscard]] Thread follow(const Tokens::Run& run, Index start) const {
    const Tokens::Run& their_run = other_.runs[other_.run_of[start]];
    const bool is_inside = start != their_run.first;
    if (!may_begin(other_, their_run)) return {};
    Thread thread;
    size_t settled = 0;
    for (Both<Index> at{run.first, start}; at[0] != kNone && at[1] != kNone;) {
      if (own_.words[at[0]] != other_.words[at[1]]) {
        const bool is_decoded =
            own_.call_of(at[0]).may_continue || other_.call_of(at[1]).may_continue;
        if (settled == thread.tokens.size() && is_decoded && ends_run(own_, at[0]) &&
            ends_run(other_, at[1]))
          thread.parting = at;
        break;
      }
      thread.tokens.push_back(at);
      const bool is_whole = !is_inside || thread.tokens.size() >= run.size();
      if (is_whole && (ends_run(own_, at[0]) || ends_run(other_, at[1])))
        settled = thread.tokens.size();
      const Index next = next_token(own_, at[0]);
      at = {next, next == kNone ? kNone : next_in_other(at[1], next)};
    }
    if (settled == 0) return {};
    thread.tokens.resize(settled);
    const Both<Index> last = thread.tokens[std::min<size_t>(run.size(), settled) - 1];
    thread.gap = own_.gap_at_end(last[0], other_, last[1]);
    const bool is_telling = !own_.calls[run.call].call->anchor.is_embedded() ||
                            (is_inside ? run.size() >= kTellingLength : settled > 1);
    return is_telling || thread.gap <= tolerance::kSameContext ? thread : Thread{};
  }

  const Tokens& own_;
  const Tokens& other_;
  std::unordered_map<uint64_t, std::vector<Index>> places_;  // By a run's first word, or any two.
};

}  // namespace

TokenMatches match_tokens(const Both<Tokens>& tokens) {
  std::vector<Thread> threads = SequenceFinder(tokens[0], tokens[1]).threads();
  for (Thread& thread : SequenceFinder(tokens[1], tokens[0]).threads()) {
    for (Both<Index>& pair : thread.tokens) std::swap(pair[0], pair[1]);
    if (thread.parting) std::swap((*thread.parting)[0], (*thread.parting)[1]);
    threads.push_back(std::move(thread));
  }
  std::ranges::stable_sort(threads, {}, [](const Thread& thread) { return thread.tokens[0][0]; });

  TokenMatches matches;
  Both<std::unordered_map<Index, uint32_t>> sequence_from;  // By its first token.
  std::map<Both<Index>, TokenMatch> distinct;
  std::map<uint32_t, TokenMatch> partings;
  for (const Thread& thread : threads) {
    uint32_t sequence = matches.sequences;
    for (size_t side = 0; side < 2; ++side) {
      const auto known = sequence_from[side].find(thread.tokens[0][side]);
      if (known != sequence_from[side].end()) sequence = std::min(sequence, known->second);
    }
    if (sequence == matches.sequences) ++matches.sequences;
    for (size_t side = 0; side < 2; ++side)
      sequence_from[side].try_emplace(thread.tokens[0][side], sequence);
    uint32_t position = 0;
    for (const Both<Index>& pair : thread.tokens)
      distinct.try_emplace(pair, TokenMatch{pair, sequence, position++});
    if (thread.parting)
      partings.try_emplace(sequence, TokenMatch{*thread.parting, sequence, position});
  }
  for (const auto& [pair, match] : distinct) matches.all.push_back(match);
  for (const auto& [sequence, parting] : partings) matches.partings.push_back(parting);
  return matches;
}

}  // namespace numtrace
