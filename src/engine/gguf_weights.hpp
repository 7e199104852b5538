#pragma once

#include "engine/weights.hpp"
#include "model/gguf/decoder.hpp"

// Carries a GGUF model's tensors to the GPU with their codes and scales unchanged. Only the order of rows changes.
// Matrices of 16 bits become BF16.
namespace assay::engine {

LayerWeights load_layer_weights(KernelCache& kernel_cache, const model::decode::Model& model, int layer);

// The embedding or the head, with the final norm's gains.
WeightMatrix load_vocabulary_table(KernelCache& kernel_cache, const model::decode::Model& model,
                                   const model::decode::Weights& table);

}  // namespace assay::engine
