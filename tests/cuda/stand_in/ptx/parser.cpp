// From PTX text to a Program. The text comes from a compiler, so it is taken to be well formed.

#include <cctype>
#include <cstring>
#include <optional>
#include <sstream>
#include <unordered_map>

#include "tests/cuda/stand_in/ptx/program.h"

namespace stand_in::ptx {
namespace {

bool is_word_character(char c) {
  return std::isalnum(c) != 0 || std::string_view("_.$%-").find(c) != std::string_view::npos;
}

// Leaves out comments, and the debugging directives, which end with their line.
std::vector<std::string> tokenise(const std::string& module) {
  std::vector<std::string> tokens;
  std::istringstream lines(module);
  for (std::string line; std::getline(lines, line);) {
    line = line.substr(0, line.find("//"));
    for (size_t at = 0; at < line.size();) {
      size_t end = at;
      while (end < line.size() &&
             (is_word_character(line[end]) || line.compare(end, 2, "::") == 0)) {
        end += line[end] == ':' ? 2 : 1;
      }
      const std::string token = line.substr(at, std::max<size_t>(end - at, 1));
      if (token == ".loc" || token == ".file") break;
      if (std::isspace(token[0]) == 0) tokens.push_back(token);
      at += token.size();
    }
  }
  return tokens;
}

std::optional<Type> parse_type(std::string_view text) {
  using Kind = Type::Kind;
  static constexpr std::array<std::pair<std::string_view, Kind>, 6> kPrefixes{{
      {"bf", Kind::bfloat},
      {"tf", Kind::ieee_float},
      {"f", Kind::ieee_float},
      {"s", Kind::signed_integer},
      {"u", Kind::unsigned_integer},
      {"b", Kind::unsigned_integer},
  }};
  for (const auto& [prefix, kind] : kPrefixes) {
    if (!text.starts_with(prefix) || text.size() == prefix.size()) continue;
    if (const unsigned bits = std::strtoul(&text[prefix.size()], nullptr, 10)) {
      return Type{kind, bits, text.ends_with("x2") ? 2U : 1U};
    }
  }
  return std::nullopt;
}

// Floats are written as 0f or 0d and their bits. Names give 0.
Word parse_constant(const std::string& text) {
  const bool is_float = text.starts_with("0f") || text.starts_with("0d");
  return std::strtoull(text.c_str() + (is_float ? 2 : 0), nullptr, is_float ? 16 : 0);
}

class Parser {
 public:
  explicit Parser(const std::string& module) : tokens_(tokenise(module)) {
    for (const char* name : kSpecialRegisters) register_of(name);
  }

  std::shared_ptr<Program> parse_entry(const std::string& entry) {
    while (at_ + 1 < tokens_.size() && (peek() != ".entry" || peek(1) != entry)) {
      const bool is_variable = peek() == ".global" || peek() == ".const" || peek() == ".shared";
      is_variable ? parse_variable() : skip();
    }
    if (at_ + 1 >= tokens_.size()) return nullptr;
    parse_parameters();
    skip_past("{");
    for (int depth = 1; depth > 0;) {
      depth += (peek() == "{" ? 1 : 0) - (peek() == "}" ? 1 : 0);
      parse_statement();
    }
    return program_;
  }

 private:
  [[nodiscard]] const std::string& peek(size_t ahead = 0) const { return tokens_.at(at_ + ahead); }
  const std::string& take() { return tokens_.at(at_++); }
  void skip() { ++at_; }

  bool accept(std::string_view token) {
    if (peek() != token) return false;
    skip();
    return true;
  }

  void skip_past(std::string_view token) {
    while (!accept(token)) skip();
  }

  Register register_of(const std::string& name) {
    const auto [found, is_new] = registers_.try_emplace(name, registers_.size());
    if (is_new) program_->initial_registers.push_back(parse_constant(name));
    return found->second;
  }

  void define(const std::string& name, Word value) {
    const Register index = register_of(name);
    program_->initial_registers[index] = value;
  }

  struct Declaration {
    std::string name;
    size_t element_bytes = 1;
    size_t count = 1;
  };

  // .align 4 .b8 name[24]
  Declaration parse_declaration() {
    Declaration declaration;
    while (peek()[0] == '.' || std::isdigit(peek()[0]) != 0) {
      if (const auto type = parse_type(take().substr(1))) declaration.element_bytes = type->bytes();
    }
    declaration.name = take();
    if (accept("[")) {
      declaration.count = parse_constant(peek());
      skip_past("]");
    }
    return declaration;
  }

  void parse_variable() {
    const std::string space = take();
    const auto [name, element_bytes, count] = parse_declaration();
    const size_t bytes = (element_bytes * count + 15) / 16 * 16;
    if (space == ".shared" || space == ".local") {
      size_t& used = space == ".shared" ? shared_bytes_ : program_->local_bytes;
      define(name, used);
      used += bytes;
      skip_past(";");
      return;
    }
    char* data = program_->global_variables.emplace_back(bytes).data();
    define(name, reinterpret_cast<Word>(data));
    for (; !accept(";"); skip()) {
      if (!is_word_character(peek()[0])) continue;
      const Word value = parse_constant(peek());
      std::memcpy(data, &value, element_bytes);
      data += element_bytes;
    }
  }

  void parse_parameters() {
    skip_past("(");
    Kernel layout;
    while (!accept(")")) {
      const auto [name, element_bytes, count] = parse_declaration();
      layout.parameter_sizes.push_back(element_bytes * count);
      define(name, layout.offset(layout.parameter_sizes.size() - 1));
      accept(",");
    }
    program_->parameter_sizes = layout.parameter_sizes;
  }

  void parse_statement() {
    if (accept("{") || accept("}") || accept(";")) return;
    if (peek(1) == ":") {
      define(take(), program_->code.size());
      skip();
    } else if (peek() == ".local" || peek() == ".shared") {
      parse_variable();
    } else if (peek()[0] == '.') {
      skip_past(";");
    } else {
      program_->code.push_back(parse_instruction());
    }
  }

  Instruction parse_instruction() {
    Instruction instruction;
    if (accept("@")) {
      instruction.guarded = true;
      instruction.guard_value = !accept("!");
      instruction.guard = register_of(take());
    }
    std::istringstream name(take());
    std::getline(name, instruction.opcode, '.');
    for (std::string modifier; std::getline(name, modifier, '.');) {
      if (const auto type = parse_type(modifier)) instruction.types.push_back(*type);
      instruction.modifiers.push_back(modifier.substr(0, modifier.find("::")));
    }
    while (!accept(";")) instruction.operands.push_back(parse_operand());
    const auto is_scalar = [](const Operand& operand) { return operand.registers.size() == 1; };
    if (std::ranges::all_of(instruction.operands, is_scalar)) {
      instruction.arithmetic = find_arithmetic(instruction);
    }
    const std::string& opcode = instruction.opcode;
    instruction.waits_for_other_threads = opcode == "bar" || instruction.has("sync");
    return instruction;
  }

  // %r1, {%r1, %r2}, %r1|%p1 or [%rd1 + 16]
  Operand parse_operand() {
    Operand operand;
    for (int depth = 0; peek() != ";";) {
      const std::string& token = take();
      if (token == "," && depth == 0) break;
      if (token == "{" || token == "(") ++depth;
      if (token == "}" || token == ")") --depth;
      if (token == "!") violation("the PTX interpreter lacks negated operands");
      if (token == "+") operand.offset = static_cast<int64_t>(parse_constant(take()));
      if (is_word_character(token[0])) operand.registers.push_back(register_of(token));
    }
    return operand;
  }

  std::vector<std::string> tokens_;
  size_t at_ = 0;
  std::unordered_map<std::string, Register> registers_;
  size_t shared_bytes_ = 0;
  std::shared_ptr<Program> program_ = std::make_shared<Program>();
};

}  // namespace

std::shared_ptr<Program> parse(const std::string& module, const std::string& entry) {
  return Parser(module).parse_entry(entry);
}

}  // namespace stand_in::ptx
