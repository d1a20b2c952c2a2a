// Runs one block of threads. Those that stand at the same instruction execute it together, and the
// ones furthest behind go first, so threads that have branched apart meet again.

#include <cstring>
#include <map>

#include "tests/cuda/stand_in/ptx/program.h"

namespace stand_in::ptx {
namespace {

constexpr unsigned kWarp = 32;
constexpr size_t kSharedBytes = 256 << 10;

enum class Space : uint8_t { global, shared, local, parameter };

Space space_of(const Instruction& instruction) {
  if (instruction.has("shared")) return Space::shared;
  if (instruction.has("local")) return Space::local;
  return instruction.has("param") ? Space::parameter : Space::global;
}

// The operation that an atomic or a warp's reduction applies, such as the add of atom.add.f32.
Arithmetic combination_of(const Instruction& instruction) {
  if (instruction.has("exch")) return [](Word, Word b, Word, Word) { return b; };
  Instruction plain;
  plain.types = instruction.types;
  for (const char* opcode : {"add", "min", "max", "and", "or", "xor"}) {
    if (instruction.has(opcode)) plain.opcode = opcode;
  }
  if (plain.opcode.empty())
    violation("the PTX interpreter lacks this kind of " + instruction.opcode);
  return find_arithmetic(plain);
}

class Block {
 public:
  Block(const Program& program, const char* arguments, const LaunchShape& shape,
        const std::array<unsigned, 3>& index)
      : program_(program),
        arguments_(arguments),
        threads_(shape.block[0]),
        next_(threads_),
        local_(threads_ * program.local_bytes) {
    registers_.reserve(threads_ * program.initial_registers.size());
    for (const Word value : program.initial_registers) {
      registers_.insert(registers_.end(), threads_, value);
    }
    const auto& grid = shape.grid;
    for (unsigned thread = 0; thread < threads_; ++thread) {
      const std::array<Word, kSpecialRegisters.size()> special{thread,   threads_, thread % kWarp,
                                                               index[0], index[1], index[2],
                                                               grid[0],  grid[1],  grid[2]};
      for (Register r = 0; r < special.size(); ++r) at(r, thread) = special[r];
    }
  }

  void run() {
    while (const Instruction* instruction = advance()) {
      if (active_.empty()) continue;
      current_ = instruction;
      (this->*(instruction->arithmetic ? &Block::compute : find_handler()))();
    }
  }

 private:
  using Handler = void (Block::*)();

  // Chooses an instruction and the threads that execute it; null when all have ended.
  const Instruction* advance() {
    const auto& code = program_.code;
    const auto urgency = [&](size_t place) {
      if (place >= code.size()) return SIZE_MAX;
      return code[place].waits_for_other_threads ? place + code.size() : place;
    };
    size_t place = next_[0];
    for (const size_t other : next_) {
      if (other != place && urgency(other) < urgency(place)) place = other;
    }
    if (place >= code.size()) return nullptr;
    const Instruction& instruction = code[place];
    active_.clear();
    for (unsigned thread = 0; thread < threads_; ++thread) {
      if (next_[thread] != place) continue;
      ++next_[thread];
      const bool guard = (at(instruction.guard, thread) & 1U) != 0;
      if (!instruction.guarded || guard == instruction.guard_value) active_.push_back(thread);
    }
    return &instruction;
  }

  [[nodiscard]] Handler find_handler() const {
    static const auto& handlers = *new std::map<std::string, Handler>{
        {"bra", &Block::branch},
        {"ret", &Block::leave},
        {"exit", &Block::leave},
        {"ld", &Block::load},
        {"st", &Block::store},
        {"cp", &Block::copy},
        {"mov", &Block::repack},
        {"atom", &Block::update},
        {"shfl", &Block::shuffle},
        {"redux", &Block::reduce},
        {"ldmatrix", &Block::load_matrices},
        {"mma", &Block::multiply_matrices},
        {"bar", &Block::do_nothing},
        {"barrier", &Block::do_nothing},
        {"fence", &Block::do_nothing},
        {"createpolicy", &Block::do_nothing},
    };
    const auto found = handlers.find(current_->opcode);
    if (found != handlers.end()) return found->second;
    std::string name = current_->opcode;
    for (const std::string& modifier : current_->modifiers) name += "." + modifier;
    violation("the PTX interpreter lacks " + name);
  }

  Word& at(Register index, unsigned thread) {
    return registers_[size_t{index} * threads_ + thread];
  }

  [[nodiscard]] const std::vector<Register>& operand(size_t index) const {
    return current_->operands[index].registers;
  }

  Word value(size_t index, unsigned thread) {
    if (index >= current_->operands.size()) return 0;
    return at(operand(index)[0], thread) + current_->operands[index].offset;
  }

  char* address(Space space, size_t index, unsigned thread) {
    static std::array<char, kSharedBytes> shared;
    const Word place = value(index, thread);
    if (space == Space::shared) return &shared.at(static_cast<uint32_t>(place));
    if (space == Space::local) return &local_.at(thread * program_.local_bytes + place);
    if (space == Space::parameter) return const_cast<char*>(arguments_) + place;
    return static_cast<char*>(host_pointer(place));
  }

  void do_nothing() {}

  void compute() {
    const size_t last = current_->operands.size() - 1;
    const auto row = [&](size_t index) { return &at(operand(std::min(index, last))[0], 0); };
    const std::array rows{row(0), row(1), row(2), row(3), row(4)};
    for (const unsigned t : active_) {
      rows[0][t] = current_->arithmetic(rows[1][t], rows[2][t], rows[3][t], rows[4][t]);
    }
  }

  void branch() {
    for (const unsigned thread : active_) next_[thread] = value(0, thread);
  }

  void leave() {
    for (const unsigned thread : active_) next_[thread] = SIZE_MAX;
  }

  void load() {
    const Type type = current_->types.back();
    const Space space = space_of(*current_);
    for (const unsigned thread : active_) {
      const char* from = address(space, 1, thread);
      for (const Register target : operand(0)) {
        Word word = 0;
        std::memcpy(&word, from, type.bytes());
        from += type.bytes();
        at(target, thread) = type.lanes == 1 ? type.extend(word) : word;
      }
    }
  }

  void store() {
    const unsigned bytes = current_->types.back().bytes();
    const Space space = space_of(*current_);
    if (space == Space::parameter)
      violation("a Triton kernel called a function, or failed an assertion");
    for (const unsigned thread : active_) {
      char* to = address(space, 0, thread);
      for (const Register source : operand(1)) {
        Word word = at(source, thread);
        if (current_->faulty) word = kFloat32.encode(kFloat32.number(word) * 1.01);
        std::memcpy(to, &word, bytes);
        to += bytes;
      }
    }
  }

  // cp.async happens at once, so its forms that commit and wait have nothing to do.
  void copy() {
    const size_t count = current_->operands.size();
    if (count < 3) return;
    for (const unsigned thread : active_) {
      char* to = address(Space::shared, 0, thread);
      const auto present = static_cast<uint32_t>(value(count > 3 ? 3 : 2, thread));
      std::memset(to, 0, value(2, thread));
      if (present != 0) std::memcpy(to, address(Space::global, 1, thread), present);
    }
  }

  // A mov that joins a vector into a word, or splits a word.
  void repack() {
    const unsigned bits = current_->types.back().bits;
    const Type part{.bits = bits / static_cast<unsigned>(operand(1).size())};
    const unsigned step = bits / operand(0).size();
    for (const unsigned thread : active_) {
      Word whole = 0;
      for (size_t i = 0; i < operand(1).size(); ++i) {
        whole |= part.extend(at(operand(1)[i], thread)) << i * part.bits;
      }
      for (size_t i = 0; i < operand(0).size(); ++i) at(operand(0)[i], thread) = whole >> i * step;
    }
  }

  void update() {
    const Arithmetic combine = combination_of(*current_);
    const unsigned bytes = current_->types.back().bytes();
    for (const unsigned thread : active_) {
      char* place = address(space_of(*current_), 1, thread);
      Word old = 0;
      std::memcpy(&old, place, bytes);
      const Word updated = combine(old, value(2, thread), 0, 0);
      std::memcpy(place, &updated, bytes);
      at(operand(0)[0], thread) = old;
    }
  }

  // Every result is found before any is written, since threads read each other's registers.
  template <class Function>
  void exchange(const Function& result_for) {
    const std::vector<Register>& targets = operand(0);
    std::vector<Word> results;
    for (const unsigned thread : active_) {
      for (size_t i = 0; i < targets.size(); ++i) {
        results.push_back(result_for(thread / kWarp * kWarp, thread % kWarp, i));
      }
    }
    auto result = results.begin();
    for (const unsigned thread : active_) {
      for (const Register target : targets) at(target, thread) = *result++;
    }
  }

  void shuffle() {
    const bool butterfly = current_->has("bfly");
    const bool up = current_->has("up");
    const bool down = current_->has("down");
    exchange([&](unsigned warp, unsigned lane, size_t part) -> Word {
      unsigned source = value(2, warp + lane) % kWarp;
      if (butterfly) source ^= lane;
      if (up) source = lane - source;
      if (down) source += lane;
      if (part == 1) return source < kWarp ? 1 : 0;
      return value(1, warp + (source < kWarp ? source : lane));
    });
  }

  void reduce() {
    const Arithmetic combine = combination_of(*current_);
    exchange([&](unsigned warp, unsigned /*lane*/, size_t /*part*/) {
      Word total = value(1, warp);
      for (unsigned lane = 1; lane < kWarp; ++lane)
        total = combine(total, value(1, warp + lane), 0, 0);
      return total;
    });
  }

  // Eight lanes give the rows of each 8 x 8 matrix, and each lane takes two 16-bit cells of it.
  void load_matrices() {
    const bool transposed = current_->has("trans");
    exchange([&](unsigned warp, unsigned lane, size_t matrix) {
      std::array<uint16_t, 2> cells{};
      for (unsigned i = 0; i < 2; ++i) {
        unsigned row = lane / 4;
        unsigned column = lane % 4 * 2 + i;
        if (transposed) std::swap(row, column);
        std::memcpy(&cells[i], address(Space::shared, 1, warp + 8 * matrix + row) + 2 * column, 2);
      }
      return Word{std::bit_cast<uint32_t>(cells)};
    });
  }

  // m16n8k16 for 16-bit floats and m16n8k8 for TF32, both summing in float32.
  void multiply_matrices() {
    const Type type = current_->types.at(1);
    if (!type.is_float() || current_->types[0].bits != 32 || operand(1).size() != 4) {
      violation("the PTX interpreter lacks this kind of mma");
    }
    const unsigned per_register = 32 / type.bits;
    const Word kept = type.bits == 32 ? ~Word{0x1FFF} : ~Word{0};
    exchange([&](unsigned warp, unsigned lane, size_t part) {
      const unsigned row = lane / 4;
      const unsigned column = lane % 4 * 2 + part % 2;
      double sum = kFloat32.number(at(operand(3)[part], warp + lane));
      for (unsigned k = 0; k < 8 * per_register; ++k) {
        const unsigned holder = k / per_register % 4;
        const unsigned half = k / per_register / 4;
        const unsigned shift = k % per_register * type.bits;
        const Word a = at(operand(1)[2 * half + part / 2], warp + 4 * row + holder) >> shift;
        const Word b = at(operand(2)[half], warp + 4 * column + holder) >> shift;
        sum += type.number(a & kept) * type.number(b & kept);
      }
      return kFloat32.encode(sum);
    });
  }

  const Program& program_;
  const char* arguments_;
  unsigned threads_;
  std::vector<size_t> next_;  // Each thread's place in the code.
  std::vector<char> local_;
  std::vector<Word> registers_;
  std::vector<unsigned> active_;
  const Instruction* current_ = nullptr;
};

}  // namespace

void run_block(const Program& program, const char* arguments, const LaunchShape& shape,
               const std::array<unsigned, 3>& index) {
  Block(program, arguments, shape, index).run();
}

}  // namespace stand_in::ptx
