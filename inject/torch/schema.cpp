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

std::vector<std::string> parse_texts(Object* sequence) {
  std::vector<std::string> texts;
  python::for_each_item(sequence, [&](Object* text) { texts.push_back(python::to_text(text)); });
  return texts;
}

Argument parse_argument(Object* description) {
  Argument argument;
  const char* name = nullptr;
  const char* use = nullptr;
  Object* value_names = nullptr;
  const char* reach = nullptr;
  python::unpack(description, "sbzibiOs", &name, &argument.is_tensor, &use, &argument.read_gate,
                 &argument.writes, &argument.write_gate, &value_names, &reach);
  argument.reach = parse_reach(reach);
  argument.name = name;
  argument.reads = use != nullptr;
  if (use != nullptr) argument.use = parse_use(use);
  argument.value_names = parse_texts(value_names);
  return argument;
}

Schema parse_schema(Object* description) {
  Schema schema;
  const char* name = nullptr;
  const char* overload = nullptr;
  const char* treatment = nullptr;
  Object* gates = nullptr;
  Object* arguments = nullptr;
  Object* garbage = nullptr;
  python::unpack(
      description, "sss(bb)(bb)bObbi(iii)iOO", &name, &overload, &treatment, &schema.composite.host,
      &schema.composite.cuda, &schema.autocast.host, &schema.autocast.cuda, &schema.random, &gates,
      &schema.custom, &schema.hidden_writes, &schema.group, &schema.choice_dimension,
      &schema.choice_count, &schema.choice_gate, &schema.non_blocking, &arguments, &garbage);
  schema.name = name;
  schema.overload = overload;
  schema.treatment = parse_enumerator<Treatment>(
      treatment,
      {"record", "import", "export", "collective", "message", "view", "allocate", "ignore"});
  python::for_each_item(gates, [&](Object* gate) {
    schema.random_gates.push_back(static_cast<int>(python::to_number(gate)));
  });
  python::for_each_item(arguments,
                        [&](Object* one) { schema.arguments.push_back(parse_argument(one)); });
  schema.uninitialised_results = parse_texts(garbage);
  return schema;
}

}  // namespace

Use parse_use(std::string_view name) {
  return parse_enumerator<Use>(name, {"plain", "copied", "if_filled", "if_written"});
}

Reach parse_reach(std::string_view name) {
  return parse_enumerator<Reach>(name, {"whole", "part", "unknown"});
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

// An overload's name stays at one address, until a library unregisters it.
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
  // What these return must not be read.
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
