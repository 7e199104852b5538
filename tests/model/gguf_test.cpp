#include "model/gguf/gguf.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "model/gguf/dequantise.hpp"
#include "support/errors.hpp"
#include "support/gguf_writer.hpp"
#include "support/paths.hpp"

namespace assay::model::gguf_test {
namespace {

using test::GgufWriter;
using testing::HasSubstr;

GgufWriter small_file() {
  return {.metadata = {{"general.architecture", "llama"},
                       {"llama.block_count", 2},
                       {"flag", true},
                       {"negative", -7},
                       {"numbers", {0.5, 1.5}},
                       {"tokens", {"a", "", "ccc"}}},
          .tensors = {{"a", {32, 2}, GgufType::q8_0, std::string(68, 'a')},
                      {"b", {3}, GgufType::f32, std::string(12, 'b')}}};
}

std::string error_of(const std::string& bytes) {
  return test::input_error_of([&] { parse_gguf(bytes, "m.gguf"); });
}

std::string with_field(std::string bytes, std::size_t offset, const std::string& field) {
  return bytes.replace(offset, field.size(), field);
}

TEST(Gguf, ReadsBothVersionsAtAnyAlignment) {
  for (const std::uint32_t version : {2, 3}) {
    GgufWriter writer = small_file();
    writer.version = version;
    writer.metadata["general.alignment"] = version == 2 ? 8 : 256;
    const std::string bytes = writer.bytes();
    const Gguf gguf = parse_gguf(bytes, "m.gguf");
    EXPECT_EQ(gguf.count("block_count"), 2);
    EXPECT_EQ(gguf.array_lengths.at("tokens"), 3U);
    writer.metadata.erase("tokens");
    EXPECT_EQ(gguf.metadata, writer.metadata);
    EXPECT_EQ(gguf.find_tensor("b")->bytes, std::string(12, 'b'));
    EXPECT_EQ(gguf.tensor_bytes(), 80U);
  }
}

TEST(Gguf, NamesWhatItIsGivenInstead) {
  const std::string good = small_file().bytes();
  EXPECT_THAT(error_of("<html>Sign in</html>"), HasSubstr("m.gguf: this is not a GGUF file"));
  EXPECT_THAT(error_of("version https://git-lfs.github.com/spec/v1\n"), HasSubstr("Git LFS pointer"));
  EXPECT_THAT(error_of(with_field(good, 4, GgufWriter::raw(1))), HasSubstr("version 1 is not supported"));
  EXPECT_THAT(error_of(with_field(good, 4, GgufWriter::raw(3 << 24))), HasSubstr("big-endian"));
}

TEST(Gguf, RefusesEveryTruncation) {
  const std::string bytes = small_file().bytes();
  for (std::size_t size = 4; size < bytes.size(); ++size) {
    EXPECT_THAT(error_of(bytes.substr(0, size)), HasSubstr("past the end of the file")) << size;
  }
}

TEST(Gguf, RefusesHugeCountsBeforeAllocating) {
  const std::string good = small_file().bytes();
  const std::string huge = GgufWriter::raw(~std::uint64_t{0});
  EXPECT_THAT(error_of(with_field(good, 8, huge)), HasSubstr("tensors, and the limit is 65536"));
  EXPECT_THAT(error_of(with_field(good, 16, huge)), HasSubstr("keys, and the limit is 65536"));
  EXPECT_THAT(error_of(with_field(good, 24, huge)), HasSubstr("past the end"));
  EXPECT_THAT(error_of(with_field(good, good.find("tokens") + 14, huge)), HasSubstr("past the end"));
  Json nested = Json::array({1});
  for (int depth = 0; depth < 9; ++depth) nested = Json::array({nested});
  EXPECT_THAT(error_of(GgufWriter{.metadata = {{"deep", nested}}}.bytes()), HasSubstr("nest past 8"));
}

TEST(Gguf, RefusesInconsistentTensors) {
  const auto error_with = [](const GgufWriter::Tensor& first) {
    GgufWriter writer = small_file();
    writer.tensors[0] = first;
    return error_of(writer.bytes());
  };
  EXPECT_THAT(error_with({"b", {1}, GgufType::f32, "1234"}), HasSubstr("appears twice"));
  EXPECT_THAT(error_with({"a", {9}, GgufType::f32, "1234"}), HasSubstr("overlaps"));
  EXPECT_THAT(error_with({"a", {100}, GgufType::q4_k}), HasSubstr("do not fill Q4_K blocks"));
  EXPECT_THAT(error_with({"a", {1ULL << 32, 1ULL << 32}, GgufType::f32}), HasSubstr("impossibly large"));
  EXPECT_THAT(error_with({"a", {1, 1, 1, 1, 1}, GgufType::f32}), HasSubstr("5 dimensions"));
  EXPECT_THAT(error_with({"a", {1}, static_cast<GgufType>(99)}), HasSubstr("unknown type 99"));
}

class SplitGguf : public testing::Test {
 protected:
  std::string write_part(int index, const std::string& tensor, int tensors_in_all = 2) const {
    GgufWriter part{.metadata = {{"split.no", index}, {"split.count", 2}, {"split.tensors.count", tensors_in_all}},
                    .tensors = {{tensor, {1}, GgufType::f32, "1234"}}};
    if (index == 0) part.metadata["general.architecture"] = "qwen2";
    return folder_.write("m-0000" + std::to_string(index + 1) + "-of-00002.gguf", part.bytes());
  }

  static std::string error_reading(const std::string& path) {
    return test::input_error_of([&] { read_gguf(path); });
  }

  test::TempDir folder_;
};

TEST_F(SplitGguf, AnyPartLeadsToTheWhole) {
  for (const std::string& path : {write_part(0, "a"), write_part(1, "b")}) {
    const Gguf gguf = read_gguf(path);
    EXPECT_EQ(gguf.architecture(), "qwen2");
    EXPECT_EQ(gguf.parts.size(), 2U);
    EXPECT_EQ(gguf.find_tensor("b")->bytes, "1234");
  }
}

TEST_F(SplitGguf, RefusesPartsThatDoNotBelongTogether) {
  const std::string first = write_part(0, "a");
  EXPECT_THAT(error_reading(first), HasSubstr("m-00002-of-00002.gguf: part 2 of 2 is missing"));
  EXPECT_THAT(error_reading(write_part(1, "a")), HasSubstr("is in two parts"));
  write_part(0, "b", 3);
  EXPECT_THAT(error_reading(first), HasSubstr("the parts hold 2 tensors"));
  std::filesystem::rename(first, folder_.path("renamed.gguf"));
  EXPECT_THAT(error_reading(folder_.path("renamed.gguf")), HasSubstr("ends in -00001-of-00002.gguf"));
  EXPECT_THAT(error_reading(folder_.write("empty.gguf", "")), HasSubstr("is empty"));
  EXPECT_THAT(error_reading(folder_.path()), HasSubstr("not a regular file"));
}

RC_GTEST_PROP(GgufProperty, WhatIsWrittenIsRead, (const std::map<std::string, std::string>& entries)) {
  GgufWriter writer;
  for (const auto& [name, text] : entries) {
    const GgufType type = *rc::gen::elementOf(decode::supported_types());
    const std::uint64_t columns = layout_of(type).block_weights * *rc::gen::inRange(1, 4);
    writer.metadata[name] = text;
    writer.tensors.push_back(
        {name, {columns, 2}, type, std::string(layout_of(type).bytes_of(2 * columns), *rc::gen::arbitrary<char>())});
  }
  const std::string bytes = writer.bytes();
  const Gguf gguf = parse_gguf(bytes, "m.gguf");
  RC_ASSERT(static_cast<bool>(gguf.metadata == writer.metadata));
  for (const GgufWriter::Tensor& tensor : writer.tensors)
    RC_ASSERT(std::string(gguf.find_tensor(tensor.name)->bytes) == tensor.bytes);
}

RC_GTEST_PROP(GgufProperty, DamageIsRefusedOrLeavesTensorsInsideTheFile, ()) {
  std::string bytes = small_file().bytes();
  for (int i = *rc::gen::inRange(1, 4); i > 0; --i) {
    bytes[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, bytes.size()))] = *rc::gen::arbitrary<char>();
  }
  try {
    for (const GgufTensor& tensor : parse_gguf(bytes, "m.gguf").tensors) {
      RC_ASSERT(tensor.bytes.size() == layout_of(tensor.type).bytes_of(tensor.weights()));
      RC_ASSERT(static_cast<std::size_t>(tensor.bytes.data() - bytes.data()) + tensor.bytes.size() <= bytes.size());
    }
  } catch (const InputError& error) {
    RC_ASSERT(std::string(error.what()).starts_with("m.gguf: "));
  }
}

std::string decoder_error_of(const GgufWriter& writer) {
  const std::string bytes = writer.bytes();
  return test::input_error_of([&] { decode::model_from_gguf(parse_gguf(bytes, "m.gguf")); });
}

TEST(GgufDecoder, CountsATiedEmbeddingAsStreamedAndAnUntiedOneAsNot) {
  for (const char* architecture : {"qwen2", "qwen3"}) {
    const std::string bytes = test::blank_gguf(test::tiny_shape(architecture)).bytes();
    const Gguf gguf = parse_gguf(bytes, "m.gguf");
    const decode::Model model = decode::model_from_gguf(gguf);
    EXPECT_EQ(model.weights_name, "q4_0");
    EXPECT_EQ(model.stored_bytes(), gguf.tensor_bytes());
    EXPECT_EQ(model.stored_bytes() - model.streamed_bytes(), model.shape.tied_embeddings ? 0U : 50U * 256 / 32 * 18);
  }
}

TEST(GgufDecoder, EndsTheContextWhereAWindowWouldBeginToApply) {
  GgufWriter writer = test::blank_gguf(test::tiny_shape("llama"));
  writer.metadata["llama.attention.sliding_window"] = 100;
  const std::string bytes = writer.bytes();
  EXPECT_EQ(decode::model_from_gguf(parse_gguf(bytes, "m.gguf")).shape.max_context_tokens, 100);
}

TEST(GgufDecoder, RefusesSettingsByName) {
  const auto error_with = [](const std::string& key, const Json& value) {
    GgufWriter writer = test::blank_gguf(test::tiny_shape("llama"));
    writer.metadata[key] = value;
    return decoder_error_of(writer);
  };
  EXPECT_THAT(error_with("general.architecture", "gemma2"), HasSubstr("architecture \"gemma2\" is not supported"));
  EXPECT_THAT(error_with("llama.expert_count", 8), HasSubstr("mixture of experts"));
  EXPECT_THAT(error_with("llama.attention.key_length", 96), HasSubstr("heads of size 96"));
  EXPECT_THAT(error_with("llama.attention.head_count", 0), HasSubstr("head_count is missing or zero"));
  EXPECT_THAT(error_with("llama.attention.head_count_kv", 3), HasSubstr("4 heads and 3 KV heads"));
  EXPECT_THAT(error_with("llama.attention.head_count_kv", {2, 4}), HasSubstr("must be one whole number"));
  EXPECT_THAT(error_with("llama.block_count", -1), HasSubstr("must be one whole number"));
  EXPECT_THAT(error_with("llama.block_count", 3), HasSubstr("blk.2.attn_norm.weight is missing"));
  EXPECT_THAT(error_with("llama.block_count", 1), HasSubstr("\"blk.1.attn_k.weight\" has no place"));
  EXPECT_THAT(error_with("llama.feed_forward_length", 512),
              HasSubstr("is 256 x 256, and the header implies 256 x 512"));
  EXPECT_THAT(error_with("llama.rope.freq_base", -1.0), HasSubstr("must be a positive number"));
  EXPECT_THAT(error_with("llama.rope.scaling.type", "longrope"), HasSubstr("\"longrope\" is not supported"));
  EXPECT_THAT(error_with("llama.rope.dimension_count", 32), HasSubstr("part of a head"));
}

TEST(GgufDecoder, RefusesATypeByName) {
  GgufWriter writer = test::blank_gguf(test::tiny_shape("llama"));
  writer.tensors[0].type = static_cast<GgufType>(10);
  EXPECT_THAT(decoder_error_of(writer), HasSubstr("token_embd.weight is Q2_K, which decode does not support"));
}

}  // namespace
}  // namespace assay::model::gguf_test
