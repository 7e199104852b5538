#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "record/fields.hpp"

namespace assay::record {

// What a figure was measured under. Two records are of the same thing when id, conditions and subject agree.
class Conditions : public Fields<Conditions> {
 public:
  using Fields::Fields;
};

enum class Timing : std::uint8_t { burst, sustained, cold, replay };
enum class Sparsity : std::uint8_t { dense, sparse };

std::string_view name_of(Timing timing);
std::string_view name_of(Sparsity sparsity);

void encode(Json& json, Timing timing);
void encode(Json& json, Sparsity sparsity);

void decode(const Json& json, std::optional<Timing>& timing);
void decode(const Json& json, std::optional<Sparsity>& sparsity);

// "size=8MiB sparsity=dense timing=burst"
std::string describe_conditions(const Conditions& conditions);

namespace condition {

template <class Value>
using Key = Field<Conditions, Value>;

// What was measured, and how.
inline constexpr Key<double> kSizeBytes{"size_bytes"};
inline constexpr Key<Timing> kTiming{"timing"};
inline constexpr Key<Sparsity> kSparsity{"sparsity"};
inline constexpr Key<std::string> kShape{"shape"};
inline constexpr Key<std::string> kDtype{"dtype"};
inline constexpr Key<std::string> kData{"data"};
inline constexpr Key<std::string> kHostMemory{"host_memory"};
inline constexpr Key<std::string> kStatistic{"statistic"};
inline constexpr Key<std::string> kPath{"path"};
inline constexpr Key<std::string> kKernel{"kernel"};
inline constexpr Key<std::string> kKernels{"kernels"};
inline constexpr Key<std::string> kInstruction{"instruction"};
inline constexpr Key<std::string> kOutput{"output"};
inline constexpr Key<double> kLaunches{"launches"};
inline constexpr Key<double> kM{"m"};
inline constexpr Key<double> kSteps{"steps"};
inline constexpr Key<bool> kTensorCores{"tensor_cores"};
inline constexpr Key<double> kN{"n"};
inline constexpr Key<double> kRowStride{"row_stride"};
inline constexpr Key<double> kHeadDim{"head_dim"};
inline constexpr Key<bool> kWeight{"weight"};

// Models and serving.
inline constexpr Key<std::string> kModel{"model"};
inline constexpr Key<std::string> kWeights{"weights"};
inline constexpr Key<std::string> kQuantization{"quantization"};
inline constexpr Key<std::string> kBackend{"backend"};
inline constexpr Key<std::string> kPhase{"phase"};
inline constexpr Key<double> kBatch{"batch"};
inline constexpr Key<double> kTokens{"tokens"};
inline constexpr Key<double> kContext{"context"};
inline constexpr Key<double> kTp{"tp"};
inline constexpr Key<double> kPp{"pp"};
inline constexpr Key<double> kEp{"ep"};
inline constexpr Key<std::string> kKvCache{"kv_cache"};
inline constexpr Key<double> kRoutingSkew{"routing_skew"};
inline constexpr Key<std::string> kTrace{"trace"};
inline constexpr Key<std::string> kGpu{"gpu"};
inline constexpr Key<double> kGpus{"gpus"};
inline constexpr Key<double> kConcurrency{"concurrency"};
inline constexpr Key<double> kInputTokens{"input_tokens"};
inline constexpr Key<double> kOutputTokens{"output_tokens"};
inline constexpr Key<double> kRequestRate{"request_rate"};
inline constexpr Key<std::string> kUnpacedRequestRate{"request_rate"};  // "inf"
inline constexpr Key<bool> kBound{"bound"};
inline constexpr Key<double> kNBatch{"n_batch"};
inline constexpr Key<double> kNUbatch{"n_ubatch"};
inline constexpr Key<double> kNThreads{"n_threads"};
inline constexpr Key<double> kNGpuLayers{"n_gpu_layers"};
inline constexpr Key<bool> kFlashAttn{"flash_attn"};

// Fabric.
inline constexpr Key<double> kRanks{"ranks"};
inline constexpr Key<double> kNodes{"nodes"};
inline constexpr Key<double> kGroups{"groups"};
inline constexpr Key<bool> kSharedGpu{"shared_gpu"};
inline constexpr Key<std::string> kAlgorithm{"algorithm"};
inline constexpr Key<std::string> kPlacement{"placement"};
inline constexpr Key<std::string> kOp{"op"};
inline constexpr Key<std::string> kDirection{"direction"};
inline constexpr Key<std::string> kOperation{"operation"};
inline constexpr Key<std::string> kMemory{"memory"};
inline constexpr Key<std::string> kLink{"link"};
inline constexpr Key<std::string> kLinkType{"link_type"};
inline constexpr Key<double> kQueuePairs{"queue_pairs"};

// Burns, diagnostics and events.
inline constexpr Key<std::string> kLoad{"load"};
inline constexpr Key<double> kPowerShare{"power_share"};
inline constexpr Key<double> kDurationS{"duration_s"};
inline constexpr Key<std::string> kReason{"reason"};
inline constexpr Key<std::string> kTest{"test"};
inline constexpr Key<double> kCode{"code"};
inline constexpr Key<std::string> kClass{"class"};
inline constexpr Key<std::string> kSeverity{"severity"};
inline constexpr Key<double> kSequence{"sequence"};
inline constexpr Key<std::string> kXids{"xids"};
inline constexpr Key<double> kConfidence{"confidence"};

// The sweeps of `measure dissect`.
inline constexpr Key<std::string> kAccess{"access"};
inline constexpr Key<double> kChunks{"chunks"};
inline constexpr Key<std::string> kControl{"control"};
inline constexpr Key<std::string> kCurve{"curve"};
inline constexpr Key<double> kExtent{"extent"};
inline constexpr Key<std::string> kLevel{"level"};
inline constexpr Key<std::string> kLimit{"limit"};
inline constexpr Key<std::string> kPair{"pair"};
inline constexpr Key<double> kRegisters{"registers"};
inline constexpr Key<std::string> kResource{"resource"};
inline constexpr Key<std::string> kRun{"run"};
inline constexpr Key<double> kSharedBytes{"shared_bytes"};
inline constexpr Key<double> kStrideBytes{"stride_bytes"};
inline constexpr Key<double> kStrideWords{"stride_words"};
inline constexpr Key<double> kThreads{"threads"};
inline constexpr Key<std::string> kVaried{"varied"};

}  // namespace condition
}  // namespace assay::record
