#include "core/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <fstream>

#include "core/error.hpp"

namespace assay {

std::string read_file(const std::filesystem::path& path, std::size_t limit_bytes) {
  const Place place{path.string()};
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) throw InputError(place, "this is a folder", "Name a file in it");
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw InputError(place, "cannot read it: " + system_error_text(), "Check the path");
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (stream.read(block.data(), block.size()) || stream.gcount() > 0) {
    bytes.append(block.data(), stream.gcount());
    if (bytes.size() > limit_bytes) {
      throw InputError(place, fmt::format("larger than the limit of {:g} MiB", limit_bytes / 1048576.0),
                       "Check that this is the right file, or split it");
    }
  }
  return bytes;
}

std::string read_text_file(const std::filesystem::path& path, std::size_t limit_bytes) {
  return normalise_text(read_file(path, limit_bytes));
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  std::error_code ignored;
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), ignored);
  // Renaming over a pipe, a device or a link would replace it instead of writing to it.
  const auto status = std::filesystem::symlink_status(path, ignored);
  const bool in_place = std::filesystem::exists(status) && !std::filesystem::is_regular_file(status);
  const std::string draft = in_place ? path.string() : fmt::format("{}.{}.part", path.string(), getpid());
  const int descriptor = open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  bool written = descriptor >= 0 && write_all(descriptor, bytes);
  written = descriptor >= 0 && close(descriptor) == 0 && written;
  if (written && (in_place || rename(draft.c_str(), path.c_str()) == 0)) return;
  const std::string cause = system_error_text();
  if (!in_place) unlink(draft.c_str());
  throw InputError({path.string()}, "cannot write it: " + cause, "Choose another path, or free some space");
}

}  // namespace assay
