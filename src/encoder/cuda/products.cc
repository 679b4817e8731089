#include "encoder/cuda/products.h"

#include <cublasLt.h>

#include "base/library.h"

namespace octavo::encoder::cuda {
namespace {

constexpr size_t workspace_bytes = 32 << 20;  // What NVIDIA advises for Hopper.

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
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
  OCTAVO_SYMBOL(cublasLtMatmulDescCreate);
  OCTAVO_SYMBOL(cublasLtMatmulDescDestroy);
  OCTAVO_SYMBOL(cublasLtMatmulDescSetAttribute);
  OCTAVO_SYMBOL(cublasLtMatmulPreferenceCreate);
  OCTAVO_SYMBOL(cublasLtMatmulPreferenceDestroy);
  OCTAVO_SYMBOL(cublasLtMatmulPreferenceSetAttribute);
  OCTAVO_SYMBOL(cublasLtMatrixLayoutCreate);
  OCTAVO_SYMBOL(cublasLtMatrixLayoutDestroy);
};

#undef OCTAVO_SYMBOL

const Cublas& cublas() {
  static const auto* const loaded = new Cublas;  // An encoder may outlive other statics.
  return *loaded;
}

void require(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error{Code::device,
              concat("encoder: cuBLASLt: ", cublas().cublasLtGetStatusString(status))};
}

cublasLtHandle_t new_handle() {
  cublasLtHandle_t handle = nullptr;
  require(cublas().cublasLtCreate(&handle));
  return handle;
}

template <class Object, class Create, class... Arguments>
std::shared_ptr<Object> owned(Create* create, cublasStatus_t (*destroy)(Object*),
                              Arguments... arguments) {
  Object* object = nullptr;
  require(create(&object, arguments...));
  return {object, destroy};
}

template <class Value>
void set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t name, Value value) {
  require(cublas().cublasLtMatmulDescSetAttribute(operation, name, static_cast<const void*>(&value),
                                                  sizeof(Value)));
}

// cuBLASLt is column-major, so it sees each of our matrices transposed.
std::shared_ptr<cublasLtMatrixLayoutOpaque_t> layout(int rows, int columns) {
  return owned(cublas().cublasLtMatrixLayoutCreate, cublas().cublasLtMatrixLayoutDestroy,
               CUDA_R_16F, columns, rows, columns);
}

std::shared_ptr<cublasLtMatmulPreferenceOpaque_t> preferences() {
  auto wishes =
      owned(cublas().cublasLtMatmulPreferenceCreate, cublas().cublasLtMatmulPreferenceDestroy);
  const auto wish = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
    require(
        cublas().cublasLtMatmulPreferenceSetAttribute(wishes.get(), name, &value, sizeof value));
  };
  wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{workspace_bytes});
  wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
       uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  return wishes;
}

}  // namespace

struct Products::Plan {
  std::shared_ptr<cublasLtMatmulDescOpaque_t> operation;
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> weight, in, out;
  cublasLtMatmulHeuristicResult_t choice{};
};

void load_cublas() { cublas(); }

void destroy_handle(cublasLtContext* handle) { cublas().cublasLtDestroy(handle); }

Products::Products(cudaStream_t stream)
    : stream_(stream), handle_(new_handle()), workspace_(device_array<char>(workspace_bytes)) {}

Products::~Products() = default;

std::unique_ptr<Products::Plan> Products::make_plan(int rows, const DeviceLinear& linear) const {
  auto plan = std::make_unique<Plan>(
      Plan{.operation = owned(cublas().cublasLtMatmulDescCreate, cublas().cublasLtMatmulDescDestroy,
                              CUBLAS_COMPUTE_32F, CUDA_R_32F),
           .weight = layout(linear.outputs, linear.inputs),
           .in = layout(rows, linear.inputs),
           .out = layout(rows, linear.outputs)});
  auto* const operation = plan->operation.get();
  set(operation, CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  set(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
  set(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, linear.bias);
  int found = 0;
  require(cublas().cublasLtMatmulAlgoGetHeuristic(handle_.get(), operation, plan->weight.get(),
                                                  plan->in.get(), plan->out.get(), plan->out.get(),
                                                  preferences().get(), 1, &plan->choice, &found));
  if (found == 0) require(CUBLAS_STATUS_NOT_SUPPORTED);
  return plan;
}

void Products::multiply(const Half* in, int rows, const DeviceLinear& linear, Half* out) {
  std::unique_ptr<Plan>& plan = plans_[{rounded(rows), linear.outputs, linear.inputs}];
  if (!plan) plan = make_plan(rounded(rows), linear);
  set(plan->operation.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, linear.bias);
  const float one = 1;
  const float zero = 0;
  require(cublas().cublasLtMatmul(handle_.get(), plan->operation.get(), &one, linear.weight,
                                  plan->weight.get(), in, plan->in.get(), &zero, out,
                                  plan->out.get(), out, plan->out.get(), &plan->choice.algo,
                                  workspace_.get(), workspace_bytes, stream_));
}

}  // namespace octavo::encoder::cuda
