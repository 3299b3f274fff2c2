#include "core/io/store.h"

#include "core/base/error.h"

namespace parquetfs::io {

FileInfo recorded_file(std::string path, uint64_t size, int64_t mtime_ns, std::string_view stamp) {
  return {.path = std::move(path),
          .is_recorded = true,
          .size = size,
          .mtime_ns = mtime_ns,
          .version = fmt::format("{:x}.{:x}.{}", size, mtime_ns, stamp)};
}

void Store::list_each(const IoContext& io, const std::string& folder, const ListQuery& query,
                      const std::function<void(FileInfo)>& take) {
  for (FileInfo& entry : list(io, folder)) {
    if (entry.name() > query.after) take(std::move(entry));
  }
}

std::optional<std::string> Store::locate(std::string_view location) const {
  for (const std::string_view scheme : {"file://localhost/", "file:///", "file:/", "/"}) {
    if (!location.starts_with(scheme)) continue;
    location.remove_prefix(scheme.size() - 1);
    return location.starts_with("//") ? std::nullopt : std::optional(std::string(location));
  }
  return std::nullopt;
}

std::string read_whole(const IoContext& io, Store& store, const FileInfo& file, uint64_t limit) {
  if (file.size > limit) past_limit("{}: its {} bytes are past the limit of {} MiB", file.path, file.size, limit >> 20);
  std::string bytes(file.size, '\0');
  const std::unique_ptr<ByteSource> source = store.open(io, file);
  if (!bytes.empty()) source->read(0, bytes);
  source->check_unchanged();
  return bytes;
}

}  // namespace parquetfs::io
