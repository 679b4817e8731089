#include "encoder/cuda/products.h"

#include <cublasLt.h>

#include "base/library.h"

namespace octavo::encoder::cuda {
namespace {

constexpr size_t workspace_bytes = 32 << 20;  // What NVIDIA advises for Hopper.

#define OCTAVO_SYMBOL(name) decltype(::name)* name = library.function<decltype(::name)>(#name)

struct Cublas {
  SharedLibrary library{concat("libcublasLt.so.", CUBLAS_VER_MAJOR),
                        concat("install cuBLAS for CUDA ", CUBLAS_VER_MAJOR,
                               " and put its folder on LD_LIBRARY_PATH")};
  OCTAVO_SYMBOL(cublasLtCreate);
  OCTAVO_SYMBOL(cublasLtDestroy);
  OCTAVO_SYMBOL(cublasLtGetStatusString);
  OCTAVO_SYMBOL(cublasLtMatmul);
  OCTAVO_SYMBOL(cublasLtMatmulAlgoGetHeuristic);
  OCTAVO_SYMBOL(cublasLtMatmulDescInit_internal);
  OCTAVO_SYMBOL(cublasLtMatmulDescSetAttribute);
  OCTAVO_SYMBOL(cublasLtMatmulPreferenceInit_internal);
  OCTAVO_SYMBOL(cublasLtMatmulPreferenceSetAttribute);
  OCTAVO_SYMBOL(cublasLtMatrixLayoutInit_internal);
};

#undef OCTAVO_SYMBOL

const Cublas& cublas() {
  static const Cublas loaded;
  return loaded;
}

void require(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error{Code::device, concat("encoder: cuBLASLt: ", cublas().cublasLtGetStatusString(status))};
}

std::shared_ptr<cublasLtContext> new_handle() {
  cublasLtHandle_t handle = nullptr;
  require(cublas().cublasLtCreate(&handle));
  return {handle, cublas().cublasLtDestroy};
}

template <class Value>
void set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t name, const Value& value) {
  require(cublas().cublasLtMatmulDescSetAttribute(operation, name, &value, sizeof value));
}

// cuBLASLt is column-major, so it sees each of our matrices transposed.
void describe(cublasLtMatrixLayoutOpaque_t& layout, int rows, int columns) {
  require(cublas().cublasLtMatrixLayoutInit_internal(&layout, sizeof layout, CUDA_R_16F, columns,
                                                     rows, columns));
}

cublasLtMatmulPreferenceOpaque_t preferences() {
  cublasLtMatmulPreferenceOpaque_t wishes{};
  const auto wish = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
    require(cublas().cublasLtMatmulPreferenceSetAttribute(&wishes, name, &value, sizeof value));
  };
  require(cublas().cublasLtMatmulPreferenceInit_internal(&wishes, sizeof wishes));
  wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{workspace_bytes});
  wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
       uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  return wishes;
}

}  // namespace

struct Products::Plan {
  cublasLtMatmulDescOpaque_t operation;
  cublasLtMatrixLayoutOpaque_t weight, in, out;
  cublasLtMatmulHeuristicResult_t choice;
};

void load_cublas() { cublas(); }

Products::Products(cudaStream_t stream)
    : stream_(stream), handle_(new_handle()), workspace_(device_array<char>(workspace_bytes)) {}

Products::~Products() = default;

std::unique_ptr<Products::Plan> Products::make_plan(int rows, const DeviceLinear& linear) const {
  auto plan = std::make_unique<Plan>();
  require(cublas().cublasLtMatmulDescInit_internal(&plan->operation, sizeof plan->operation,
                                                   CUBLAS_COMPUTE_32F, CUDA_R_32F));
  set(&plan->operation, CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  set(&plan->operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
  set(&plan->operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, linear.bias);
  describe(plan->weight, linear.outputs, linear.inputs);
  describe(plan->in, rows, linear.inputs);
  describe(plan->out, rows, linear.outputs);
  auto wishes = preferences();
  int found = 0;
  require(cublas().cublasLtMatmulAlgoGetHeuristic(handle_.get(), &plan->operation, &plan->weight,
                                                  &plan->in, &plan->out, &plan->out, &wishes, 1,
                                                  &plan->choice, &found));
  if (found == 0) require(CUBLAS_STATUS_NOT_SUPPORTED);
  return plan;
}

void Products::multiply(const Half* in, int rows, const DeviceLinear& linear, Half* out) {
  std::unique_ptr<Plan>& plan = plans_[{rounded(rows), linear.outputs, linear.inputs}];
  if (!plan) plan = make_plan(rounded(rows), linear);
  set(&plan->operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, linear.bias);
  const float one = 1;
  const float zero = 0;
  require(cublas().cublasLtMatmul(handle_.get(), &plan->operation, &one, linear.weight,
                                  &plan->weight, in, &plan->in, &zero, out, &plan->out, out,
                                  &plan->out, &plan->choice.algo, workspace_.get(), workspace_bytes,
                                  stream_));
}

}  // namespace octavo::encoder::cuda
