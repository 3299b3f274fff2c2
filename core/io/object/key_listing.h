#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/memory.h"
#include "core/base/runtime.h"
#include "core/io/object/object_service.h"

namespace parquetfs::io {

/// Follows the pages of a listing, and gives each key once, in whatever order the server sends them.
///
/// It ends whatever the server does. Pages that bring few new keys are limited in number, as are repeated keys, and new
/// keys are limited by `--memory`.
class KeyListing {
 public:
  /// Errors name `path`. The context and the service outlive this.
  KeyListing(const IoContext& io, ObjectService& service, ObjectPath path)
      : io_(io), service_(service), path_(std::move(path)) {}

  /// Hands on each page until `take` returns false. Returns the server's refusal, if it gives one.
  /// A further call is for the keys behind a doubled `/`. It shares the limits, and refuses a name that came before.
  std::optional<Error> read(const KeyQuery& query, const std::function<bool(ListingPage&)>& take);

  const ObjectPath& path() const { return path_; }
  bool empty() const { return names_ == 0; }
  /// A name is a key, or a folder's prefix, less the prefix of its query.
  bool has_given(std::string_view name) const;
  /// Counts what the caller holds for a key toward the limit.
  void count_bytes(size_t bytes);

 private:
  /// A name is known by 112 bits of its hash. Those of two names agree in fewer than one listing in 10^19.
  struct Name {
    uint64_t high = 0;
    uint64_t low : 48 = 0;
    uint64_t read : 16 = 0;  ///< The call of read() that gave it, from 1. An empty slot has 0.
  };

  static Name hashed(std::string_view name);
  size_t slot_of(Name name) const;
  void grow_table();
  /// Returns whether the key is new.
  bool add(std::string_view key, size_t prefix_size);

  const IoContext& io_;
  ObjectService& service_;
  const ObjectPath path_;
  Array<Name> table_;  ///< Open addressing, up to three quarters full.
  uint16_t reads_ = 0;
  size_t names_ = 0, bytes_ = 0, repeats_ = 0, thin_pages_ = 0;
};

}  // namespace parquetfs::io
