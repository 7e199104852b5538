#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "model/ops/lowering.hpp"
#include "predict/cost/ceilings.hpp"
#include "predict/cost/knobs.hpp"
#include "predict/request.hpp"

namespace assay::predict {

enum class Term {
  weights,
  experts,
  decode_attention,
  prefill_attention,
  elementwise,
  collectives,
  launch,
  drafts,
  host
};
inline constexpr std::size_t kTermCount = static_cast<std::size_t>(Term::host) + 1;

std::string_view name_of(Term term);

// Knob::layer_floor is for a layer of this many kernels.
inline constexpr double kKernelsPerLayerFloor = 10;

// The operations of one rank in every stage, which is the path of one step.
model::Lowering lowering_of(const Deployment& deployment);

// What depends on a sequence's context: scores, weighted sums and recurrences, in every layer of one rank.
struct AttentionWork {
  double bytes = 0;
  double flop = 0;
};

AttentionWork attention_work(model::Lowering& lowering, const model::Sequences& sequences);

// What the busiest attention rank does in one step. The others wait for it.
struct StepLoad {
  double sequences = 0;  // That decode.
  double prompt_tokens = 0;
  double prompts_ended = 0;
  AttentionWork decode_attention;
  double prefill_attention_flop = 0;
  double all_tokens = 0;  // Of every attention rank, drafts included, since they share the experts.
};

// One forward pass through every layer. Work is that of the busiest rank.
struct StepCost {
  double sequences = 0;
  double prompt_tokens = 0;
  std::array<double, kTermCount> terms_s{};
  double total_s = 0;
  double memory_bound_s = 0;  // The part of the total that is bound by memory, and not by arithmetic.
  double compute_bound_s = 0;
  double bytes = 0;
  double flop = 0;
  double bytes_at_peak_s = 0;  // At the datasheet's rates.
  double flop_at_peak_s = 0;
  double mean_flop_at_peak_s = 0;  // Over all ranks.

  double operator[](Term term) const { return terms_s[static_cast<std::size_t>(term)]; }
  double& operator[](Term term) { return terms_s[static_cast<std::size_t>(term)]; }
  double roofline_s() const { return bytes_at_peak_s > flop_at_peak_s ? bytes_at_peak_s : flop_at_peak_s; }
};

// The time of one step of one replica. Like operations are summed once, so that a step costs a few dozen additions.
class StepModel {
 public:
  explicit StepModel(const Deployment& deployment);

  StepCost cost(const Knobs& knobs, const StepLoad& load) const;

  // The same for requests of one shape, whose prompts have their first `cached_tokens` in the cache.
  StepModel(const Deployment& deployment, double prompt_tokens, double context_tokens, double cached_tokens = 0,
            double length_variation = 0);
  // `sequences` and `prompt_tokens` are the busiest rank's, and `peer_tokens` the sum of the others'.
  StepCost cost(const Knobs& knobs, double sequences, double prompt_tokens, double peer_tokens = 0) const;

  double tokens_per_sequence() const { return 1 + draft_tokens_; }
  double kernels_per_layer() const { return layer_kernels_ / layers_; }

 private:
  // By model::Rows.
  using PerToken = std::array<double, 3>;

  // GEMMs of one type whose sizes follow the same tokens.
  struct Gemms {
    model::Rows rows = model::Rows::own_tokens;
    bool is_routed = false;
    bool widened = false;
    hardware::NumberType type = hardware::NumberType::bf16;
    double arithmetic_bits = 16;
    Ceiling rate;
    double bytes = 0;
    double flop_per_token = 0;
    double narrowness = 0;  // 4,096 over the geometric mean of a matrix's sides; the mean by FLOPs.
  };

  struct Collectives {
    model::Rows rows = model::Rows::own_tokens;
    double bytes_per_token = 0;  // Out of each rank.
    model::Collective::Kind kind = model::Collective::Kind::all_reduce;
    double count = 0;
  };

  void count_operations(const Deployment& deployment, model::Lowering& lowering);
  void count_gemm(const Deployment& deployment, const model::Operation& operation, const model::WeightFormat& format,
                  double area);
  void count_collective(const Deployment& deployment, const model::Operation& operation,
                        const model::Collective& collective);
  void count_kernels(const model::Operation& operation);

  double add_work(StepCost& step, Term term, double bytes, double read_factor, double flop, const Ceiling& rate,
                  double flop_factor, double ridge) const;
  double add_dense(StepCost& step, const Knobs& knobs, const Gemms& gemms, double tokens) const;
  void add_routed(StepCost& step, const Knobs& knobs, const Gemms& gemms, double tokens) const;
  void add_attention(StepCost& step, const Knobs& knobs, const StepLoad& load) const;
  double measured_s(const Gemms& gemms, double tokens, double bytes) const;
  void raise_to_measured(StepCost& step, const StepLoad& load, double dense_s, double routed_s) const;
  double collectives_s(const Knobs& knobs, const PerToken& tokens) const;
  void add_overheads(StepCost& step, const Knobs& knobs, const PerToken& tokens, double head_s) const;

  std::shared_ptr<const KernelTimes> kernel_times_;  // Or null.
  Layout layout_;
  double draft_tokens_;
  double layers_;
  Ceiling memory_;
  double read_power_share_;
  Ceiling attention_rate_;
  bool decodes_in_fp8_;  // Attention multiplies an FP8 cache as it is, where the GPU can.
  Ceiling decode_attention_rate_;
  Fabric fabric_;
  Fabric stage_fabric_;
  bool narrow_cache_;
  std::vector<Gemms> gemms_;
  std::vector<Collectives> collectives_;
  PerToken elementwise_bytes_{};
  double layer_kernels_ = 0;
  double routing_kernels_ = 0;
  double expert_layers_ = 0;
  double latent_layers_ = 0;
  double indexer_layers_ = 0;
  double recurrent_layers_ = 0;
  double visit_chance_ = 0;
  double experts_per_rank_ = 0;
  double cache_streams_per_sequence_ = 0;

  double new_prompt_tokens_ = 1;
  AttentionWork decode_attention_;
  double attention_flop_per_prompt_token_ = 0;
};

}  // namespace assay::predict
