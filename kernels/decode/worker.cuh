// The warps that do a step's arithmetic: the embedding lookup, each phase's GEMVs, and attention.
#pragma once

#include <climits>

#include "kernels/decode/attention.cuh"
#include "kernels/decode/staging.cuh"
#include "kernels/decode/unit_gemv.cuh"

namespace assay::kernels::decode {

// place_of's choice of matrix, with no branches, for the loop over tiles.
class TileFormats {
 public:
  __device__ TileFormats(const Dimensions& size, Phase phase, const LayerFormats& formats)
      : formats_(reinterpret_cast<const std::uint64_t&>(formats) >>
                 (8 * static_cast<int>(place_of(size, phase, 0).matrix))),
        first_key_(phase == Phase::qkv ? size.query_size() / kTileRows : INT_MAX),
        first_value_(phase == Phase::qkv ? (size.query_size() + size.kv_size()) / kTileRows : INT_MAX),
        alternates_(phase == Phase::gate_up) {}

  __device__ Format at(int tile) const {
    return static_cast<Format>(
        unsigned_byte(formats_, (tile >= first_key_) + (tile >= first_value_) + (tile & alternates_)));
  }

 private:
  std::uint32_t formats_;
  int first_key_;
  int first_value_;
  int alternates_;
};

// Weights looks up an embedding, stages a unit's inputs, and multiplies a tile that the Reader gives.
template <class Reader, class Weights>
class Worker {
 public:
  __device__ Worker(const StepParams& params, BlockState& state, std::uint8_t* workspace, int warp,
                    const Weights& weights)
      : params_(state.params),
        weights_(weights),
        state_(state),
        workspace_(workspace),
        warp_(warp),
        reader_(params, state, workspace + params.workspace_bytes, warp),
        stopwatch_(params.profile) {}

  __device__ void run() {
    embed();
    for (int index = 0; index < stage_count(params_.size); ++index) {
      const Stage stage = stage_at(params_.size, index);
      if (stage.phase == Phase::output) attend(stage.layer);
      multiply(stage);
    }
  }

 private:
  __device__ StagedInput* staged() const { return reinterpret_cast<StagedInput*>(workspace_); }

  __device__ void embed() const {
    const int token = params_.token >= 0 ? params_.token : token_of(params_.choices[params_.step - 1]);
    for (int column = blockIdx.x * kWorkerThreads + threadIdx.x; column < params_.size.hidden;
         column += gridDim.x * kWorkerThreads) {
      publish(params_.exchanges.layer_input + column, weights_.embedding(params_, token, column),
              version_of(params_, 0));
    }
  }

  __device__ void attend(int layer) {
    auto* workspace = reinterpret_cast<float*>(workspace_);
    if (params_.size.head_dim == 128) {
      Attention<128>(state_, workspace, layer, warp_).run(stopwatch_);
    } else {
      Attention<64>(state_, workspace, layer, warp_).run(stopwatch_);
    }
    stopwatch_.worked(Operation::attention);
  }

  __device__ PhaseInput input_of(Stage stage) const {
    const Exchanges& exchanges = params_.exchanges;
    const VectorOffsets offsets = vector_offsets(params_.size);
    const float* vectors = vectors_of(params_, stage.layer);
    const int columns = columns_of(params_.size, stage.phase);
    const unsigned version = version_of(params_, stage.layer);
    if (stage.phase == Phase::qkv)
      return {stage.phase, exchanges.layer_input, vectors + offsets.attention_norm, columns, version};
    if (stage.phase == Phase::output) return {stage.phase, exchanges.attended, nullptr, columns, version};
    if (stage.phase == Phase::gate_up)
      return {stage.phase, exchanges.ffn_input, vectors + offsets.ffn_norm, columns, version};
    if (stage.phase == Phase::down) return {stage.phase, exchanges.activated, nullptr, columns, version};
    return {stage.phase, exchanges.head_input, vectors + offsets.layer_floats, columns, head_version(params_)};
  }

  __device__ void multiply(Stage stage) {
    const TileRange tiles = state_.tiles_in(stage.phase);
    if (tiles.begin == tiles.end) return;
    const auto operation = static_cast<Operation>(static_cast<int>(stage.phase) + (stage.phase == Phase::qkv ? 0 : 1));
    const PhaseInput input = input_of(stage);
    const unsigned lane = lane_index();
    const int units = units_of(params_.size, stage.phase);
    const TileFormats formats(params_.size, stage.phase, state_.formats[stage.layer]);
    const float squares = stage.phase == Phase::down ? stage_input<5, false>(weights_, input, warp_, lane, staged())
                                                     : stage_input<1, true>(weights_, input, warp_, lane, staged());
    stopwatch_.waited(operation);
    for (int tile = tiles.begin; tile < tiles.end; ++tile)
      hand_over(weights_.multiply_tile(reader_, {stage.phase, formats.at(tile), units, staged(), warp_, lane}), squares,
                lane);
    stopwatch_.worked(operation);
  }

  // Even lanes end with row r's sum, and odd lanes with that of row r + 8.
  __device__ void hand_over(float2 sums, float squares, unsigned lane) {
    const bool is_odd = lane % 2 == 1;
    float sum = (is_odd ? sums.y : sums.x) + __shfl_xor_sync(kAllLanes, is_odd ? sums.x : sums.y, 1);
    sum += __shfl_xor_sync(kAllLanes, sum, 2);
    const unsigned slot = tiles_done_ % kSumSlots;
    // A new barrier counts as having completed an odd phase, so the first round does not wait.
    wait_for(state_.sums_read[slot], (tiles_done_++ / kSumSlots + 1) % 2);
    const bool has_row = lane % 4 < 2;
    state_.sums[slot].of[has_row ? lane / 4 + 8 * (lane % 2) : kTileRows][warp_] = has_row ? sum : squares;
    __syncwarp();
    if (lane == 0) state_.sums_written[slot].arrive();
  }

  const StepParams& params_;
  Weights weights_;
  BlockState& state_;
  std::uint8_t* workspace_;
  int warp_;
  Reader reader_;
  Stopwatch stopwatch_;
  unsigned tiles_done_ = 0;
};

}  // namespace assay::kernels::decode
