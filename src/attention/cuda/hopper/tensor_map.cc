#include "attention/cuda/hopper/tensor_map.h"

#include <array>

#include "attention/cuda/runtime.h"

namespace octavo::attention::cuda::hopper {

TensorMap map_tensor(const void* data, int dim, const Strides& strides, Box box) {
  static auto* const encode = reinterpret_cast<decltype(cuTensorMapEncodeTiled)*>(
      driver_function("cuTensorMapEncodeTiled"));
  TensorMap map{.stride_bytes = {strides.batch * box.element_bytes,
                                 strides.token * box.element_bytes,
                                 strides.head * box.element_bytes}};
  const auto rows = static_cast<cuuint32_t>(box.rows);
  const auto columns = static_cast<cuuint32_t>(box.row_bytes / box.element_bytes);
  const std::array<cuuint64_t, 4> sizes{static_cast<cuuint64_t>(dim), rows, offset_axis_size,
                                        offset_axis_size};
  const std::array<cuuint64_t, 3> steps{static_cast<cuuint64_t>(map.stride_bytes.token),
                                        uint64_t{1} << fine_step_bits,
                                        uint64_t{1} << coarse_step_bits};
  const std::array<cuuint32_t, 4> box_sizes{columns, rows, 1, 1};
  const std::array<cuuint32_t, 4> every_element{1, 1, 1, 1};
  const auto type =
      box.element_bytes == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8 : CU_TENSOR_MAP_DATA_TYPE_UINT16;
  const auto swizzle =
      box.row_bytes == 128 ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_64B;
  check(encode(&map.axes, type, sizes.size(), const_cast<void*>(data), sizes.data(), steps.data(),
               box_sizes.data(), every_element.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
               CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "describe a tensor to the GPU's copy engine");
  return map;
}

}  // namespace octavo::attention::cuda::hopper
