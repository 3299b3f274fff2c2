// Which store holds a source, by its scheme.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/base/runtime.h"
#include "core/io/store.h"

namespace parquetfs::io {

/// One kind of remote store.
struct StoreKind {
  std::string_view name;     ///< For messages.
  std::string_view schemes;  ///< With spaces between them.
  /// A source as its store spells it, with no secret and no last `/`. Throws Fault::kUsage, and does not repeat the
  /// text.
  std::string (*path_of)(std::string_view source);
  /// The store for some sources, as they were typed, with the user's own credentials. Connects to nothing yet.
  std::shared_ptr<Store> (*open)(const ReadOptions& options, std::span<const std::string> sources);
};

/// Null for a local path, and for a scheme that no store takes.
const StoreKind* store_kind_of(std::string_view source);

}  // namespace parquetfs::io
