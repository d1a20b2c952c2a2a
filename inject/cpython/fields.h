#pragma once

#include <string>
#include <vector>

#include "inject/cpython/api.h"

namespace numtrace::python {

// Reads the attributes of an object, such as a NamedTuple, by name. A missing one is thrown as
// std::runtime_error. It needs the GIL, and borrows the object.
class Fields {
 public:
  explicit Fields(Object* object) : object_(object) {}

  [[nodiscard]] Ref object(const char* name) const {
    return Ref(api.PyObject_GetAttrString(object_, name));
  }
  [[nodiscard]] bool is_none(const char* name) const {
    return object(name).get() == build("").get();
  }
  [[nodiscard]] bool flag(const char* name) const {
    return api.PyObject_IsTrue(object(name).get()) == 1;
  }
  template <typename Integer = int>
  [[nodiscard]] Integer number(const char* name) const {
    return static_cast<Integer>(to_number(object(name).get()));
  }
  [[nodiscard]] std::string text(const char* name) const { return to_text(object(name).get()); }

  // What `parse` makes of each item of a sequence.
  template <typename Parse>
  [[nodiscard]] auto list(const char* name, Parse parse) const {
    std::vector<decltype(parse(object_))> items;
    for_each_item(object(name).get(), [&](Object* item) { items.push_back(parse(item)); });
    return items;
  }

 private:
  Object* object_;
};

}  // namespace numtrace::python
