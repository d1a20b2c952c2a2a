// NCCL's collectives. Each rank leaves a file in RIG_DIR for every other, and a collective blocks
// its stream until the files of all have come.

#include <nccl.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <vector>

#include "tests/cuda/stand_in/ptx/type.h"
#include "tests/cuda/stand_in/services.h"

struct ncclComm {
  std::string id;
  int size;
  int rank;
  int collectives = 0;
};

namespace {

using stand_in::ptx::Type;
using stand_in::ptx::Word;
using Contributions = std::vector<std::string>;  // By rank.

Type type_of(ncclDataType_t type) {
  using enum Type::Kind;
  switch (type) {
    case ncclInt8:
      return {signed_integer, 8};
    case ncclUint8:
      return {unsigned_integer, 8};
    case ncclInt32:
      return {signed_integer, 32};
    case ncclInt64:
      return {signed_integer, 64};
    case ncclFloat16:
      return {ieee_float, 16};
    case ncclFloat32:
      return {ieee_float, 32};
    case ncclFloat64:
      return {ieee_float, 64};
    case ncclBfloat16:
      return {bfloat, 16};
    default:
      stand_in::violation("NCCL's stand-in lacks this data type");
  }
}

long double combine(ncclRedOp_t operation, long double a, long double b) {
  if (operation == ncclProd) return a * b;
  if (operation == ncclMax) return std::max(a, b);
  return operation == ncclMin ? std::min(a, b) : a + b;
}

// A long double holds any 64-bit integer exactly.
void reduce(const Contributions& all, size_t first, size_t count, Type type, ncclRedOp_t operation,
            void* result) {
  const auto element = [&](size_t rank, size_t index) -> long double {
    Word word = 0;
    std::memcpy(&word, &all[rank].at((first + index) * type.bytes()), type.bytes());
    return type.is_float() ? type.number(word) : static_cast<long double>(type.integer(word));
  };
  for (size_t index = 0; index < count; ++index) {
    long double total = element(0, index);
    for (size_t rank = 1; rank < all.size(); ++rank)
      total = combine(operation, total, element(rank, index));
    if (operation == ncclAvg) total /= all.size();
    const Word word = type.is_float() ? type.encode(total) : static_cast<int64_t>(total);
    std::memcpy(static_cast<char*>(result) + index * type.bytes(), &word, type.bytes());
  }
}

// One collective of one rank. A graph may run it many times.
struct Exchange {
  ncclComm communicator;
  const void* data;
  size_t bytes;
  std::function<void(const Contributions&)> finish;
  int runs = 0;
  bool sent = false;

  [[nodiscard]] std::string file(int from, int to) const {
    std::ostringstream path;
    path << std::getenv("RIG_DIR") << '/' << communicator.id << '-' << communicator.collectives
         << '-' << runs << '-' << from << '-' << to;
    return path.str();
  }

  bool advance() {
    const int self = communicator.rank;
    for (int peer = 0; !sent && peer < communicator.size; ++peer) {
      const std::string path = file(self, peer);
      std::ofstream(path + ".partial").write(static_cast<const char*>(data), bytes);
      std::filesystem::rename(path + ".partial", path);
    }
    sent = true;
    for (int peer = 0; peer < communicator.size; ++peer) {
      if (!std::filesystem::exists(file(peer, self))) return false;
    }
    Contributions all;
    for (int peer = 0; peer < communicator.size; ++peer) {
      all.push_back((std::ostringstream() << std::ifstream(file(peer, self)).rdbuf()).str());
      std::filesystem::remove(file(peer, self));
    }
    finish(all);
    sent = false;
    ++runs;
    return true;
  }
};

ncclResult_t start(const char* kernel, ncclComm_t communicator, cudaStream_t stream,
                   const void* data, size_t bytes,
                   std::function<void(const Contributions&)> finish) {
  ++communicator->collectives;
  const auto exchange =
      std::make_shared<Exchange>(Exchange{*communicator, data, bytes, std::move(finish)});
  stand_in::submit_collective(kernel, stream, [exchange] { return exchange->advance(); });
  return ncclSuccess;
}

template <class T>
ncclResult_t answer(T* place, T value) {
  *place = value;
  return ncclSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  *id = {};
  std::snprintf(id->internal, sizeof id->internal, "%d-%x", getpid(), std::random_device()());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* communicator, int size, ncclUniqueId id, int rank) {
  return answer(communicator, new ncclComm{id.internal, size, rank});
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* communicator, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t* /*config*/) {
  return ncclCommInitRank(communicator, size, id, rank);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t /*communicator*/, ncclResult_t* error) {
  return answer(error, ncclSuccess);
}

ncclResult_t ncclCommCount(ncclComm_t communicator, int* size) {
  return answer(size, communicator->size);
}
ncclResult_t ncclCommUserRank(ncclComm_t communicator, int* rank) {
  return answer(rank, communicator->rank);
}
ncclResult_t ncclCommFinalize(ncclComm_t /*communicator*/) { return ncclSuccess; }
ncclResult_t ncclCommDestroy(ncclComm_t /*communicator*/) { return ncclSuccess; }
ncclResult_t ncclCommAbort(ncclComm_t /*communicator*/) { return ncclSuccess; }
ncclResult_t ncclGroupStart() { return ncclSuccess; }
ncclResult_t ncclGroupEnd() { return ncclSuccess; }

ncclResult_t ncclAllReduce(const void* input, void* output, size_t count, ncclDataType_t dtype,
                           ncclRedOp_t operation, ncclComm_t communicator, cudaStream_t stream) {
  const Type type = type_of(dtype);
  return start("ncclDevKernel_AllReduce", communicator, stream, input, count * type.bytes(),
               [=](const Contributions& all) { reduce(all, 0, count, type, operation, output); });
}

ncclResult_t ncclReduceScatter(const void* input, void* output, size_t count, ncclDataType_t dtype,
                               ncclRedOp_t operation, ncclComm_t communicator,
                               cudaStream_t stream) {
  const Type type = type_of(dtype);
  const size_t first = count * communicator->rank;
  const size_t bytes = count * communicator->size * type.bytes();
  return start(
      "ncclDevKernel_ReduceScatter", communicator, stream, input, bytes,
      [=](const Contributions& all) { reduce(all, first, count, type, operation, output); });
}

ncclResult_t ncclAllGather(const void* input, void* output, size_t count, ncclDataType_t dtype,
                           ncclComm_t communicator, cudaStream_t stream) {
  const size_t bytes = count * type_of(dtype).bytes();
  return start("ncclDevKernel_AllGather", communicator, stream, input, bytes,
               [=](const Contributions& all) {
                 char* place = static_cast<char*>(output);
                 for (const std::string& part : all) place += part.copy(place, bytes);
               });
}

// NCCL has it from 2.28 on.
extern "C" ncclResult_t ncclAlltoAll(const void* input, void* output, size_t count,
                                     ncclDataType_t dtype, ncclComm_t communicator,
                                     cudaStream_t stream) {
  const size_t bytes = count * type_of(dtype).bytes();
  const size_t first = bytes * communicator->rank;
  return start("ncclDevKernel_SendRecv", communicator, stream, input, bytes * communicator->size,
               [=](const Contributions& all) {
                 char* place = static_cast<char*>(output);
                 for (const std::string& part : all) place += part.copy(place, bytes, first);
               });
}

ncclResult_t ncclBroadcast(const void* input, void* output, size_t count, ncclDataType_t dtype,
                           int root, ncclComm_t communicator, cudaStream_t stream) {
  const size_t bytes = count * type_of(dtype).bytes();
  return start("ncclDevKernel_Broadcast", communicator, stream, input,
               communicator->rank == root ? bytes : 0, [=](const Contributions& all) {
                 all[root].copy(static_cast<char*>(output), bytes);
               });
}

ncclResult_t ncclBcast(void* buffer, size_t count, ncclDataType_t dtype, int root,
                       ncclComm_t communicator, cudaStream_t stream) {
  return ncclBroadcast(buffer, buffer, count, dtype, root, communicator, stream);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
