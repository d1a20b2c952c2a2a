// The instructions whose result depends only on their operands. Approximate ones are exact here.

#include <compare>
#include <map>

#include "tests/cuda/stand_in/ptx/program.h"

namespace stand_in::ptx {
namespace {

// A function of the operands a, b, c and d. It may use the variables around it.
#define OF_OPERANDS(...)                                                                    \
  Arithmetic([=]([[maybe_unused]] Word a, [[maybe_unused]] Word b, [[maybe_unused]] Word c, \
                 [[maybe_unused]] Word d) -> Word { return __VA_ARGS__; })

#define OF_NUMBERS(...)                                      \
  (+[]([[maybe_unused]] double x, [[maybe_unused]] double y, \
       [[maybe_unused]] double z) -> double { return __VA_ARGS__; })

// How an exact result becomes a float.
class Rounding {
 public:
  explicit Rounding(const Instruction& instruction)
      : type_(instruction.types.front()),
        saturates_(instruction.has("sat")),
        down_(instruction.has("rm")),
        up_(instruction.has("rp")),
        to_zero_(instruction.has("rz")) {}

  Word operator()(double exact) const {
    if (saturates_) exact = std::fmin(std::fmax(exact, 0), 1);
    const Word nearest = type_.encode(exact);
    if (!down_ && !up_ && !to_zero_) return nearest;
    const double size = std::fabs(type_.number(nearest));
    const bool shrinks = to_zero_ || (exact < 0 ? up_ : down_);
    if (shrinks) return size > std::fabs(exact) ? nearest - 1 : nearest;
    return size < std::fabs(exact) ? nearest + 1 : nearest;
  }

 private:
  Type type_;
  bool saturates_, down_, up_, to_zero_;
};

Arithmetic float_arithmetic(const Instruction& instruction) {
  static const auto& functions = *new std::map<std::string, double (*)(double, double, double)>{
      {"add", OF_NUMBERS(x + y)},
      {"sub", OF_NUMBERS(x - y)},
      {"mul", OF_NUMBERS(x * y)},
      {"div", OF_NUMBERS(x / y)},
      {"fma", OF_NUMBERS(std::fma(x, y, z))},
      {"neg", OF_NUMBERS(-x)},
      {"abs", OF_NUMBERS(std::fabs(x))},
      {"min", OF_NUMBERS(std::fmin(x, y))},
      {"max", OF_NUMBERS(std::fmax(x, y))},
      {"min.NaN", OF_NUMBERS(std::isunordered(x, y) ? NAN : std::fmin(x, y))},
      {"max.NaN", OF_NUMBERS(std::isunordered(x, y) ? NAN : std::fmax(x, y))},
      {"rcp", OF_NUMBERS(1 / x)},
      {"sqrt", OF_NUMBERS(std::sqrt(x))},
      {"rsqrt", OF_NUMBERS(1 / std::sqrt(x))},
      {"ex2", OF_NUMBERS(std::exp2(x))},
      {"lg2", OF_NUMBERS(std::log2(x))},
      {"sin", OF_NUMBERS(std::sin(x))},
      {"cos", OF_NUMBERS(std::cos(x))},
      {"tanh", OF_NUMBERS(std::tanh(x))},
      {"copysign", OF_NUMBERS(std::copysign(y, x))},
  };
  const auto found = functions.find(instruction.opcode + (instruction.has("NaN") ? ".NaN" : ""));
  if (found == functions.end()) return {};
  const Type type = instruction.types.front();
  const auto lane = [type, function = found->second, round = Rounding(instruction)](Word a, Word b,
                                                                                    Word c) {
    return round(function(type.number(a), type.number(b), type.number(c)));
  };
  if (type.lanes == 1) return OF_OPERANDS(lane(a, b, c));
  return OF_OPERANDS(lane(a, b, c) | lane(a >> 16U, b >> 16U, c >> 16U) << 16U);
}

Arithmetic comparison(const Instruction& instruction) {
  enum Outcome : uint8_t { less = 1, equal = 2, greater = 4, unordered = 8 };
  static const auto& accepted_by = *new std::map<std::string, unsigned>{
      {"eq", equal},   {"ne", less | greater},  {"lt", less},       {"le", less | equal},
      {"gt", greater}, {"ge", greater | equal}, {"lo", less},       {"ls", less | equal},
      {"hi", greater}, {"hs", greater | equal}, {"nan", unordered}, {"num", less | equal | greater},
  };
  const std::string& test = instruction.modifiers.front();
  const Type type = instruction.types.front();
  if (instruction.operands.size() != 3 || type.lanes != 1) return {};
  const unsigned accepted =
      test.ends_with('u') ? accepted_by.at(test.substr(0, 2)) | unordered : accepted_by.at(test);
  const auto holds = [accepted](std::partial_ordering order) {
    if (order == std::partial_ordering::unordered) return (accepted & unordered) != 0;
    if (order == std::partial_ordering::equivalent) return (accepted & equal) != 0;
    return (accepted & (order == std::partial_ordering::less ? less : greater)) != 0;
  };
  if (type.is_float()) return OF_OPERANDS(holds(type.number(a) <=> type.number(b)));
  return OF_OPERANDS(holds(type.integer(a) <=> type.integer(b)));
}

Word saturate(Type type, double whole) {
  const bool is_signed = type.kind == Type::Kind::signed_integer;
  const __int128 end = __int128{1} << (type.bits - (is_signed ? 1 : 0));
  const auto number = static_cast<__int128>(std::isnan(whole) ? 0 : std::clamp(whole, -1e30, 1e30));
  return static_cast<Word>(std::clamp(number, is_signed ? -end : 0, end - 1));
}

Arithmetic conversion(const Instruction& instruction) {
  if (instruction.types.size() != 2) return {};
  const Type to = instruction.types[0];
  const Type from = instruction.types[1];
  if (!to.is_float() && !from.is_float()) return OF_OPERANDS(to.extend(from.extend(a)));
  if (instruction.has("tf32")) return OF_OPERANDS((a + 0x1000) & ~Word{0x1FFF});
  const Rounding round(instruction);
  if (to.lanes == 2) return OF_OPERANDS(round(from.number(a)) << 16U | round(from.number(b)));
  double (*whole)(double) = [](double x) { return x; };
  if (instruction.has("rni")) whole = std::nearbyint;
  if (instruction.has("rzi")) whole = std::trunc;
  if (instruction.has("rmi")) whole = std::floor;
  if (instruction.has("rpi")) whole = std::ceil;
  if (to.is_float()) return OF_OPERANDS(round(whole(from.number(a))));
  return OF_OPERANDS(saturate(to, whole(from.number(a))));
}

Word joined(Word low, Word high) { return high << 32U | static_cast<uint32_t>(low); }

Word low_bits(Word count) { return count >= 64 ? ~Word{0} : (Word{1} << count) - 1; }

// Each nibble of the selector picks a byte, or with its top bit set that byte's sign.
Word permute_bytes(Word bytes, Word selector) {
  Word result = 0;
  for (unsigned place = 0; place < 32; place += 8, selector >>= 4U) {
    const auto byte = static_cast<int8_t>(bytes >> (selector & 7U) * 8);
    result |= Word{static_cast<uint8_t>((selector & 8U) != 0 ? byte >> 7 : byte)} << place;
  }
  return result;
}

Word extract_field(Type type, Word word, uint8_t start, uint8_t length) {
  if (length == 0 || start >= type.bits) return 0;
  const Type field{type.kind, std::min<unsigned>(length, type.bits - start)};
  return field.extend(word >> start);
}

Word insert_field(Word field, Word word, uint8_t start, uint8_t length) {
  const Word mask = low_bits(length) << start;
  return (word & ~mask) | (field << start & mask);
}

Arithmetic integer_arithmetic(const Instruction& instruction, Type type) {
  const auto n = [type](Word word) { return type.integer(word); };
  const auto shift = [](Word word) { return std::min<uint32_t>(word, 64); };
  const unsigned dropped = instruction.has("hi") ? type.bits : 0;
  const auto product = [=](Word a, Word b) {
    return static_cast<Word>(static_cast<unsigned __int128>(n(a)) * n(b) >> dropped);
  };
  const bool clamps = instruction.has("clamp");
  const auto funnel = [=](Word word) { return clamps ? std::min(shift(word), 32U) : word % 32; };
  const bool left = instruction.has("l");

  const std::string& opcode = instruction.opcode;
  if (opcode == "and") return OF_OPERANDS(a & b);
  if (opcode == "or") return OF_OPERANDS(a | b);
  if (opcode == "xor") return OF_OPERANDS(a ^ b);
  if (opcode == "not") return OF_OPERANDS(~a);
  if (opcode == "add") return OF_OPERANDS(a + b);
  if (opcode == "sub") return OF_OPERANDS(a - b);
  if (opcode == "neg") return OF_OPERANDS(-a);
  if (opcode == "abs") return OF_OPERANDS(n(a) < 0 ? -a : a);
  if (opcode == "min") return OF_OPERANDS(std::min(n(a), n(b)));
  if (opcode == "max") return OF_OPERANDS(std::max(n(a), n(b)));
  if (opcode == "mul") return OF_OPERANDS(product(a, b));
  if (opcode == "mad") return OF_OPERANDS(product(a, b) + c);
  if (opcode == "div") return OF_OPERANDS(n(b) != 0 ? n(a) / n(b) : -1);
  if (opcode == "rem") return OF_OPERANDS(n(b) != 0 ? n(a) % n(b) : -1);
  if (opcode == "shl") return OF_OPERANDS(static_cast<unsigned __int128>(a) << shift(b));
  if (opcode == "shr") return OF_OPERANDS(n(a) >> shift(b));
  if (opcode == "shf" && left) return OF_OPERANDS(joined(a, b) << funnel(c) >> 32U);
  if (opcode == "shf") return OF_OPERANDS(joined(a, b) >> funnel(c));
  if (opcode == "clz") return OF_OPERANDS(type.bits - std::bit_width(type.extend(a)));
  if (opcode == "popc") return OF_OPERANDS(std::popcount(type.extend(a)));
  if (opcode == "bfe") return OF_OPERANDS(extract_field(type, a, b, c));
  if (opcode == "bfi") return OF_OPERANDS(insert_field(a, b, c, d));
  if (opcode == "prmt") return OF_OPERANDS(permute_bytes(joined(a, b), c));
  return {};
}

}  // namespace

Arithmetic find_arithmetic(const Instruction& instruction) {
  const std::string& opcode = instruction.opcode;
  if (opcode == "mov" || opcode == "cvta") return OF_OPERANDS(a);
  if (opcode == "selp") return OF_OPERANDS((c & 1U) != 0 ? a : b);
  if (opcode == "setp") return comparison(instruction);
  if (opcode == "cvt") return conversion(instruction);
  // A predicate has no type here.
  const Type type = instruction.types.empty() ? Type{} : instruction.types.front();
  if (type.is_float()) return float_arithmetic(instruction);
  return type.lanes == 1 ? integer_arithmetic(instruction, type) : Arithmetic();
}

}  // namespace stand_in::ptx
