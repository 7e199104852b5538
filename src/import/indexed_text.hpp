#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace assay::importing {

// A line that is to be searched for dozens of phrases. One pass notes which runs of four letters it has, in either
// case, and then nearly every phrase that it lacks is ruled out without a search.
class IndexedText {
 public:
  explicit IndexedText(std::string_view text) : text_(text) {
    for (std::size_t at = 0; at + kRun <= text.size(); ++at) has_run_[slot_of(text, at)] = true;
  }

  std::string_view view() const { return text_; }

  // False only if the text lacks the phrase, whatever its case.
  [[gnu::always_inline]] bool may_hold(std::string_view phrase) const {
    return phrase.size() < kRun || (has_run_[slot_of(phrase, 0)] && has_run_[slot_of(phrase, phrase.size() - kRun)]);
  }

  [[gnu::always_inline]] bool holds(std::string_view phrase) const {
    return may_hold(phrase) && text_.find(phrase) != std::string_view::npos;
  }

  template <class... Phrases>
  [[gnu::always_inline]] bool holds_any(const Phrases&... phrases) const {
    return (holds(phrases) || ...);
  }

 private:
  static constexpr std::size_t kRun = sizeof(std::uint32_t);
  static constexpr unsigned kSlotBits = 10;

  [[gnu::always_inline]] static std::size_t slot_of(std::string_view text, std::size_t at) {
    constexpr std::uint32_t kLowerCase = 0x20202020;
    std::uint32_t letters = 0;
    std::memcpy(&letters, &text[at], kRun);
    return (letters | kLowerCase) * 0x9E3779B1U >> (32 - kSlotBits);
  }

  std::string_view text_;
  std::array<bool, 1U << kSlotBits> has_run_{};
};

}  // namespace assay::importing
