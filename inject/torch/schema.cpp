#include "inject/torch/schema.h"

#include <algorithm>
#include <stdexcept>

#include "inject/torch/hooks.h"

namespace numtrace::torch {
namespace {

using python::Object;

// The names are in the order of the enumerators.
template <typename Enum>
Enum parse_enumerator(std::string_view name, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) throw std::runtime_error("unknown word " + std::string(name));
  return static_cast<Enum>(found - names.begin());
}

Argument parse_argument(Object* description) {
  const python::Fields fields(description);
  const std::optional<Use> use = parse_use(fields);
  return {.name = fields.text("name"),
          .is_tensor = fields.flag("is_tensor"),
          .reads = use.has_value(),
          .use = use.value_or(Use::plain),
          .reach = parse_reach(fields),
          .read_gate = fields.number("read_gate"),
          .writes = fields.flag("writes"),
          .write_gate = fields.number("write_gate"),
          .value_names = fields.list("value_names", python::to_text)};
}

Schema parse_schema(Object* description) {
  const python::Fields fields(description);
  const auto to_index = [](Object* number) { return static_cast<int>(python::to_number(number)); };
  return {.name = fields.text("name"),
          .overload = fields.text("overload"),
          .treatment = parse_enumerator<Treatment>(
              fields.text("treatment"), {"record", "import", "export", "collective", "message",
                                         "view", "allocate", "ignore"}),
          .composite = {fields.flag("composite_on_host"), fields.flag("composite_on_cuda")},
          .autocast = {fields.flag("autocast_on_host"), fields.flag("autocast_on_cuda")},
          .random = fields.flag("random"),
          .random_gates = fields.list("random_gates", to_index),
          .custom = fields.flag("custom"),
          .hidden_writes = fields.flag("hidden_writes"),
          .group = fields.number("group"),
          .choice_dimension = fields.number("choice_dimension"),
          .choice_count = fields.number("choice_count"),
          .choice_gate = fields.number("choice_gate"),
          .non_blocking = fields.number("non_blocking"),
          .arguments = fields.list("arguments", parse_argument),
          .uninitialised_results = fields.list("uninitialised_results", python::to_text)};
}

}  // namespace

std::optional<Use> parse_use(const python::Fields& fields) {
  if (fields.is_none("use")) return std::nullopt;
  return parse_enumerator<Use>(fields.text("use"), {"plain", "copied", "if_filled", "if_written"});
}

Reach parse_reach(const python::Fields& fields) {
  return parse_enumerator<Reach>(fields.text("reach"), {"whole", "part", "unknown"});
}

const Schema* Schemas::find(const Call& call, bool can_call_python) {
  std::unique_lock lock(mutex_);
  const Name* name = name_of(call);
  if (name == nullptr) return nullptr;
  if (const auto found = known_.find(*name); found != known_.end()) return &found->second;
  if (!can_call_python) return &guess(*name, call.inputs().size());
  lock.unlock();
  const python::Gil gil;
  return &add(
      call_hook("describe", python::build("(ss)", name->first.c_str(), name->second.c_str()))
          .get());
}

void Schemas::learn_all() {
  const int force = missed_.exchange(false) ? 1 : 0;
  const python::Gil gil;
  const python::Ref descriptions = call_hook("describe_new", python::build("(i)", force));
  python::for_each_item(descriptions.get(), [&](Object* description) { add(description); });
}

// The address of a name tells overloads apart. The text is part of the key too, since the address
// may be used again once a library has unregistered its operators.
const Schemas::Name* Schemas::name_of(const Call& call) {
  const std::pair<const char*, std::string> key{call.name(), call.name()};
  if (const auto found = names_.find(key); found != names_.end()) return &found->second;
  const auto overload = call.overload();
  return overload ? &names_.emplace(key, Name{key.second, *overload}).first->second : nullptr;
}

const Schema& Schemas::add(Object* description) {
  Schema schema = parse_schema(description);
  Name name{schema.name, schema.overload};
  const std::lock_guard lock(mutex_);
  return known_.try_emplace(std::move(name), std::move(schema)).first->second;
}

const Schema& Schemas::guess(const Name& name, size_t argument_count) {
  missed_ = true;
  const auto [found, is_new] = guessed_.try_emplace(name);
  Schema& schema = found->second;
  if (!is_new) return schema;
  std::tie(schema.name, schema.overload) = name;
  schema.guessed = schema.hidden_writes = true;
  // torch.empty and its kin return uninitialised memory, which must not be read.
  if (schema.name.starts_with("aten::") && schema.name.find("empty") != std::string::npos)
    schema.treatment = Treatment::allocate;
  schema.arguments.resize(argument_count);
  for (size_t i = 0; i < argument_count; ++i) {
    schema.arguments[i].name = "arg" + std::to_string(i);
    schema.arguments[i].use = Use::if_filled;
  }
  return schema;
}

}  // namespace numtrace::torch
