#pragma once

#include <optional>
#include <utility>

#include "predict/cost/engine.hpp"
#include "predict/cost/memory_fit.hpp"
#include "predict/cost/step_model.hpp"

namespace assay::predict {

// HTTP and tokenising, in a front end that has nothing else to do.
double request_front_end_s(const Knobs& knobs, double input_tokens);

// Where the time to the first token goes.
struct FirstToken {
  double front_end_s = 0;
  double step_wait_s = 0;  // For the steps already under way.
  double prefill_s = 0;
  double transfer_s = 0;      // Of its cache, from a prefill pool.
  double prompt_queue_s = 0;  // Behind other prompts.
  double slot_queue_s = 0;    // For a running request to end.

  double total_s() const { return front_end_s + step_wait_s + prefill_s + transfer_s + prompt_queue_s + slot_queue_s; }
};

// One replica under steady traffic. Times are means, before the residual factors.
struct Schedule {
  enum class Cap { none, kv_cache, sequences, chunk, prefill_pool };

  double running = 0;   // Requests that are being prefilled or decoded.
  Cap cap = Cap::none;  // What keeps more from running, if more are waiting.
  StepCost decode_step;
  StepCost prefill_step;
  double decode_steps = 0;  // Of each kind, in the life of one request.
  double prefill_steps = 0;
  FirstToken first_token;
  double lockstep_wait_s = 0;  // Of that wait for steps, what the prompts of its neighbours in step add.
  double token_s = 0;
  double service_s = 0;  // From a request's admission to its last token.
  double tokens_per_s = 0;
  double prompt_cost_s = 0;  // What one more prompt takes of the replica's time.
  double input_share = 0;    // Of all GPU time, that goes on prompts.
  // For each output token, the time of all the replica's GPUs that its work would take at the datasheet's rates.
  double flop_at_peak_s = 0;
  double bytes_at_peak_s = 0;
  // The same steps at the datasheet's rates.
  double roofline_prefill_s = 0;
  double roofline_token_s = 0;
  double roofline_tokens_per_s = 0;

  // How requests differ from the mean.
  bool arrives_at_random = false;
  double prompt_wait_chance = 0;  // In a closed loop, the share that is in the opening burst.
  double slot_wait_chance = 0;
  double token_deviation = 0;    // Of the logarithm of a request's time per token.
  double interrupted_share = 0;  // Of the gaps between steps' tokens, that hold another request's prompt.
  double tokens_per_step = 1;

  // What this share of requests, or of gaps, do not pass.
  FirstToken first_token_at(double quantile) const;
  double token_s_at(double quantile) const;
  double gap_s_at(double quantile) const;
};

// Formulas for continuous batching with chunked prefill, for requests of one mean shape on one replica that holds
// them. They are the fast path, and what the fit differentiates; tests hold them to the scheduler's simulation.
class SteadyStateModel {
 public:
  // Only the lengths, the prefix hit, the kind of load and the count of requests are taken from the traffic.
  SteadyStateModel(const Deployment& deployment, const Traffic& traffic);

  const MemoryFit& memory() const { return memory_; }
  double output_tokens() const { return output_; }

  // Concurrency and rate are this replica's. A rate that it cannot keep up with gives the saturated schedule.
  Schedule run(const Knobs& knobs, Load load, double concurrency, double requests_per_s = 0) const;

  // Output tokens a second under Poisson arrivals, with 99% of requests inside both limits.
  double throughput_within(const Knobs& knobs, double first_token_limit_s, double token_limit_s) const;

  // The prompts a second that one worker of the prefill pool can take.
  double prefill_worker_rate(const Knobs& knobs) const;

 private:
  struct PrefillPool {
    Layout layout;
    StepModel steps;
    double transfer_s;
  };

  std::pair<double, Schedule::Cap> running_limit(const Knobs& knobs) const;
  Schedule steady_state(const Knobs& knobs, double running) const;
  Schedule colocated(const Knobs& knobs, double running) const;
  Schedule pooled(const Knobs& knobs, double running) const;
  void add_totals(Schedule& schedule, const Knobs& knobs, double own_prefill_steps, double batch) const;
  Schedule saturated(const Knobs& knobs) const;
  Schedule closed_loop(const Knobs& knobs, double clients, double opening_share) const;
  Schedule burst(const Knobs& knobs, double requests) const;
  Schedule open_loop(const Knobs& knobs, double requests_per_s) const;
  Schedule static_batch(const Knobs& knobs, double requests) const;
  StepCost decode_step(const Knobs& knobs, double batch) const;
  double stages_in_use(double running) const;
  double lockstep_share(const Knobs& knobs) const;
  double bubble(const Knobs& knobs, double running) const;

  const Engine* engine_;
  Layout layout_;
  Speculation speculation_;
  double ranks_;  // That each attend to their own requests.
  double input_;
  double prompt_;  // The tokens of a prompt that are not found in the cache.
  double output_;
  double later_steps_;  // That a request decodes for.
  double accept_deviation_;
  bool may_lockstep_;
  std::optional<double> opening_share_;
  BatchLimits limits_;
  double chunk_tokens_;
  MemoryFit memory_;
  StepModel steps_;
  std::optional<PrefillPool> prefill_;
};

// B/s at which one prefill rank sends a prompt's cache to the decode pool.
double cache_transfer_bandwidth(const Deployment& deployment);

}  // namespace assay::predict
