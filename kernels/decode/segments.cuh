// A block's stream as a list of segments; see Streamer for what a stream does.
#pragma once

#include "kernels/decode/in_place.hpp"
#include "kernels/decode/weight_stream.cuh"

namespace assay::kernels::decode {

// Each lane holds one of the next segments, so that moving on seldom waits for memory. The whole warp must seek.
class SegmentCursor {
 public:
  __device__ explicit SegmentCursor(const Segment* first) : first_held_(first) {
    load_held();
    now_ = held(0);
    next_ = held(1);
  }

  __device__ void seek(unsigned offset) {
    while (offset - start_ >= now_.size_bytes) {
      start_ += now_.size_bytes;
      now_ = next_;
      if (++next_lane_ == kLanes) {
        first_held_ += kLanes;
        next_lane_ = 0;
        load_held();
      }
      next_ = held(next_lane_);
    }
  }

 protected:
  __device__ const Segment* after_next() const { return first_held_ + next_lane_ + 1; }

  Segment now_;
  Segment next_;
  unsigned start_ = 0;  // Of `now_` in the stream.

 private:
  __device__ void load_held() {
    static_assert(kSpareSegments >= 2 * kLanes + 1);
    own_ = first_held_[threadIdx.x % kLanes];
    prefetch_to_l2(first_held_ + kLanes + threadIdx.x % kLanes);
  }

  __device__ Segment held(int lane) const {
    const auto address = __shfl_sync(kAllLanes, reinterpret_cast<std::uintptr_t>(own_.start), lane);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a shuffle moves only numbers.
    return {reinterpret_cast<const std::uint8_t*>(address), __shfl_sync(kAllLanes, own_.size_bytes, lane),
            __shfl_sync(kAllLanes, own_.slab_stride_bytes, lane)};
  }

  const Segment* first_held_;
  Segment own_;
  int next_lane_ = 1;
};

// Chunks pay no heed to where these segments end.
class UnitSegments : public SegmentCursor {
 public:
  using SegmentCursor::SegmentCursor;

  template <class Use>
  __device__ void for_each_run(unsigned offset, unsigned bytes, const Use& use) const {
    unsigned done = min(bytes, start_ + now_.size_bytes - offset);
    use(0, now_.start + (offset - start_), done);
    if (done == bytes) return;
    Segment segment = next_;
    for (const Segment* unread = after_next();; segment = *unread++) {
      const unsigned size = min(bytes - done, segment.size_bytes);
      use(done, segment.start, size);
      done += size;
      if (done == bytes) return;
    }
  }
};

// Each of these segments is whole chunks.
class SlabSegments : public SegmentCursor {
 public:
  using SegmentCursor::SegmentCursor;

  template <class Use>
  __device__ void for_each_run(unsigned offset, unsigned bytes, const Use& use) const {
    const std::uint8_t* slab = now_.start + std::uint64_t{(offset - start_) / kTileSlabBytes} * now_.slab_stride_bytes;
#pragma unroll 1
    for (unsigned first = 0; first < bytes; first += kChunkBytes) {
#pragma unroll
      for (unsigned done = 0; done < kChunkBytes; done += kTileSlabBytes, slab += now_.slab_stride_bytes)
        use(first + done, slab, kTileSlabBytes);
    }
  }
};

}  // namespace assay::kernels::decode
