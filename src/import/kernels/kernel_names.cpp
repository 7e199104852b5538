#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "import/kernels/profile.hpp"

namespace assay::importing {

std::string short_kernel_name(std::string_view name) {
  if (name.starts_with("void ")) name.remove_prefix(std::string_view("void ").size());
  int depth = 0;
  for (std::size_t at = name.ends_with(')') ? name.size() - 1 : 0; at > 0; --at) {
    depth += name[at] == ')' ? 1 : name[at] == '(' ? -1 : 0;
    if (depth > 0) continue;
    // "Memcpy HtoD (Pinned -> Device)" has no parameters.
    if (name[at - 1] != ' ') name = name.substr(0, at);
    break;
  }
  return replace_all(replace_all(std::string(name), "at::native::", ""), "(anonymous namespace)::", "");
}

WorkKind kind_of_kernel(std::string_view name) {
  // The first match wins: attention and convolution kernels have "gemm" in their names too.
  constexpr auto kSigns = std::to_array<std::pair<WorkKind, std::string_view>>(
      {{WorkKind::communication, "nccl nvshmem cross_device_reduce all_reduce allreduce all_gather reduce_scatter"},

       {WorkKind::fused, "triton_"},
       {WorkKind::attention, "flash fmha attention attn sdpa"},
       {WorkKind::convolution, "fprop dgrad wgrad convolve conv2d"},
       {WorkKind::gemm, "gemm gemv nvjet matmul marlin"},
       {WorkKind::norm, "_norm rmsnorm layernorm softmax"},
       {WorkKind::reduction, "reduce_kernel"},
       {WorkKind::copy, "memcpy memset copy"},
       {WorkKind::elementwise, "elementwise"}});
  const std::string lower = to_lower(name);
  const auto has_sign = [&](std::string_view signs) {
    return std::ranges::any_of(split_words(signs), [&](std::string_view sign) { return contains(lower, sign); });
  };
  // Kernels' names hold these letters by chance, as "warptopk" does.
  if (has_sign("memcpy") && has_sign("htod dtoh ptop host-to-device device-to-host peer-to-peer"))
    return WorkKind::transfer;
  for (const auto& [kind, signs] : kSigns) {
    if (has_sign(signs)) return kind;
  }
  return WorkKind::other;
}

}  // namespace assay::importing
