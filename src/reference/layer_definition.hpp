#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "model/gguf/decoder.hpp"
#include "model/shard/layer_shard.hpp"

// What the CPU reference needs to know of a layer, whether its weights are synthetic or GGUF's.
namespace assay::reference {

// A GEMM's weights, which are made a few rows at a time, with the norm before it and the bias after it.
struct LayerMatrix {
  int rows = 0;
  int columns = 0;
  std::function<void(int first_row, std::span<float> rows)> read;
  std::vector<float> gains;  // Empty where no norm comes before it.
  std::vector<float> bias;   // Empty for none.
  float fp8_scale = 0;       // If not zero, both operands are rounded to FP8 as the GPU rounds them.
};

// The inputs of each GEMM: as they are, or rounded to 16-bit integers with a scale for each 256, as the persistent
// kernel's are.
enum class Inputs { exact, rounded };

struct LayerDefinition {
  int heads = 0;
  int kv_heads = 0;
  int head_dim = 0;
  int key_dim = 0;
  int window_tokens = 0;
  double norm_epsilon = 0;
  model::decode::Rope rope;
  std::vector<float> query_gains;  // Empty where heads have no norm.
  std::vector<float> key_gains;
  const model::LatentAttention* latent = nullptr;
  bool has_dense_network = true;
  const model::LayerShard* expert_shard = nullptr;  // Null for a layer without experts.

  // `index` picks an expert's matrix, or a head's in latent attention.
  std::function<LayerMatrix(model::LayerTensor tensor, std::optional<int> index)> matrix;

  // What values are rounded to where they are stored.
  kernels::Element cache = kernels::Element::f32;
  kernels::Element stream = kernels::Element::f32;
  bool has_fp8_activations = false;
  Inputs inputs = Inputs::exact;
};

// The shard or the model must outlive it.
LayerDefinition define_layer(const model::LayerShard& shard, int layer);
LayerDefinition define_layer(const model::decode::Model& model, int layer, Inputs inputs);

LayerMatrix stored_matrix(const model::decode::Weights& weights, const model::decode::Weights& norm = {},
                          const model::decode::Weights& bias = {});

// One row of a block as BF16 holds it, before any norm's weight.
std::vector<float> synthetic_row(const model::MatrixBlock& block, int row);

}  // namespace assay::reference
