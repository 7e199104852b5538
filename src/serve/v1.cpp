#include "serve/v1.hpp"

#include <fmt/format.h>

#include <map>

#include "api/plan/predict.hpp"
#include "api/plan/recommend.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "model/catalogue.hpp"
#include "model/hf/config.hpp"
#include "model/shape/summary.hpp"
#include "predict/load_sweep.hpp"
#include "predict/recommend/json.hpp"
#include "schedule/trace.hpp"
#include "serve/schema.hpp"

namespace assay::serve::v1 {
namespace {

model::LlmShape requested_model(const Json& body) {
  const Json& config = body["config"];
  if (body["model"].is_null() == config.is_null()) {
    throw InputError({"model"}, "give either model or config",
                     "One names a built-in model; the other is a config.json");
  }
  if (config.is_null()) return model::named_model(text_at(body, "model"), {"model"});
  const Place place{"config"};
  model::LlmShape model =
      model::model_from_hf_config(config.is_string() ? model::parse_hf_json(plain_text(config), place) : config, place);
  model.name = "your " + model.architecture.substr(0, 60) + " model";
  return model;
}

std::optional<model::KvFormat> requested_kv(const Json& body) {
  const auto name = nullable_at<std::string>(body, "kv");
  return name ? std::optional(model::kv_format(*name, {"kv"})) : std::nullopt;
}

api::TrafficRequest requested_traffic(const Json& body) {
  api::TrafficRequest traffic{.input_variation = nullable_at<double>(body, "input_variation"),
                              .output_variation = nullable_at<double>(body, "output_variation"),
                              .burstiness = nullable_at<double>(body, "burstiness"),
                              .prefix_hit = nullable_at<double>(body, "prefix_hit"),
                              .seed = body.at("seed")};
  if (const auto tokens = nullable_at<double>(body, "input_tokens")) traffic.input = {*tokens};
  if (const auto tokens = nullable_at<double>(body, "output_tokens")) traffic.output = {*tokens};
  if (const auto text = nullable_at<std::string>(body, "trace"))
    traffic.trace = std::make_shared<schedule::Trace>(schedule::parse_trace(*text, "trace"));
  return traffic;
}

predict::LatencyLimits requested_limits(const Json& body) {
  return {nullable_at<double>(body, "ttft_s"), nullable_at<double>(body, "tpot_s"), flag_at(body, "cautious"),
          nullable_at<double>(body, "ttft_p99_s"), nullable_at<double>(body, "tpot_p99_s")};
}

api::EngineFeatures requested_features(const Json& body) {
  return {body.at("draft_tokens"), nullable_at<double>(body, "accept_length"),
          nullable_at<std::string>(body, "routing")};
}

api::MoneyRequest requested_money(const Json& body) {
  api::MoneyRequest money{.pays_whole_nodes = body.at("whole_nodes"),
                          .terms = {.utilisation = body.at("utilisation"),
                                    .reserved_discount = nullable_at<double>(body, "reserved_discount"),
                                    .usd_per_kwh = body.at("usd_per_kwh"),
                                    .power_overhead = body.at("power_overhead"),
                                    .hosting_usd_per_gpu_month = body.at("hosting_usd_per_gpu_month")}};
  for (const auto& [gpu, usd] : body.at("purchase_usd").items()) money.purchases.emplace_back(gpu, usd.get<double>());
  return money;
}

api::PredictRequest predict_request(const Json& body) {
  api::PredictRequest request{.model = requested_model(body),
                              .gpu = nullable_at<std::string>(body, "gpu"),
                              .usd_per_gpu_hour = nullable_at<double>(body, "usd_per_gpu_hour"),
                              .tp = nullable_at<std::int64_t>(body, "tp"),
                              .pp = body.at("pp"),
                              .ep = nullable_at<std::int64_t>(body, "ep"),
                              .attention_dp = body.at("attention_dp"),
                              .replicas = body.at("replicas"),
                              .kv = requested_kv(body),
                              .engine = nullable_at<std::string>(body, "engine"),
                              .engine_version = nullable_at<std::string>(body, "engine_version").value_or(""),
                              .memory_share = nullable_at<double>(body, "memory_share"),
                              .max_sequences = nullable_at<std::int64_t>(body, "max_num_seqs"),
                              .chunk_tokens = nullable_at<std::int64_t>(body, "max_num_batched_tokens"),
                              .features = requested_features(body),
                              .traffic = requested_traffic(body),
                              .requests = nullable_at<std::int64_t>(body, "requests"),
                              .simulates = body.at("simulate"),
                              .limits = requested_limits(body),
                              .money = requested_money(body)};
  if (const auto rate = nullable_at<double>(body, "requests_per_s")) request.requests_per_s = {*rate};
  if (const auto text = nullable_at<std::string>(body, "prefill"))
    request.prefill = predict::parse_layout(*text, {"prefill"});
  if (const auto name = nullable_at<std::string>(body, "weights"))
    request.weights = model::weight_format(*name, {"weights"});
  if (const auto name = nullable_at<std::string>(body, "load")) request.load = api::load_named(*name, {"load"});
  if (const auto count = nullable_at<std::int64_t>(body, "concurrency")) request.concurrencies = {*count};
  return request;
}

api::RecommendRequest recommend_request(const Json& body) {
  api::RecommendRequest request{.model = requested_model(body),
                                .traffic = requested_traffic(body),
                                .latency = requested_limits(body),
                                .concurrency = nullable_at<std::int64_t>(body, "concurrency"),
                                .requests_per_s = nullable_at<double>(body, "requests_per_s"),
                                .min_tokens_per_s = nullable_at<double>(body, "min_tokens_per_s"),
                                .budget_usd_per_hour = nullable_at<double>(body, "budget_usd_per_hour"),
                                .max_gpus = nullable_at<std::int64_t>(body, "max_gpus"),
                                .max_power_w = nullable_at<double>(body, "max_power_w"),
                                .kv = requested_kv(body),
                                .engine = nullable_at<std::string>(body, "engine"),
                                .features = requested_features(body),
                                .pools = api::pools_named(text_at(body, "pools"), {"pools"}),
                                .money = requested_money(body)};
  // Null iterates as an empty list.
  for (const Json& name : body.at("gpus")) request.gpus.push_back(plain_text(name));
  for (const Json& name : body.at("weights"))
    request.weights.push_back(model::weight_format(plain_text(name), {"weights"}));
  for (const auto& [gpu, usd] : body.at("prices").items()) request.quotes.push_back({gpu, plain_text(usd)});
  if (const auto name = nullable_at<std::string>(body, "rank"))
    request.objective = api::objective_named(*name, {"rank"});
  return request;
}

// Each field of a schema has, as "x-option", the name by which the command line and the jobs' messages know it.
const Json& fields_of(const char* schema) { return openapi_document()["components"]["schemas"][schema]["properties"]; }

// Runs the job, and words its complaint with the schema's field names.
template <class Job>
auto naming_fields_of(const char* schema, Job job) {
  try {
    return job();
  } catch (const InputError& error) {
    std::string message = error.what();
    // One option may begin another, as --input does --input-variation, so the longer go first.
    std::map<std::string, std::string, std::greater<>> names;
    for (const auto& [name, field] : fields_of(schema).items()) {
      if (field.contains("x-option")) names[text_at(field, "x-option")] = name;
    }
    for (const auto& [option, name] : names) message = replace_all(message, option, name);
    throw InputError(message);
  }
}

// What to merge into the request to follow this relaxation.
Json as_request_change(const predict::Relaxation& relaxation) {
  for (const auto& [name, field] : fields_of("RecommendRequest").items()) {
    if (text_at(field, "x-option") != relaxation.option) continue;
    if (field.contains("items")) return {{name, Json::array({relaxation.value})}};
    return {{name, parse_quantity(relaxation.value, {name}).value}};
  }
  throw std::logic_error("No request field stands for " + relaxation.option);
}

}  // namespace

Json gpus(const api::PlanningData& data) {
  Json list = Json::array();
  for (const hardware::GpuSpec& gpu : data.gpus.gpus) {
    Json& entry = list.emplace_back(to_json(gpu));
    entry["price"] = nullptr;
    if (const predict::Price* price = data.prices.find(gpu.id)) {
      entry["price"] = {
          {"usd_per_gpu_hour", price->usd_per_gpu_hour}, {"date", price->date}, {"source", price->source}};
    }
  }
  return list;
}

Json models() {
  Json list = Json::array();
  for (const model::LlmShape& model : model::builtin_models()) list.push_back(to_json(model));
  return list;
}

Json describe_model(const Json& body) { return to_json(requested_model(body)); }

Json predict(const api::PlanningData& data, const Json& body, const api::Listener& listener) {
  const api::PredictResult result =
      naming_fields_of("PredictRequest", [&] { return api::predict(predict_request(body), data, listener); });
  return api::to_json(result, flag_at(body, "explain"));
}

Json predict_batch(const api::PlanningData& data, const Json& bodies, const api::Listener& listener) {
  Json answers = Json::array();
  try {
    for (const Json& body : bodies) answers.push_back(predict(data, body, listener));
  } catch (const InputError& error) {
    throw InputError(fmt::format("item {}: {}", answers.size(), error.what()));
  }
  return answers;
}

Json recommend(const api::PlanningData& data, const Json& body, const api::Listener& listener) {
  const predict::Recommendation result =
      naming_fields_of("RecommendRequest", [&] { return api::recommend(recommend_request(body), data, listener); });
  listener.stop_if_gone();
  Json answer = predict::recommendation_json(result, flag_at(body, "all"));
  answer["model"] = to_json(result.requirements.model);
  for (std::size_t index = 0; index < result.relaxations.size(); ++index) {
    answer["relaxations"][index]["change"] = as_request_change(result.relaxations[index]);
  }
  if (flag_at(body, "curves")) answer["curves"] = predict::load_curves_json(result, data.calibration);
  if (flag_at(body, "curves") && !result.ranked.empty()) {
    const predict::Candidate& pick = result.ranked.front();
    answer["load_sweep"] = predict::to_json(predict::sweep_load(deployment_of(result.requirements, pick), pick.traffic,
                                                                data.calibration, [&] { listener.stop_if_gone(); }));
  }
  return answer;
}

}  // namespace assay::serve::v1
