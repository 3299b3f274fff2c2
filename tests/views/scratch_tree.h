#pragma once

#include "tests/core/table/scratch_tables.h"
#include "views/tree/tree.h"

namespace parquetfs::views {

/// A Tree over the scratch folder's `t`, made on first use, that lists its source anew for every question.
class ScratchTree : public table::ScratchTables {
 protected:
  void put_events() const {
    put("t/day=01/part-0.parquet", {table::ints("id", {1, 2}), table::texts("country", {"IE", "GB"})});
    put("t/day=02/part-0.parquet", {table::ints("id", {3, 4}), table::texts("country", {"IE", "a,b"})});
    put("t/day=10/late.parquet",
        {table::bigints("id", {5}), table::texts("country", {"FR"}), table::texts("note", {"new"})});
    write("t/_SUCCESS", "done");
  }

  Tree& tree() {
    if (!tree_) tree_.emplace(runtime_.emplace(options_), table::Strings{path(source_)}, store_);
    return *tree_;
  }

  std::string cat(std::string_view name) {
    const Entry entry = tree().resolve(name);
    if (!entry.content) return "a folder";
    std::string text;
    entry.content->write_to([&](std::string_view bytes) {
      text += bytes;
      return true;
    });
    return text;
  }

  table::Strings ls(std::string_view name) {
    table::Strings names;
    for (const ListedName& listed : tree().list(name)) names.push_back(listed.name + (listed.is_folder ? "/" : ""));
    return names;
  }

  std::string source_ = "t";
  ReadOptions options_{.refresh = std::chrono::milliseconds(0)};
  std::optional<Runtime> runtime_;
  std::optional<Tree> tree_;
};

}  // namespace parquetfs::views
