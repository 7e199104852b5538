#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "core/encoding.hpp"

namespace assay {

inline constexpr std::size_t kMaxTextFileBytes = std::size_t{16} << 20;

// The bytes as stored. A missing file, a folder, or a file past the limit is an InputError.
std::string read_file(const std::filesystem::path& path, std::size_t limit_bytes = kMaxTextFileBytes);

// The same, through normalise_text.
std::string read_text_file(const std::filesystem::path& path, std::size_t limit_bytes = kMaxTextFileBytes);

// Replaces the file whole or not at all, creating its folders.
void write_file(const std::filesystem::path& path, std::string_view bytes);

// Writes every byte to a descriptor, through interruptions. False leaves the cause in errno.
bool write_all(int descriptor, std::string_view bytes);

}  // namespace assay
