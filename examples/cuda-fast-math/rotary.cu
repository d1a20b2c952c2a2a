// Normalises some vectors and gives them a rotary position embedding, late in a long context.

#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <cmath>
#include <cstdio>
#include <vector>

constexpr int kTokens = 256;
constexpr int kWidth = 64;
constexpr int kFirstPosition = 1000000;

__global__ void normalise(float* out, const float* in) {
  const float* row = in + blockIdx.x * kWidth;
  float squares = 0;
  for (int i = 0; i < kWidth; ++i) squares += row[i] * row[i];
  out[blockIdx.x * kWidth + threadIdx.x] = row[threadIdx.x] / sqrtf(squares / kWidth);
}

// With --use_fast_math, sinf and cosf are accurate only for small angles.
__global__ void embed(float* out, const float* in, const float* frequencies) {
  const float angle = static_cast<float>(kFirstPosition + blockIdx.x) * frequencies[threadIdx.x];
  const unsigned at = blockIdx.x * kWidth + 2 * threadIdx.x;
  out[at] = in[at] * cosf(angle) - in[at + 1] * sinf(angle);
  out[at + 1] = in[at] * sinf(angle) + in[at + 1] * cosf(angle);
}

float* upload(const std::vector<float>& values) {
  float* device = nullptr;
  cudaMalloc(&device, values.size() * sizeof(float));
  cudaMemcpy(device, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice);
  return device;
}

int main() {
  std::vector<float> values(kTokens * kWidth);
  std::vector<float> frequencies(kWidth / 2);
  float* normalised = upload(values);
  float* embedded = upload(values);
  for (size_t i = 0; i < values.size(); ++i) values[i] = std::sin(0.7 * i);
  for (int i = 0; i < kWidth / 2; ++i) frequencies[i] = std::pow(10000.0, -2.0 * i / kWidth);

  nvtxRangePushA("attention");
  normalise<<<kTokens, kWidth>>>(normalised, upload(values));
  embed<<<kTokens, kWidth / 2>>>(embedded, normalised, upload(frequencies));
  nvtxRangePop();

  const cudaError_t error =
      cudaMemcpy(values.data(), embedded, values.size() * sizeof(float), cudaMemcpyDeviceToHost);
  if (error != cudaSuccess) {
    std::fprintf(stderr, "rotary: %s\n", cudaGetErrorString(error));
    return 1;
  }
  std::printf("%.7f\n", values[0]);
}
