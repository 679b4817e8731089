#include "attention/cuda/hopper/tensor_map.h"

#include <array>
#include <cstdint>

#include "attention/cuda/runtime.h"

namespace octavo::attention::cuda::hopper {

CUtensorMap map_tensor(const void* data, const Shape& shape, const Strides& strides, Box box) {
  static auto* const encode = reinterpret_cast<decltype(cuTensorMapEncodeTiled)*>(
      driver_function("cuTensorMapEncodeTiled"));
  const auto count = [](int64_t size) { return static_cast<cuuint64_t>(size); };
  const auto bytes = [&](int64_t stride) { return count(stride * box.element_bytes); };
  const std::array sizes{count(shape.dim), count(box.rows), count(shape.tokens + 1),
                         count(shape.heads), count(shape.batch)};
  const std::array steps{bytes(strides.token), bytes(strides.token), bytes(strides.head),
                         bytes(strides.batch)};
  const std::array<cuuint32_t, 5> box_sizes{
      static_cast<cuuint32_t>(box.row_bytes / box.element_bytes), static_cast<cuuint32_t>(box.rows),
      1, 1, 1};
  const std::array<cuuint32_t, 5> every_element{1, 1, 1, 1, 1};
  const uintptr_t origin = reinterpret_cast<uintptr_t>(data) - box.rows * bytes(strides.token);

  CUtensorMap map;
  check(encode(&map,
               box.element_bytes == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                                      : CU_TENSOR_MAP_DATA_TYPE_UINT16,
               sizes.size(), reinterpret_cast<void*>(origin), sizes.data(), steps.data(),
               box_sizes.data(), every_element.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
               box.row_bytes == 128 ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_64B,
               CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "describe a tensor to the GPU's copy engine");
  return map;
}

}  // namespace octavo::attention::cuda::hopper
