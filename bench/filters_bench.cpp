// Times reading a real trace's columns with store/hdf5/filters.cpp and with HDF5's own filters.
// Usage: filters_bench TRACE.h5 [BENCHMARK_FLAG...]

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "store/hdf5/objects.h"
#include "store/read/stored_column.h"
#include "store/read/stored_trace.h"

namespace numtrace {
namespace {

struct LoadedColumn {
  const Column* column;
  hdf5::Handle dataset;
  std::vector<std::byte> bytes;
};

void read_with_hdf5(LoadedColumn& loaded) {
  hdf5::check(H5Dread(loaded.dataset.id(), native_type(loaded.column->type), H5S_ALL, H5S_ALL,
                      H5P_DEFAULT, loaded.bytes.data()),
              "read");
}

void read_with_ours(LoadedColumn& loaded) {
  hdf5::check(H5Iinc_ref(loaded.dataset.id()), "share");
  StoredColumn stored(hdf5::Handle(loaded.dataset.id(), "share"), *loaded.column, "column");
  for (size_t at = 0; at < loaded.bytes.size();) {
    const auto chunk = stored.rows_from(at / loaded.column->size);
    const size_t size = std::min(chunk.size(), loaded.bytes.size() - at);
    std::copy_n(chunk.begin(), size, &loaded.bytes[at]);
    at += size;
  }
}

std::vector<LoadedColumn> load_large_tables(const hdf5::Handle& process) {
  std::vector<LoadedColumn> columns;
  for (const Table* table : {&table_of<Operator>(), &table_of<Value>(), &table_of<Fingerprint>()}) {
    const hdf5::Handle group = hdf5::open_group(process, table->name);
    for (const Column& column : table->columns) {
      hdf5::Handle dataset = hdf5::open_dataset(group, column.name);
      if (!dataset.is_open()) continue;
      std::vector<std::byte> bytes(hdf5::dimensions(dataset).at(0) * column.size);
      columns.push_back({&column, std::move(dataset), std::move(bytes)});
      read_with_hdf5(columns.back());
    }
  }
  return columns;
}

}  // namespace
}  // namespace numtrace

int main(int argc, char** argv) {
  using namespace numtrace;
  benchmark::Initialize(&argc, argv);
  if (argc != 2) {
    std::fputs("Usage: filters_bench TRACE.h5\n", stderr);
    return 2;
  }
  const hdf5::Lock lock;
  Run run;
  const StoredTrace trace = open_stored_trace(argv[1], run);
  auto columns = load_large_tables(trace.process_group(0));
  const auto add = [&](const char* name, void (*work)(LoadedColumn&)) {
    benchmark::RegisterBenchmark(name, [&columns, work](benchmark::State& state) {
      while (state.KeepRunning()) std::ranges::for_each(columns, work);
    })->Unit(benchmark::kMillisecond);
  };
  add("read/hdf5", read_with_hdf5);
  add("read/numtrace", read_with_ours);
  benchmark::RunSpecifiedBenchmarks();
}
