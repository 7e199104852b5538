#include "core/encoding.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "core/text.hpp"

namespace assay {
namespace {

void append_utf8(std::string& text, char32_t code) {
  constexpr std::array<unsigned, 4> kLeads = {0x00, 0xC0, 0xE0, 0xF0};
  const int trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(kLeads[trailing] | (code >> (6 * trailing)));
  for (int i = trailing - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> char32_t {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if (code >> 10 == 0x36 && at + 3 < bytes.size() && unit(at + 2) >> 10 == 0x37) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    } else if (code >> 11 == 0x1B) {
      code = 0xFFFD;
    }
    append_utf8(text, code);
  }
  return text;
}

// The length of the well-formed UTF-8 sequence that starts the text, or 0.
std::size_t utf8_length(std::string_view text) {
  constexpr std::array<char32_t, 5> kLeastCodes = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7F >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if ((text[i] & 0xC0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3F);
  }
  const bool is_surrogate = code >> 11 == 0x1B;
  return code >= kLeastCodes[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

}  // namespace

std::string repair_utf8(std::string_view bytes) {
  constexpr std::u32string_view kWindowsHigh = U"€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ";
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const std::size_t length = utf8_length(bytes);
    const auto byte = static_cast<unsigned char>(bytes[0]);
    if (length > 0) {
      text += bytes.substr(0, length);
    } else {
      append_utf8(text, byte < 0xA0 ? kWindowsHigh[byte - 0x80] : byte);
    }
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

std::string normalise_text(std::string bytes) {
  const bool big_endian = bytes.starts_with("\xFE\xFF") || (bytes.size() >= 4 && bytes[0] == 0 && bytes[2] == 0);
  const bool little_endian = bytes.starts_with("\xFF\xFE") || (bytes.size() >= 4 && bytes[1] == 0 && bytes[3] == 0);
  bytes = big_endian || little_endian ? from_utf16(bytes, big_endian) : repair_utf8(bytes);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  bytes = replace_all(std::move(bytes), "\r\n", "\n");
  std::ranges::replace(bytes, '\r', '\n');
  return bytes;
}

}  // namespace assay
