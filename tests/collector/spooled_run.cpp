#include "tests/collector/spooled_run.h"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "collector/pending.h"
#include "store/read/locate.h"
#include "trace/outputs.h"

namespace numtrace {
namespace {

constexpr std::array<int64_t, 1> kFour{4};
constexpr std::array<int64_t, 1> kOne{1};

ProcessIdentity departed_process() {
  static uint64_t serial = 0;
  ProcessIdentity process = identify_process(getpid());
  process.start_ticks += ++serial;
  return process;
}

FingerprintId spool_fingerprint(SpoolWriter& spool, uint32_t seed) {
  const FingerprintId ticket = spool.new_fingerprint_ticket();
  spool.add_fingerprint(ticket, seeded_fingerprint(seed));
  return ticket;
}

}  // namespace

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "numtrace-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("no scratch folder");
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

SpooledRun::SpooledRun(const std::filesystem::path& output, bool force) {
  const LaunchDescription launch{departed_process(), "id", {"python", "a b.py"}, "/src"};
  if (force) remove_outputs(earlier_outputs(output, ""));
  folder_ = spool_folder_path(output, launch.launcher);
  create_spool_folder(folder_, launch);
}

std::unique_ptr<SpoolWriter> SpooledRun::add_process(const Manifest& manifest,
                                                     uint64_t byte_budget) {
  auto spool = std::make_unique<SpoolWriter>(
      folder_ / (std::to_string(processes_++) + std::string(kSpoolExtension)), departed_process(),
      byte_budget);
  for (const auto& [key, value] : manifest) spool->add_manifest(key, value);
  spool->add_string("aten::relu");
  spool->add_layout({.dtype = DType::float32}, kFour, kOne);
  spool->set_ending({EndingKind::exited, 0});
  return spool;
}

Fingerprint seeded_fingerprint(uint32_t seed) {
  const std::array<float, 4> numbers{static_cast<float>(seed), 1, 2, 3};
  return fingerprint({numbers.data(), DType::float32, 1, kFour.data(), kOne.data()});
}

void append_chain(SpoolWriter& spool, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) {
    const OpId id = spool.op_count();
    const std::array<ValueId, 1> writers{spool.value_count() - 1};
    const std::array values{
        Value{.fingerprint = spool_fingerprint(spool, id),
              .writer_count = static_cast<uint16_t>(id == 0 ? 0 : 1)},
        Value{.fingerprint = spool_fingerprint(spool, id + 1), .role = Role::output}};
    const Operator op{.name = 1, .step = id / 10, .input_count = 1, .output_count = 1};
    spool.add_operator({op, values, writers, {}});
  }
}

bool is_chain(const Window& window) {
  for (size_t i = 0; i < window.ops.size(); ++i) {
    const auto id = static_cast<OpId>(window.first_op + i);
    const Value& input = window.values[2 * i];
    const Value& output = window.values[2 * i + 1];
    if (window.ops[i].step != id / 10 || window.fingerprints[input.fingerprint].sketch[0] != id ||
        window.fingerprints[output.fingerprint].hash != seeded_fingerprint(id + 1).hash ||
        (id != 0 && window.writers[input.first_writer] != 2 * id - 1)) {
      return false;
    }
  }
  return true;
}

void append_rich_operator(SpoolWriter& spool) {
  const ScopeId scope = spool.add_scope(
      {.module = spool.add_string("blocks.0"), .file = spool.add_string("model.py"), .line = 21});
  const std::array<float, 4> numbers{7, 1, 2, 3};
  const SnapshotId snapshot = spool.new_snapshot_ticket();
  spool.add_snapshot(snapshot, std::as_bytes(std::span(numbers)), 0, sizeof numbers);
  const std::array values{Value{.reason = spool.add_string("workspace"), .status = Status::skipped},
                          Value{.storage = 5,
                                .offset = 16,
                                .fingerprint = spool_fingerprint(spool, 7),
                                .snapshot = snapshot,
                                .origin = spool.add_origin({.op = 1, .scope = scope}),
                                .role = Role::output}};
  const std::array launches{Launch{.name = spool.add_string("gemm"), .grid_x = 9}};
  const Operator op{.address = 0xfeed,
                    .name = spool.add_string("fused_0"),
                    .scope = scope,
                    .step = spool.op_count() / 10,
                    .input_count = 1,
                    .output_count = 1,
                    .kind = OpKind::fused,
                    .phase = Phase::backward};
  spool.add_gap({.reason = spool.add_string("late"), .kind = GapKind::late_start});
  spool.add_operator({op, values, {}, launches});
}

void append_signed_operator(SpoolWriter& spool) {
  std::vector<float> numbers;
  for (const float number : {1.F, 2.F, 3.F}) numbers.insert(numbers.end(), 3000, number);
  const FingerprintId ticket = spool.new_fingerprint_ticket();
  std::vector<Value> values;
  for (const int64_t rows : {3, 2}) {
    const std::array<int64_t, 2> sizes{rows, 9000 / rows};
    const std::array<int64_t, 2> strides{sizes[1], 1};
    const TensorView view{numbers.data(), DType::float32, 2, sizes.data(), strides.data()};
    if (values.empty()) {
      const BandedFingerprint whole = fingerprint(view);
      spool.add_fingerprint(ticket, whole, whole.bands());
    }
    spool.add_rows(ticket, reference_rows(view));
    values.push_back({.layout = spool.add_layout({.dtype = DType::float32}, sizes, strides),
                      .fingerprint = ticket,
                      .role = values.empty() ? Role::input : Role::output});
  }
  const Operator op{.name = 1, .step = spool.op_count() / 10, .input_count = 1, .output_count = 1};
  spool.add_operator({op, values, {}, {}});
}

void write_bytes(const std::filesystem::path& path, std::string_view bytes) {
  std::filesystem::remove(path);  // Truncating instead makes some file systems flush.
  std::ofstream(path, std::ios::binary) << bytes;
}

uint64_t read_everything(TraceSource& trace) {
  uint64_t sum = 0;
  for (size_t index = 0; index < trace.run().processes.size(); ++index) {
    const Process& process = trace.run().processes[index];
    constexpr uint32_t kWindow = 4096;
    for (OpId begin = 0; begin < process.op_count; begin += kWindow) {
      const Window window = trace.read(index, begin, begin + kWindow);
      for (const Operator& op : window.ops) {
        sum += process.strings.at(op.name).size() + process.scopes.at(op.scope).line;
      }
      for (const Value& value : window.values) {
        sum += process.sizes(process.layouts.at(value.layout)).size();
        if (value.writer_count != 0) sum += window.writers.at(value.first_writer);
        if (value.status == Status::read) sum += window.fingerprints.at(value.fingerprint).count;
        sum +=
            window.rows(process, value).load().size() + window.bands(process, value).load().size();
        if (value.snapshot != kNone) sum += trace.snapshot(index, value.snapshot).size();
      }
      for (const Sample& sample : window.samples) {
        sum += window.fingerprints.at(sample.fingerprint).count;
      }
    }
  }
  return sum;
}

std::unique_ptr<TraceSource> open_collected(const std::filesystem::path& name) {
  return open_trace(name, collect_and_locate(name));
}

}  // namespace numtrace
