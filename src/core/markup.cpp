#include "core/markup.hpp"

#include "core/encoding.hpp"
#include "core/text.hpp"

namespace assay {

std::string escape_markup(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  constexpr const char* kEntities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string escaped;
  // One stray byte, as in a file's name or a shortened label, would make a whole SVG or JUnit file unreadable.
  for (const char letter : repair_utf8(text)) {
    if (const std::size_t special = kSpecial.find(letter); special != std::string_view::npos) {
      escaped += kEntities[special];
    } else {
      // XML 1.0 has no way to write the other control characters.
      escaped += static_cast<unsigned char>(letter) < ' ' && letter != '\n' && letter != '\t' ? ' ' : letter;
    }
  }
  return replace_all(replace_all(std::move(escaped), "\uFFFE", " "), "\uFFFF", " ");
}

}  // namespace assay
