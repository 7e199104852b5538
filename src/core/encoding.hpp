#pragma once

#include <string>
#include <string_view>

namespace assay {

// UTF-8 with LF line ends and no BOM, from UTF-8, UTF-16 or Windows-1252 with any line ends.
std::string normalise_text(std::string bytes);

// Bytes that are not UTF-8 are taken as Windows-1252, which is what spreadsheets write by default.
std::string repair_utf8(std::string_view bytes);

}  // namespace assay
