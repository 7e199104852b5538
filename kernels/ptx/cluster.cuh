// Thread block clusters, from sm_90 on: their barrier and their distributed shared memory.
#pragma once

#include "kernels/ptx/async_copy.cuh"

namespace assay::kernels {

__device__ inline void sync_cluster() {
  asm volatile("barrier.cluster.arrive.release; barrier.cluster.wait.acquire;" ::: "memory");
}

// The same for shared memory alone, which spares a fence that waits for the whole GPU.
__device__ inline void share_with_cluster() {
  asm volatile(
      "fence.release.sync_restrict::shared::cta.cluster; barrier.cluster.arrive.relaxed; "
      "barrier.cluster.wait.acquire;" ::
          : "memory");
}

// Orders nothing: it only keeps a block's shared memory alive while the others may still reach it.
__device__ inline void leave_cluster_together() {
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

template <class T>
__device__ const T* in_block(const T* shared, unsigned rank) {
  return static_cast<const T*>(__cluster_map_shared_rank(shared, rank));
}

__device__ inline unsigned address_in_block(const void* shared, unsigned rank) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(shared)), "r"(rank));
  return address;
}

__device__ inline void arrive_in_block(Mbarrier& barrier, unsigned rank) {
  asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(address_in_block(&barrier, rank)) : "memory");
}

__device__ inline std::uint32_t load_from_block(const std::uint32_t* shared, unsigned rank) {
  std::uint32_t word;
  asm volatile("ld.shared::cluster.u32 %0, [%1];" : "=r"(word) : "r"(address_in_block(shared, rank)) : "memory");
  return word;
}

}  // namespace assay::kernels
