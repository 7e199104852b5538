// Asynchronous copies. Every target has cp.async and barriers; bulk copies and TMA came with sm_90.
#pragma once

#include "kernels/common/tensor_map.hpp"
#include "kernels/ptx/thread.cuh"

namespace assay::kernels {

// It takes no L2 hint, because ptxas 13.0 can make an illegal instruction of a cp.async that has one.
__device__ inline void copy_or_zero(unsigned shared, const void* global, bool present) {
  asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16, %2;" ::"r"(shared), "l"(global),
               "r"(present ? 16 : 0)
               : "memory");
}

__device__ __forceinline__ void copy_chunk(std::uint8_t* to, const std::uint8_t* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from) : "memory");
}

__device__ __forceinline__ void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int kStillPending>
__device__ __forceinline__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kStillPending) : "memory");
}

// Lives in shared memory. A phase completes when its arrivals and its expected bytes are both in.
struct alignas(8) Mbarrier {
  std::uint64_t state;

  __device__ void init(unsigned arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals) : "memory");
  }

  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }

  __device__ void arrive_expecting(unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes)
                 : "memory");
  }

  // One arrival, once this thread's cp.async copies so far have landed.
  __device__ void arrive_after_copies() {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(shared_address(this)) : "memory");
  }

  __device__ bool try_wait(unsigned parity) {
    unsigned done;
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "r"(shared_address(this)), "r"(parity)
                 : "memory");
    return done != 0;
  }

  // Unlike try_wait it never suspends the thread, and sm_80 has it.
  __device__ bool has_completed(unsigned parity) {
    unsigned done;
    asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "r"(shared_address(this)), "r"(parity)
                 : "memory");
    return done != 0;
  }

  // Waits for the phase of this parity to complete: 0 for the first, 1 for the second, and so on.
  __device__ void wait(unsigned parity) {
    while (!try_wait(parity)) {
    }
  }
};

// Ordinary writes to shared memory, a barrier's init among them, need this before the copy engine or wgmma reads them.
__device__ inline void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Addresses and sizes are multiples of 16 bytes.
__device__ inline void bulk_load(void* shared, const void* global, unsigned bytes, Mbarrier& barrier) {
  asm volatile("cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                   shared_address(shared)),
               "l"(global), "r"(bytes), "r"(shared_address(&barrier))
               : "memory");
}

__device__ inline void bulk_prefetch_to_l2(const void* global, unsigned bytes) {
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(global), "r"(bytes) : "memory");
}

// The same for a kernel that every target has. It does nothing before sm_90.
__device__ inline void prefetch_run(const void* global, unsigned bytes) {
#if __CUDA_ARCH__ >= 900
  bulk_prefetch_to_l2(global, bytes);
#endif
}

// Coordinates are in elements, the contiguous one first.
__device__ inline void tma_load(void* shared, const TensorMap& map, int x, int y, Mbarrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(
          shared_address(shared)),
      "l"(&map), "r"(x), "r"(y), "r"(shared_address(&barrier))
      : "memory");
}

// For data that is read once, and so should push nothing else out of L2.
__device__ inline std::uint64_t evict_first_policy() {
  std::uint64_t policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
  return policy;
}

__device__ inline void bulk_load_with(std::uint64_t policy, void* shared, const void* global, unsigned bytes,
                                      Mbarrier& barrier) {
  asm volatile(
      "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes.L2::cache_hint [%0], [%1], %2, [%3], %4;" ::"r"(
          shared_address(shared)),
      "l"(global), "r"(bytes), "r"(shared_address(&barrier)), "l"(policy)
      : "memory");
}

__device__ inline void prefetch_tensor_map(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// Lands at the same offset, and signals the same barrier, in each block of the cluster that has its bit in `ranks`.
__device__ inline void tma_load_for_blocks(void* shared, const TensorMap& map, int x, int y, Mbarrier& barrier,
                                           std::uint16_t ranks) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(shared_address(shared)),
      "l"(&map), "r"(x), "r"(y), "r"(shared_address(&barrier)), "h"(ranks)
      : "memory");
}

// For data that is read once: L2 evicts it before anything else.
__device__ inline void tma_load_once(void* shared, const TensorMap& map, int x, int y, Mbarrier& barrier) {
  asm volatile(
      "{ .reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy, 1.0;"
      "cp.async.bulk.tensor.2d.shared::cta.global.mbarrier::complete_tx::bytes.L2::cache_hint"
      " [%0], [%1, {%2, %3}], [%4], policy; }" ::"r"(shared_address(shared)),
      "l"(&map), "r"(x), "r"(y), "r"(shared_address(&barrier))
      : "memory");
}

__device__ inline void tma_load_once(void* shared, const TensorMap& map, int3 at, Mbarrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cta.global.mbarrier::complete_tx::bytes.L2::cache_hint"
      " [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(shared_address(shared)),
      "l"(&map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(shared_address(&barrier)), "l"(evict_first_policy())
      : "memory");
}

__device__ inline void tma_prefetch(const TensorMap& map, int x, int y) {
  asm volatile("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {%1, %2}];" ::"l"(&map), "r"(x), "r"(y) : "memory");
}

// Blackwell's TMA on four rows that lie anywhere. kInCluster names the target by its address in the cluster.
template <bool kInCluster>
__device__ __forceinline__ void tma_gather4(void* shared, const TensorMap& map, int4 rows, Mbarrier& barrier) {
#define ASSAY_GATHER4(space)                                                                                \
  asm volatile("cp.async.bulk.tensor.2d." space                                                             \
               ".global.tile::gather4.mbarrier::complete_tx::bytes"                                         \
               " [%0], [%1, {0, %3, %4, %5, %6}], [%2];" ::"r"(shared_address(shared)),                     \
               "l"(&map), "r"(shared_address(&barrier)), "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w) \
               : "memory")
  if constexpr (kInCluster) ASSAY_GATHER4("shared::cluster");
  if constexpr (!kInCluster) ASSAY_GATHER4("shared::cta");
#undef ASSAY_GATHER4
}

// Waits for the rows to be written.
__device__ __forceinline__ void tma_scatter4(const void* shared, const TensorMap& map, int4 rows) {
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.tile::scatter4.bulk_group [%1, {0, %2, %3, %4, %5}], [%0];\n\t"
      "cp.async.bulk.commit_group;\n\t"
      "cp.async.bulk.wait_group 0;" ::"r"(shared_address(shared)),
      "l"(&map), "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w)
      : "memory");
}

// A place in a ring of shared-memory stages, and the phase of the barriers there.
struct RingPosition {
  int stage = 0;
  unsigned parity = 0;

  __device__ void advance(int stages) {
    if (++stage < stages) return;
    stage = 0;
    parity ^= 1;
  }
};

}  // namespace assay::kernels
