#include "import/dispatcher.hpp"

#include <fmt/format.h>
#include <bit>

namespace assay::importing {

Dispatcher::Dispatcher(Collector& collector) : collector_(collector), formats_(text_formats()) {
  shared_.by_format.resize(formats_.size());
  for (std::size_t i = 0; i < formats_.size(); ++i) {
    const std::string_view letters = formats_[i].first_letters;
    for (std::size_t letter = 0; letter < by_first_letter_.size(); ++letter) {
      if (letters.empty() || letters.find(static_cast<char>(letter)) != std::string_view::npos)
        by_first_letter_[letter] |= FormatSet{1} << i;
    }
  }
}

Dispatcher::Readers& Dispatcher::add_stream(const Line& line) {
  if (streams_.size() == kMostStreams) {
    throw InputError({collector_.file(), line.number},
                     fmt::format("holds the output of more than {} ranks or hosts", kMostStreams),
                     "Split it into smaller files");
  }
  Readers& readers = streams_[std::string(line.stream)];
  readers.by_format.resize(formats_.size());
  return readers;
}

void Dispatcher::read(const Line& line) {
  if (line.text.empty() && !line.has_dmesg_stamp) return;
  const auto first = static_cast<unsigned char>(line.text.empty() ? 0 : line.text[0]);
  const auto found = streams_.find(line.stream);
  Readers* stream = found == streams_.end() ? nullptr : &found->second;
  const FormatSet concerned = by_first_letter_[first] | shared_.open | (stream != nullptr ? stream->open : 0);
  for (FormatSet left = concerned; left != 0; left &= left - 1) {
    const int i = std::countr_zero(left);
    const TextFormat& format = formats_[i];
    Readers* readers = format.spans_streams ? &shared_ : stream;
    if (readers == nullptr || !readers->by_format[i]) {
      if (!format.recognises(line)) continue;
      if (readers == nullptr) readers = stream = &add_stream(line);
      const std::string_view host = format.spans_streams ? "" : line.host;
      readers->by_format[i] = format.open({&collector_, std::string(format.tool), std::string(host)});
      readers->open |= FormatSet{1} << i;
    }
    readers->by_format[i]->read(line);
  }
}

void Dispatcher::finish() {
  for (std::size_t i = 0; i < formats_.size(); ++i) {
    if (shared_.by_format[i]) shared_.by_format[i]->finish();
    for (const auto& [name, readers] : streams_) {
      if (readers.by_format[i]) readers.by_format[i]->finish();
    }
  }
}

}  // namespace assay::importing
