// A block's stream as a list of segments; see Streamer for what a stream does.
#pragma once

#include "kernels/decode/in_place.hpp"
#include "kernels/decode/weight_stream.cuh"

namespace assay::kernels::decode {

// The next segment is loaded ahead, so that moving on to it waits for nothing.
class SegmentCursor {
 public:
  __device__ explicit SegmentCursor(const Segment* first) : now_(first[0]), next_(first[1]), unread_(first + 2) {}

  __device__ void seek(unsigned offset) {
    while (offset - start_ >= now_.size_bytes) {
      start_ += now_.size_bytes;
      now_ = next_;
      next_ = *unread_++;
    }
  }

 protected:
  Segment now_;
  Segment next_;
  const Segment* unread_;
  unsigned start_ = 0;  // Of `now_` in the stream.
};

// Chunks pay no heed to where these segments end.
class UnitSegments : public SegmentCursor {
 public:
  using SegmentCursor::SegmentCursor;

  template <class Use>
  __device__ void for_each_run(unsigned offset, unsigned bytes, const Use& use) const {
    unsigned done = min(bytes, start_ + now_.size_bytes - offset);
    use(0, now_.start + (offset - start_), done);
    Segment segment = next_;
    for (const Segment* unread = unread_; done < bytes;) {
      const unsigned size = min(bytes - done, segment.size_bytes);
      use(done, segment.start, size);
      done += size;
      if (done < bytes) segment = *unread++;
    }
  }
};

// Each of these segments is whole chunks.
class SlabSegments : public SegmentCursor {
 public:
  using SegmentCursor::SegmentCursor;

  template <class Use>
  __device__ void for_each_run(unsigned offset, unsigned, const Use& use) const {
    const std::uint8_t* slab = now_.start + std::uint64_t{(offset - start_) / kTileSlabBytes} * now_.slab_stride_bytes;
#pragma unroll
    for (unsigned done = 0; done < kChunkBytes; done += kTileSlabBytes, slab += now_.slab_stride_bytes)
      use(done, slab, kTileSlabBytes);
  }
};

}  // namespace assay::kernels::decode
