// One warp that adds up the workers' sums for each tile and publishes the rows, with the norm's divisor and whichever
// of bias, residual, SwiGLU and greedy choice the phase ends in. A lane takes a row; the upper 16 repeat the lower.
#pragma once

#include "kernels/common/activations.hpp"
#include "kernels/decode/block.cuh"

namespace assay::kernels::decode {

template <Placement kPlacement>
class Finisher {
 public:
  __device__ Finisher(const StepParams& params, BlockState& state) : params_(params), state_(state) {}

  __device__ void run() {
    for (int index = 0; index + 1 < stage_count(params_.size); ++index) {
      const Stage stage = stage_at(params_.size, index);
      stage.phase == Phase::gate_up ? activate(version_of(params_, stage.layer))
                                    : add_and_publish(stage, ending_of(stage));
    }
    choose();
  }

 private:
  struct Ending {
    const float* bias;  // This and the residual may be null.
    const float* residual;
    float* output;
    unsigned output_version;
  };

  __device__ Ending ending_of(Stage stage) const {
    const Exchanges& exchanges = params_.exchanges;
    const VectorOffsets offsets = vector_offsets(params_.size);
    const float* vectors = vectors_of(params_, stage.layer);
    const unsigned version = version_of(params_, stage.layer);
    if (stage.phase == Phase::qkv) return {vectors + offsets.qkv_bias, nullptr, exchanges.qkv, version};
    if (stage.phase == Phase::output)
      return {vectors + offsets.output_bias, exchanges.layer_input, exchanges.ffn_input, version};
    if (stage.layer + 1 < params_.size.layers)
      return {nullptr, exchanges.ffn_input, exchanges.layer_input, version + 1};
    return {nullptr, exchanges.ffn_input, exchanges.head_input, head_version(params_)};
  }

  __device__ int row_of(int tile) const { return tile * kTileRows + lane_ % kTileRows; }
  __device__ bool is_writer() const { return lane_ < kTileRows; }

  __device__ static float total_of(const float (&sums)[kWorkers]) {
    float total = 0;
#pragma unroll
    for (int i = 0; i < kWorkers; i += 4) {
      const float4 four = reinterpret_cast<const float4&>(sums[i]);
      total += (four.x + four.y) + (four.z + four.w);
    }
    return total;
  }

  __device__ float next_sum(bool is_normed) {
    const unsigned slot = tiles_done_ % kSumSlots;
    wait_for(state_.sums_written[slot], tiles_done_++ / kSumSlots % 2);
    const float sum = total_of(state_.sums[slot].of[lane_ % kTileRows]);
    const float squares = total_of(state_.sums[slot].of[kTileRows]);
    __syncwarp();
    if (lane_ == 0) state_.sums_read[slot].arrive();
    return is_normed ? sum * rsqrtf(squares * inverse_hidden_ + params_.norm_epsilon) : sum;
  }

  // The addends of a few tiles are fetched before their sums are due, so that their latency is hidden.
  __device__ void add_and_publish(Stage stage, const Ending& ending) {
    constexpr int kBatch = 4;
    const TileRange tiles = state_.tiles_in(stage.phase);
    for (int first = tiles.begin; first < tiles.end; first += kBatch) {
      float biases[kBatch];
      Awaited residuals[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const bool exists = first + i < tiles.end;
        biases[i] = exists && ending.bias != nullptr ? ending.bias[row_of(first + i)] : 0;
        residuals[i] = {ending.residual + row_of(first + i) / 4 * 4, exists && ending.residual != nullptr};
      }
      receive(residuals, version_of(params_, stage.layer));
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        if (first + i >= tiles.end) break;
        const float addend = biases[i] + residuals[i][lane_ % 4];
        const float sum = next_sum(stage.phase == Phase::qkv);
        if (is_writer()) publish(ending.output + row_of(first + i), sum + addend, ending.output_version);
      }
    }
  }

  __device__ static float silu_of(float x) { return x / (1 + __expf(-x)); }

  __device__ void activate(unsigned version) {
    const TileRange tiles = state_.tiles_in(Phase::gate_up);
    for (int tile = tiles.begin; tile < tiles.end; tile += 2) {
      const float gate = next_sum(true);
      float silu = 0;
      if constexpr (kPlacement == Placement::streams) silu = silu_of(gate);
      float up = next_sum(true);
      if constexpr (kPlacement == Placement::in_place) {
        // Each tile is a run of the gate and a run of up. The first run of lanes takes the first tile's.
        static_assert(2 * kGateRun == kTileRows);
        const bool takes_first = lane_ % kTileRows < kGateRun;
        const float other = __shfl_xor_sync(kAllLanes, takes_first ? up : gate, kGateRun);
        silu = silu_of(takes_first ? gate : other);
        up = takes_first ? other : up;
      }
      if (is_writer()) publish(params_.exchanges.activated + row_of(tile / 2), silu * up, version);
    }
  }

  __device__ void choose() {
    const TileRange tiles = state_.tiles_in(Phase::head);
    unsigned long long best = 0;
    for (int tile = tiles.begin; tile < tiles.end; ++tile) {
      float logit = next_sum(true);
      const int token = row_of(tile);
      if (!is_writer() || token >= params_.size.vocab) continue;
      if constexpr (kPlacement == Placement::in_place) {
        const std::uint32_t rounded = pack_bf16(0, logit);
        static_cast<std::uint16_t*>(params_.logits)[token] = rounded >> 16;
        logit = __uint_as_float(rounded);
      } else {
        static_cast<float*>(params_.logits)[token] = logit;
      }
      best = max(best, choice_key(logit, token));
    }
    for (int distance = kTileRows / 2; distance > 0; distance /= 2)
      best = max(best, __shfl_xor_sync(kAllLanes, best, distance));
    if (lane_ == 0) atomicMax(params_.choices + params_.step, best);
  }

  const StepParams& params_;
  BlockState& state_;
  float inverse_hidden_ = 1.0F / params_.size.hidden;
  unsigned lane_ = lane_index();
  unsigned tiles_done_ = 0;
};

}  // namespace assay::kernels::decode
