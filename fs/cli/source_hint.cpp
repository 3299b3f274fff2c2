#include "fs/cli/source_hint.h"

#include <filesystem>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/table/plain/hive_names.h"
#include "core/value/parse/ddl.h"
#include "views/meta/report/plain_text.h"
#include "views/tree/tree.h"

namespace parquetfs::fs {
namespace {

std::string conversion_hint(const std::filesystem::path& source) {
  std::filesystem::path plain = is_one_of(source.extension().native(), {".gz", ".zst"}) ? source.stem() : source;
  if (!is_one_of(plain.extension().native(), {".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson"})) return {};
  return fmt::format("; convert it first: parquetfs write {} {}", views::shell_word(source.native()),
                     views::shell_word(plain.filename().replace_extension(".parquet").native()));
}

/// For a source that goes on into a path, as it would in a mount. The hint is given only if that path exists.
std::string space_hint(const Command& command, const std::filesystem::path& typed) {
  std::filesystem::path source = typed;
  std::error_code unknown;
  while (source.has_relative_path() &&
         (!std::filesystem::exists(source, unknown) || table::is_partition_name(source.filename().native()))) {
    source = source.parent_path();
  }
  if (!source.has_relative_path()) return {};
  std::filesystem::path path = typed.lexically_relative(source);
  if (command.has_target) path /= command.target;
  try {
    Runtime runtime(command.read);
    views::Tree tree(runtime, {source.native()}, nullptr, path.native());
    if (!tree.resolve(path.native()).content) tree.check_folder(path.native());
  } catch (const Error&) {
    return {};
  }
  return fmt::format("; put a space between SOURCE and PATH: parquetfs {} {} {}", command.run == run_ls ? "ls" : "cat",
                     views::shell_word(source.native()), views::shell_word(path.native()));
}

}  // namespace

std::string source_hint(const Command& command) {
  const bool takes_path = command.run == run_cat || command.run == run_ls;
  if (command.sources.size() != 1 || (!takes_path && command.run != run_mount)) return {};
  const std::string& source = command.sources.front();
  std::error_code unknown;
  if (std::filesystem::is_regular_file(source, unknown)) return conversion_hint(source);
  const bool is_missing = source.find("://") == std::string::npos && !std::filesystem::exists(source, unknown);
  return takes_path && is_missing ? space_hint(command, source) : "";
}

}  // namespace parquetfs::fs
