#pragma once

// What _numtrace/schemas.py says about an operator; its comments explain the fields.

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "inject/cpython/fields.h"
#include "inject/recorder/event.h"
#include "inject/torch/abi.h"

namespace numtrace::torch {

enum class Treatment : uint8_t {
  record,
  imported,  // It brings in data from outside, as torch.tensor does.
  exported,  // It hands data to the program, as Tensor.numpy does.
  collective,
  message,   // Between two ranks.
  view,      // It computes nothing, so it gets no row.
  allocate,  // It gets no row either, and its result is uninitialised.
  ignore,    // Only the operators inside it count.
};

struct Argument {
  std::string name;
  bool is_tensor = false;
  bool reads = true;
  Use use = Use::plain;
  Reach reach = Reach::whole;
  int read_gate = -1;
  bool writes = false;
  int write_gate = -1;
  std::vector<std::string> value_names;
};

struct PerDevice {
  [[nodiscard]] bool on(bool is_cuda) const { return is_cuda ? cuda : host; }

  bool host = false;
  bool cuda = false;
};

struct Schema {
  std::string name;
  std::string overload;
  Treatment treatment = Treatment::record;
  PerDevice composite;
  PerDevice autocast;
  bool random = false;
  std::vector<int> random_gates;
  bool custom = false;
  bool hidden_writes = false;
  int group = -1;
  int choice_dimension = -1;
  int choice_count = -1;
  int choice_gate = -1;
  int non_blocking = -1;
  std::vector<Argument> arguments;
  std::vector<std::string> uninitialised_results;
  bool guessed = false;  // It was first met on a thread that cannot call Python.
};

// The fields `use` and `reach` of an argument or a parameter. One that is not read has no use.
std::optional<Use> parse_use(const python::Fields& fields);
Reach parse_reach(const python::Fields& fields);

class Schemas {
 public:
  // Null if the call is not an operator's. Only with `can_call_python` is the GIL taken.
  const Schema* find(const Call& call, bool can_call_python);
  // Describes every operator ahead of time, for the threads that cannot call Python. It takes the
  // GIL, and is quick when nothing is new.
  void learn_all();
  // Whether one of those threads had to guess since the last `learn_all`.
  [[nodiscard]] bool missed() const { return missed_; }

 private:
  using Name = std::pair<std::string, std::string>;

  const Name* name_of(const Call& call);
  const Schema& add(python::Object* description);
  const Schema& guess(const Name& name, size_t argument_count);

  std::mutex mutex_;
  std::map<std::pair<const char*, std::string>, Name> names_;
  std::map<Name, Schema> known_;
  std::map<Name, Schema> guessed_;
  std::atomic<bool> missed_{false};
};

}  // namespace numtrace::torch
