// Finishes Q, K and V after their GEMM: the norm's factor, bias, per-head norm and rotation.
#pragma once

#include "kernels/attention/attention.hpp"
#include "kernels/common/packed.cuh"

namespace assay::kernels {

// Eight values of a head's first half, and those that they rotate with in its second.
struct HeadSlice {
  Float8 low;
  Float8 high;

  // The cache takes no scale, since keys can be far larger than activations.
  __device__ void store(const Activations& to, std::int64_t index, int head_dim) const {
    const float unscale = to.fp8 ? 1 / kFp8ActivationScale : 1.0F;
    store_activations(to, index, low * unscale);
    store_activations(to, index + head_dim / 2, high * unscale);
  }
};

// Of the slice from `column` on. The table is as in RopeParams.
struct Rotation {
  Float8 cosine;
  Float8 sine;

  __device__ Rotation(const float* table, int head_dim, std::int64_t position, int column)
      : cosine(load_floats(table + position * head_dim + column)),
        sine(load_floats(table + position * head_dim + head_dim / 2 + column)) {}

  __device__ HeadSlice of(const HeadSlice& x) const {
    return {x.low * cosine + x.high * sine * -1.0F, x.high * cosine + x.low * sine};
  }
};

// One of the head_dim / 16 threads of a head. Making it reads nothing that the GEMM writes.
class RopeLane {
 public:
  // `head` counts through the queries, the keys and the values.
  __device__ RopeLane(const RopeParams& p, int head_dim, int head, int column, int position)
      : p_(p),
        head_dim_(head_dim),
        offset_(head * head_dim + column),
        is_value_(head >= p.heads + p.kv_heads),
        rotation_(p.rotations, head_dim, position, column) {
    const int half = head_dim / 2;
    if (p.bias != nullptr) {
      bias_[0] = load_bits(p.bias + offset_);
      bias_[1] = load_bits(p.bias + offset_ + half);
    }
    if (p.head_gains != nullptr) {
      const float* gains = p.head_gains + (head < p.heads ? 0 : head_dim) + column;
      gains_ = {load_floats(gains), load_floats(gains + half)};
    }
  }

  // The whole warp must call it.
  __device__ HeadSlice finish(std::int64_t token) const {
    const std::uint16_t* source = p_.qkv + token * (p_.heads + 2 * p_.kv_heads) * head_dim_ + offset_;
    const float factor = p_.inverse_rms != nullptr ? p_.inverse_rms[token] : 1.0F;
    HeadSlice x{load_bf16(source) * factor + unpack(bias_[0]),
                load_bf16(source + head_dim_ / 2) * factor + unpack(bias_[1])};
    if (p_.head_gains != nullptr) {
      const float squares = group_sum(sum_of_squares(x.low) + sum_of_squares(x.high), head_dim_ / 16);
      const float head_factor = rsqrtf(squares / head_dim_ + p_.epsilon);
      if (!is_value_) x = {x.low * head_factor * gains_.low, x.high * head_factor * gains_.high};
    }
    return is_value_ ? x : rotation_.of(x);
  }

 private:
  const RopeParams& p_;
  int head_dim_;
  int offset_;
  bool is_value_;
  Rotation rotation_;
  uint4 bias_[2] = {};
  HeadSlice gains_{};
};

}  // namespace assay::kernels
