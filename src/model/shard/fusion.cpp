#include "model/shard/fusion.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "kernels/attention/attention.hpp"

namespace assay::model {
namespace {

struct FusionPattern {
  Fusion::Kind kind;
  std::vector<Role> roles;
};

const std::vector<FusionPattern>& fusion_patterns() {
  using enum Role;
  using Kind = Fusion::Kind;
  static const std::vector<FusionPattern> kPatterns = {
      {Kind::embed, {embed}},
      {Kind::qkv, {mixer_norm, qkv}},
      {Kind::attend, {qk_norm, rotate, attend, attend}},
      {Kind::attend, {rotate, attend, attend}},
      {Kind::compress, {mixer_norm, compress}},
      {Kind::attend_latent, {latent_norm, expand_query, rotate, expand_cache, attend, attend}},
      {Kind::output, {output}},
      {Kind::route, {ffn_norm, router, choose_experts}},
      {Kind::gate_up, {ffn_norm, up, activate}},
      {Kind::gate_up, {up, activate}},  // Of a shared expert, which repeats the router's norm.
      {Kind::down, {down}},
      {Kind::experts, {dispatch, up, activate, down}},
      {Kind::combine, {combine}},
      {Kind::head, {final_norm, head, sample}},
      {Kind::head, {final_norm, head, head, sample}},  // The ranks gather their logits.
  };
  return kPatterns;
}

bool is_sum_of_ranks(const Operation& operation) {
  const auto* collective = operation.as<Collective>();
  return collective != nullptr && collective->kind == Collective::Kind::all_reduce && operation.role != Role::qk_norm;
}

std::string missing_attention_form(const Attend& attend) {
  if (attend.top_k > 0) return "over the tokens that sparse attention chose";
  if (attend.is_shared) return "over another layer's cache";
  if (attend.tokens_per_key > 1) return "over a compressed cache";
  if (attend.is_latent) return "";
  if (attend.key_dim != attend.value_dim) return "with keys and values of different sizes";
  if (std::ranges::count(kernels::kAttentionHeadDims, attend.key_dim) > 0) return "";
  return fmt::format("with a head_dim of {} (not one of {})", attend.key_dim,
                     fmt::join(kernels::kAttentionHeadDims, ", "));
}

// What sets it apart from the operation of its role that the kernels do, if anything.
std::string missing_form(const Operation& operation) {
  using enum Role;
  const Role role = operation.role;
  if (role == embed && operation.group >= 0) return "in each layer";
  if (const auto* attention = operation.as<Attend>()) return role == attend ? missing_attention_form(*attention) : "";
  if (operation.as<Collective>() != nullptr) return is_sum_of_ranks(operation) || role == head ? "" : "among ranks";
  const auto* rowwise = operation.as<Elementwise>();
  if (role == mixer_norm || role == ffn_norm || role == final_norm) {
    if (rowwise == nullptr) return "over the several streams of hyper-connections";
    return operation.vector_parameters == rowwise->values_read ? "as LayerNorm" : "";
  }
  if (role == activate) return rowwise->values_read == 2 * rowwise->values_written ? "" : "without a gate";
  return operation.matrix_parameters > 0 && operation.vector_parameters > 0 && role != qkv ? "with a bias" : "";
}

std::string refusal_of(const Operation& operation, const std::string& form) {
  const RoleName& role = name_of(operation.role);
  return fmt::format("assay's engine has no kernel for its operation `{}` ({}){}{}", role.name, role.meaning,
                     form.empty() ? "" : " ", form);
}

bool is_in_a_pattern(Role role) {
  return std::ranges::any_of(fusion_patterns(),
                             [&](const FusionPattern& pattern) { return std::ranges::count(pattern.roles, role) > 0; });
}

}  // namespace

const Operation* Fusion::find(Role role) const {
  for (const Operation& operation : std::views::reverse(operations)) {
    if (operation.role == role) return &operation;
  }
  return nullptr;
}

FusedOperations fuse(std::span<const Operation> operations) {
  FusedOperations fused;
  while (!operations.empty()) {
    const Operation& first = operations.front();
    const FusionPattern sum{Fusion::Kind::all_reduce, {first.role}};
    const FusionPattern* whole = is_sum_of_ranks(first) ? &sum : nullptr;
    std::size_t matched = whole != nullptr ? 1 : 0;
    for (const FusionPattern& pattern : fusion_patterns()) {
      if (whole != nullptr || (first.role == Role::up && first.part != Part::shared_experts)) break;
      const auto end = std::ranges::mismatch(pattern.roles, operations, {}, {}, &Operation::role).in1;
      const auto length = static_cast<std::size_t>(end - pattern.roles.begin());
      if (end == pattern.roles.end()) whole = &pattern;
      matched = whole != nullptr ? length : std::max(matched, length);
    }
    // Where no pattern is whole, the operation at which the longest one breaks off is to blame.
    const auto taken = operations.first(std::min(operations.size(), whole != nullptr ? matched : matched + 1));
    for (const Operation& operation : taken) {
      if (const std::string form = missing_form(operation); !form.empty())
        return {std::move(fused.fusions), refusal_of(operation, form)};
    }
    if (whole == nullptr) {
      const Operation& stray = taken.back();
      return {std::move(fused.fusions),
              refusal_of(stray, is_in_a_pattern(stray.role) ? "at that place in a layer" : "")};
    }
    fused.fusions.push_back({whole->kind, {taken.begin(), taken.end()}});
    operations = operations.subspan(taken.size());
  }
  return fused;
}

}  // namespace assay::model
