#pragma once

// Sentences and figures that every form of report shares. They are plain text from traces, and
// each form escapes them in its own way.

#include <string>
#include <utility>
#include <vector>

#include "analyzer/result.h"

namespace numtrace {

// "4.1e-09", "0.16", "0", or "not finite".
std::string format_error(double error);

// "aten::addmm in blocks.0.mlp"
std::string describe_place(const Place& place);

// What the verdict means for these two runs, in one sentence.
std::string headline(const Result& result);
std::string headline(const Finding& finding);

// What to make of a finding, where its headline is not enough; or nothing.
std::string note_on(const Finding& finding);

// Labelled lines; a label is empty where the line continues the one before.
using Facts = std::vector<std::pair<std::string, std::string>>;

Facts facts_of(const Finding& finding);
Facts facts_of(const ExactFigures& figures);
// The first harmless difference, manifests, coverage, sensitivity, doubts and remarks.
enum class Summary : uint8_t { whole, without_manifests_and_accepted };
Facts summary_of(const Result& result, Summary extent = Summary::whole);

}  // namespace numtrace
