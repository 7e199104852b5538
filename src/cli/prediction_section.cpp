#include "cli/prediction_section.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/prediction_text.hpp"
#include "model/llm_catalogue.hpp"
#include "predict/options.hpp"
#include "report/cells.hpp"
#include "report/plot.hpp"

namespace assay {
namespace {

// The arguments as `assay predict` would have them, where --output is a length and not a file.
Arguments as_for_predict(const Arguments& arguments) {
  Arguments::Values values = arguments.values();
  values.erase("--output");
  values.try_emplace("--concurrency", std::vector<std::string>{"1,2,4,8,16,32,64,128"});
  if (arguments.has("--lengths")) {
    const auto lengths = arguments.integers("--lengths", 1, kMaxRequestTokens);
    if (lengths.size() != 2)
      throw InputError({"--lengths"}, "takes two numbers", "Write prompt,reply such as 1024,256");
    values["--input"] = {std::to_string(lengths[0])};
    values["--output"] = {std::to_string(lengths[1])};
  }
  return Arguments(std::move(values));
}

Plot interval_plot(std::string title, Axis axis, const std::vector<Prediction>& predictions,
                   Estimate Prediction::* figure) {
  Series band{.mark = Mark::band, .colour = 0};
  Series line{.colour = 0};
  for (const Prediction& prediction : predictions) {
    const Estimate& estimate = prediction.*figure;
    line.points.push_back({prediction.concurrency, estimate.value});
    band.points.push_back({prediction.concurrency, estimate.high});
    band.points.insert(band.points.begin(), {prediction.concurrency, estimate.low});
  }
  return {.title = std::move(title),
          .x = {.label = "Requests in flight", .log = true},
          .y = std::move(axis),
          .series = {band, line}};
}

}  // namespace

std::vector<Option> prediction_section_options() {
  std::vector<Option> options = {{"--model", "Add a prediction for this model, from the first run's ceilings", "MODEL"},
                                 {"--lengths", "Its prompt and reply tokens (default 1024,256)", "IN,OUT"},
                                 {"--concurrency", "Its requests in flight (default 1 to 128)", "N,..."}};
  const std::set<std::string> shared = {"--tp", "--weights", "--kv", "--engine"};
  std::ranges::copy_if(prediction_options(), std::back_inserter(options),
                       [&](const Option& option) { return shared.contains(option.name); });
  return options;
}

html::Section prediction_section(const Run& run, const GpuCatalogue& gpus, const Arguments& arguments) {
  const auto model = arguments.text("--model");
  if (!model) {
    for (const Option& option : prediction_section_options()) {
      if (arguments.has(option.name)) throw InputError({option.name}, "needs --model", "Add it, or leave this out");
    }
    return {};
  }
  const Arguments request = as_for_predict(arguments);
  const Profile profile = profile_of(run);
  Deployment deployment = deployment_from(request, load_model(*model), gpus.at(profile.gpu_name), builtin_prices());
  deployment.profile = profile;
  std::vector<Traffic> sweep = traffic_from(request);
  std::ranges::sort(sweep, {}, &Traffic::concurrency);
  std::vector<Prediction> predictions;
  predictions.reserve(sweep.size());
  for (const Traffic& traffic : sweep) predictions.push_back(predict(deployment, traffic));

  const std::string heading = html::heading(deployment_heading(deployment));
  if (!predictions.front().feasible)
    return {"Prediction", heading + html::paragraph(predictions.front().reason, Tone::bad)};
  const Plot throughput =
      interval_plot("Predicted throughput", {.unit = "token/s", .least = 0}, predictions, &Prediction::tokens_per_s);
  const Plot latency =
      interval_plot("Predicted time per token", {.unit = "s", .least = 0}, predictions, &Prediction::tpot_s);
  const std::string method = fmt::format(
      "Predicted, not measured: from this run's ceilings, for prompts of {:g} tokens and replies of "
      "{:g}. Bands are 80% intervals.",
      sweep.front().input_tokens, sweep.front().output_tokens);
  Table table = prediction_sweep_table(predictions, false);
  drop_empty_columns(table);
  return {"Prediction", heading + html::paragraph(method, Tone::faint) +
                            html::gallery(html::figure(to_svg(throughput)) + html::figure(to_svg(latency))) +
                            html::table(table) + html::list(predictions.front().notes)};
}

}  // namespace assay
