#include "gpu/tensor_map.hpp"

#include <cuda.h>
#include <fmt/format.h>

#include <bit>

#include "gpu/cuda/runtime.hpp"

namespace assay::gpu {

kernels::TensorMap make_tensor_map(const TensorLayout& layout) {
  static auto* const encode = driver_function<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled");
  const std::size_t rank = layout.extents.size();
  if (layout.box.size() != rank || layout.strides_bytes.size() + 1 != rank)
    throw std::logic_error("a tensor layout's ranks differ");
  const auto type = layout.element_bytes == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                    : layout.element_bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                                : CU_TENSOR_MAP_DATA_TYPE_UINT32;
  const auto swizzle = layout.swizzle_bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                       : layout.swizzle_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                       : layout.swizzle_bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                                    : CU_TENSOR_MAP_SWIZZLE_NONE;
  const auto promotion =
      layout.fetches_line_pairs ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B : CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
  // The driver wants an array even for one dimension.
  std::vector<std::uint64_t> strides = layout.strides_bytes;
  strides.push_back(0);
  const std::vector<std::uint32_t> every_element(rank, 1);
  CUtensorMap map{};
  const CUresult result = encode(&map, type, rank, const_cast<void*>(layout.data), layout.extents.data(),
                                 strides.data(), layout.box.data(), every_element.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                                 swizzle, promotion, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (result != CUDA_SUCCESS)
    throw GpuFault(fmt::format("the driver refused a tensor map (error {})", static_cast<int>(result)));
  return std::bit_cast<kernels::TensorMap>(map);
}

}  // namespace assay::gpu
