// Matrix products through cuBLASLt, which is loaded when first needed.
#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "encoder/cuda/kernels.h"
#include "encoder/cuda/runtime.h"

struct cublasLtContext;

namespace octavo::encoder::cuda {

void load_cublas();
void destroy_handle(cublasLtContext* handle);

// For one stream and one thread at a time.
class Products {
 public:
  // Choosing a kernel costs more than running it, so choices are kept, and rows are counted in
  // these steps to keep them few. Buffers need room for that; the spare rows may hold anything.
  static constexpr int row_multiple = 128;
  static int rounded(int rows) { return (rows + row_multiple - 1) / row_multiple * row_multiple; }

  explicit Products(cudaStream_t stream);
  ~Products();

  // out = in weight^T + bias, summed in float32.
  void multiply(const Half* in, int rows, const DeviceLinear& linear, Half* out);

 private:
  struct Plan;
  std::unique_ptr<Plan> make_plan(int rows, const DeviceLinear& linear) const;

  cudaStream_t stream_;
  std::unique_ptr<cublasLtContext, Releaser<destroy_handle>> handle_;
  DeviceArray<char> workspace_;
  std::map<std::tuple<int, int, int>, std::unique_ptr<Plan>> plans_;
};

}  // namespace octavo::encoder::cuda
