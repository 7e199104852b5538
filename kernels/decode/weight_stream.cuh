// Two ways for a block's stream of tiles to reach its workers. `fetch` gives a unit of the current tile and the next.
#pragma once

#include <climits>

#include "kernels/decode/block.cuh"

namespace assay::kernels::decode {

__device__ inline const std::uint8_t* stream_start(const StepParams& params) {
  return params.weights + params.stream_offsets[blockIdx.x];
}

__device__ inline unsigned stream_bytes(const StepParams& params) {
  return params.stream_offsets[blockIdx.x + 1] - params.stream_offsets[blockIdx.x];
}

// The workers load from global memory, and prefetch into L2 a little ahead.
class DirectReader {
 public:
  __device__ DirectReader(const StepParams& params, BlockState&, const std::uint8_t*, int)
      : stream_(stream_start(params)), stream_bytes_(stream_bytes(params)) {}

  template <int kUnitBytes>
  __device__ const std::uint8_t* fetch(int unit, bool, unsigned lane) const {
    const unsigned start = tile_start_ + unit * kUnitBytes;
#pragma unroll
    for (unsigned first = 0; first < 2 * kUnitBytes; first += kLanes * kLineBytes) {
      const unsigned offset = first + lane * kLineBytes;
      if (offset < 2 * kUnitBytes && start + kAheadBytes + offset < stream_bytes_)
        prefetch_to_l2(stream_ + (start + kAheadBytes + offset));
    }
    return stream_ + start;
  }

  __device__ void finish_tile(unsigned tile_bytes) { tile_start_ += tile_bytes; }

 private:
  static constexpr unsigned kLineBytes = 128;
  static constexpr unsigned kAheadBytes = 64 << 10;

  const std::uint8_t* stream_;
  unsigned stream_bytes_;
  unsigned tile_start_ = 0;
};

#if __CUDA_ARCH__ >= 900

// The workers read from a ring in shared memory, which the Streamer fills. The two sides tell each other how far along
// the stream they are, so a worker that is behind pays nothing to find that its units have landed.
class RingReader {
 public:
  __device__ RingReader(const StepParams& params, BlockState& state, const std::uint8_t* ring, int warp)
      : state_(state),
        ring_(ring),
        ring_bytes_(params.ring.size_bytes),
        inverse_(UINT_MAX / ring_bytes_),
        warp_(warp) {}

  template <int kUnitBytes>
  __device__ const std::uint8_t* fetch(int unit, bool has_second, unsigned) {
    const unsigned start = tile_start_ + unit * kUnitBytes;
    release_before(start);
    const unsigned end = start + (has_second ? 2 : 1) * kUnitBytes;
    for (Patience patience(Patience::kTriesOfSharedMemory); landed_bytes_ < end; patience.spend())
      landed_bytes_ = state_.landed_bytes;
    __syncwarp();
    // The quotient may be one short.
    const unsigned offset = start - __umulhi(start, inverse_) * ring_bytes_;
    return ring_ + min(offset, offset - ring_bytes_);
  }

  __device__ void finish_tile(unsigned tile_bytes) { release_before(tile_start_ += tile_bytes); }

 private:
  __device__ void release_before(unsigned stream_offset) {
    __syncwarp();
    state_.needed_from[warp_] = stream_offset;
  }

  BlockState& state_;
  const std::uint8_t* ring_;
  unsigned ring_bytes_;
  unsigned inverse_;
  int warp_;
  unsigned tile_start_ = 0;
  unsigned landed_bytes_ = 0;
};

// A stream that lies in one piece.
struct WholeStream {
  const std::uint8_t* start;

  __device__ void seek(unsigned) {}

  template <class Use>
  __device__ void for_each_run(unsigned offset, unsigned bytes, const Use& use) const {
    use(0, start + offset, bytes);
  }
};

// Three warps that keep the block's stream flowing into the ring; one alone could not keep up with it. Weights depend
// on nothing, so they run on through the exchanges and attention, and DRAM stays busy while the workers wait.
// A Stream seeks forward to a chunk's offset, and then gives each run of it: its place in the chunk, address and size.
template <class Stream>
class Streamer {
 public:
  __device__ Streamer(const StepParams& params, BlockState& state, std::uint8_t* ring, const Stream& stream)
      : shape_(params.ring), state_(state), ring_(ring), stream_(stream), stream_bytes_(stream_bytes(params)) {}

  __device__ void run(int own_warp) {
    if (own_warp == 0) announce();
    if (own_warp == 1) prefetch();
    if (own_warp == 2) copy();
  }

 private:
  __device__ void copy() {
    const std::uint64_t policy = evict_first_policy();
    const unsigned most_in_flight = min(shape_.in_flight_bytes, shape_.size_bytes);
    unsigned allowed = 0;  // Chunks may start before this.
    for (Cursor at; at.bytes < stream_bytes_; advance(at)) {
      while (at.bytes >= allowed)
        allowed = min(ring_end() - shape_.chunk_bytes + 1, state_.landed_bytes + most_in_flight);
      const unsigned offset = at.slot * shape_.chunk_bytes;
      const unsigned bytes = min(shape_.chunk_bytes, stream_bytes_ - at.bytes);
      const unsigned repeated = offset < shape_.overhang_bytes ? min(bytes, shape_.overhang_bytes - offset) : 0;
      Mbarrier& landed = state_.chunk_landed[at.slot];
      stream_.seek(at.bytes);
      if (!is_elected()) continue;
      landed.arrive_expecting(bytes + repeated);
      if (repeated > 0) {
        stream_.for_each_run(at.bytes, repeated, [&](unsigned place, const std::uint8_t* from, unsigned size) {
          bulk_load(ring_ + shape_.size_bytes + offset + place, from, size, landed);
        });
      }
      stream_.for_each_run(at.bytes, bytes, [&](unsigned place, const std::uint8_t* from, unsigned size) {
        bulk_load_with(policy, ring_ + offset + place, from, size, landed);
      });
    }
  }

  __device__ void announce() {
    for (Cursor at; at.bytes < stream_bytes_;) {
      state_.chunk_landed[at.slot].wait(at.lap % 2);
      advance(at);
      state_.landed_bytes = at.bytes;
    }
  }

  // Once the ring is full the stream goes on into L2, until the copies catch up with it.
  __device__ void prefetch() {
    unsigned next = 0;
    unsigned due = clock();
    while (shape_.prefetch_bytes > 0 && next + shape_.chunk_bytes <= stream_bytes_) {
      __nanosleep(40);
      const unsigned end = ring_end();
      const unsigned window_end = state_.landed_bytes + shape_.in_flight_bytes;
      const unsigned copied = min(window_end, end - end % shape_.chunk_bytes);
      const bool is_ahead = next > copied;
      next = max(next, copied);
      const unsigned now = clock();
      if ((!is_ahead && window_end < end + shape_.chunk_bytes) || next - copied >= shape_.prefetch_bytes) {
        due = now;
      } else if (static_cast<int>(now - due) >= 0 && next + shape_.chunk_bytes <= stream_bytes_) {
        stream_.seek(next);
        if (is_elected()) {
          stream_.for_each_run(next, shape_.chunk_bytes, [](unsigned, const std::uint8_t* from, unsigned size) {
            bulk_prefetch_to_l2(from, size);
          });
        }
        next += shape_.chunk_bytes;
        due += shape_.prefetch_cycles;
      }
    }
  }

  struct Cursor {
    unsigned bytes = 0;
    unsigned slot = 0;
    unsigned lap = 0;
  };

  __device__ void advance(Cursor& cursor) const {
    cursor.bytes += shape_.chunk_bytes;
    const bool wraps = (cursor.slot + 1) * shape_.chunk_bytes == shape_.size_bytes;
    cursor.slot = wraps ? 0 : cursor.slot + 1;
    cursor.lap += wraps;
  }

  // How far along the stream the ring has room for.
  __device__ unsigned ring_end() const {
    return __reduce_min_sync(kAllLanes, state_.needed_from[lane_ % kWorkers]) + shape_.size_bytes;
  }

  const RingShape& shape_;
  BlockState& state_;
  std::uint8_t* ring_;
  Stream stream_;
  unsigned stream_bytes_;
  unsigned lane_ = lane_index();
};

#endif

}  // namespace assay::kernels::decode
