#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace stand_in::ptx {

using Word = uint64_t;  // A register. Bits beyond its type's width mean nothing.

// The type in an instruction's name, such as s32 or bf16x2.
struct Type {
  enum class Kind : uint8_t { unsigned_integer, signed_integer, ieee_float, bfloat };

  Kind kind = Kind::unsigned_integer;
  unsigned bits = 64;  // Of one lane.
  unsigned lanes = 1;

  [[nodiscard]] bool is_float() const { return kind >= Kind::ieee_float; }
  [[nodiscard]] unsigned bytes() const { return bits * lanes / 8; }

  // Extends the low bits to a whole word, with their sign if they have one.
  [[nodiscard]] Word extend(Word word) const {
    const unsigned spare = 64 - bits;
    if (kind != Kind::signed_integer) return word << spare >> spare;
    return static_cast<Word>(static_cast<int64_t>(word << spare) >> spare);
  }

  [[nodiscard]] __int128 integer(Word word) const {
    if (kind == Kind::signed_integer) return static_cast<int64_t>(extend(word));
    return extend(word);
  }

  [[nodiscard]] double number(Word word) const {
    if (!is_float()) return static_cast<double>(integer(word));
    if (kind == Kind::bfloat) return std::bit_cast<float>(static_cast<uint32_t>(word << 16U));
    if (bits == 16) return std::bit_cast<_Float16>(static_cast<uint16_t>(word));
    if (bits == 32) return std::bit_cast<float>(static_cast<uint32_t>(word));
    return std::bit_cast<double>(word);
  }

  // The nearest float of this type.
  [[nodiscard]] Word encode(double number) const {
    if (bits == 64) return std::bit_cast<Word>(number);
    const auto single = std::bit_cast<uint32_t>(static_cast<float>(number));
    if (bits == 32) return single;
    if (kind == Kind::ieee_float) return std::bit_cast<uint16_t>(static_cast<_Float16>(number));
    return std::isnan(number) ? 0x7FFF : (single + 0x7FFF + (single >> 16U & 1U)) >> 16U;
  }
};

inline constexpr Type kFloat32{Type::Kind::ieee_float, 32};

}  // namespace stand_in::ptx
