// Half of all mutations swap one whole value for an awkward one. Changing bytes at random mostly breaks the syntax,
// and so seldom reaches the code behind a parser.

#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* bytes, std::size_t size, std::size_t most_bytes);

namespace {

constexpr auto kAwkwardValues = std::to_array<std::string_view>({"0",
                                                                 "-1",
                                                                 "1",
                                                                 "0.5",
                                                                 "1e308",
                                                                 "-1e308",
                                                                 "1e-308",
                                                                 "1e15",
                                                                 "100000",
                                                                 "2147483648",
                                                                 "9223372036854775807",
                                                                 "18446744073709551615",
                                                                 "null",
                                                                 "true",
                                                                 "[]",
                                                                 "{}",
                                                                 "[1]",
                                                                 "[[]]",
                                                                 R"({"a":1})",
                                                                 R"("")",
                                                                 R"("<blink>")",
                                                                 "nan"});

// The length of the quoted text, innermost list or object, or bare word that starts the text.
std::size_t value_length(std::string_view text) {
  const std::size_t kind = std::string_view("\"[{").find(text[0]);
  const std::size_t end = kind < 3 ? text.find("\"]}"[kind], 1) : text.find_first_of(" \t\n,;:]}", 1);
  return end == std::string_view::npos ? text.size() : end + (kind < 3 ? 1 : 0);
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* bytes, std::size_t size, std::size_t most_bytes,
                                               unsigned seed) {
  std::minstd_rand random(seed);
  std::string text(bytes, bytes + size);
  const char* separators = random() % 2 == 0 ? ":=" : " \t,;";
  const std::size_t start = text.find_first_not_of(": =\t,;", text.find_first_of(separators, random() % (size + 1)));
  if (start == std::string::npos || random() % 2 == 0) return LLVMFuzzerMutate(bytes, size, most_bytes);
  text.replace(start, value_length(std::string_view(text).substr(start)),
               kAwkwardValues.at(random() % kAwkwardValues.size()));
  return text.copy(reinterpret_cast<char*>(bytes), most_bytes);
}
