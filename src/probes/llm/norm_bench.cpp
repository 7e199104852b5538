#include "probes/llm/norm_bench.hpp"

#include <algorithm>

#include "gpu/fill.hpp"
#include "gpu/timing.hpp"
#include "reference/float_formats.hpp"

namespace assay {

NormBench::NormBench(const ProbeContext& context, const NormView& view, std::int64_t rows, std::int64_t copies)
    : shelf_(context.device, llm::KernelSet::best),
      first_column_(view.first_column),
      all_rows_(rows * copies),
      input_(sizeof(std::uint16_t) * all_rows_ * view.row_stride),
      output_(sizeof(std::uint16_t) * all_rows_ * view.width),
      norm_{.rows = rows,
            .row_stride = view.row_stride,
            .width = view.width,
            .head_dim = view.head_dim,
            .scale = view.scale} {
  // Far from 1, so that a kernel which skipped the norm could not pass.
  fill_normal(context.device, input_, Element::bf16, 1, 2.5F);
  if (view.has_weight) {
    weight_values_ = normal_values(Element::bf16, norm_.segment_width(), 2);
    weight_ = DeviceBuffer(encode_elements(Element::bf16, weight_values_));
    norm_.weight = weight_.data<std::uint16_t>();
  }
  norm_.input = input_.data<std::uint16_t>() + first_column_;
  norm_.output = output_.data<std::uint16_t>();
  const std::vector<llm::NormPace> paces = llm::norm_paces(shelf_, norm_);
  plan(paces.size() == 1 || context.sampling.check_only ? paces.back() : fastest_of(paces));
}

Trial NormBench::trial(Metric metric, int calls) const {
  const Json pace = {
      {"vectors", pace_.vectors}, {"threads_per_sm", pace_.threads_per_sm}, {"lead_bytes", pace_.lead_bytes}};
  const double values = static_cast<double>(norm_.rows) * norm_.width;
  return {.id = "qknorm",
          .metric = metric,
          .work = {.flop = 3 * values, .bytes = 2 * sizeof(std::uint16_t) * values},
          .calls_per_sample = calls,
          .reset = [this] { output_.poison(); },
          .enqueue = [this](int call) { calls_[call % calls_.size()].enqueue(); },
          .check = [this] { return check(); },
          .code = {{*calls_[0].kernel, calls_[0].mnemonics}},
          .detail = pace_.lead_bytes > 0 ? Json{{"streaming", pace}} : Json::object()};
}

void NormBench::plan(const llm::NormPace& pace) {
  pace_ = pace;
  calls_.clear();
  llm::QkNorm copy = norm_;
  for (std::int64_t first_row = 0; first_row < all_rows_; first_row += norm_.rows) {
    copy.input = norm_.input + first_row * norm_.row_stride;
    copy.output = norm_.output + first_row * norm_.width;
    calls_.push_back(llm::plan_qknorm(shelf_, copy, pace));
  }
}

// The winner is measured afresh, so that the luckiest look is not what is reported.
llm::NormPace NormBench::fastest_of(const std::vector<llm::NormPace>& paces) {
  constexpr std::size_t kLeastCalls = 8;
  std::vector<double> times;
  for (const llm::NormPace& pace : paces) {
    plan(pace);
    const Graph graph(shelf_.device(), [&] {
      for (std::size_t call = 0; call < kLeastCalls; call += calls_.size()) llm::enqueue_all(calls_);
    });
    times.push_back(glance_at_time(shelf_.device(), [&] { graph.launch(); }));
  }
  return paces[std::ranges::min_element(times) - times.begin()];
}

std::vector<float> NormBench::read_row(const DeviceBuffer& buffer, std::int64_t first) const {
  return decode_elements(Element::bf16,
                         buffer.download(sizeof(std::uint16_t) * norm_.width, sizeof(std::uint16_t) * first));
}

// Every value must have been written, and rows spread from the first to the last must match the reference.
Fault NormBench::check() const {
  if (count_non_finite(shelf_.device(), output_.data(), all_rows_ * norm_.width, Element::bf16) > 0)
    return "some of the output is unwritten or not finite";
  const std::int64_t checked = std::min<std::int64_t>(all_rows_, 24);
  double error = 0;
  for (std::int64_t i = 0; i < checked; ++i) {
    const std::int64_t row = (all_rows_ - 1) * i / std::max<std::int64_t>(checked - 1, 1);
    error = std::max(error, llm::qknorm_error(norm_, read_row(input_, row * norm_.row_stride + first_column_),
                                              weight_values_, read_row(output_, row * norm_.width)));
  }
  return fault_unless_within(error, llm::kQkNormTolerance, "a value, in halves of a BF16 step,");
}

}  // namespace assay
