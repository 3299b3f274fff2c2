#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "core/parquet/meta/footer.h"
#include "core/value/value.h"

namespace parquetfs::parquet {

/// A stored bound as a value of the leaf's type. Empty if its width is wrong.
std::optional<Value> decode_bound(const Leaf& leaf, std::string_view bytes);

/// Whether bounds that hold for the stored dates or timestamps may fail for those that are read.
bool calendar_spoils_bounds(const Leaf& leaf, std::string_view min, std::string_view max);

/// What may be believed of a chunk's statistics, as values of the leaf's own type. Its nulls include null parents.
/// Some writers' float bounds hold only if the chunk's column index is sound: see bounds_depend_on_index().
Bounds chunk_bounds(const Footer& footer, size_t leaf, const Chunk& chunk, bool index_is_sound = false);

/// Whether chunk_bounds() says more once page_bounds() has accepted the chunk's column index.
bool bounds_depend_on_index(const Footer& footer, size_t leaf);

/// Why chunk_bounds() gives no minimum and maximum, for people: "INT96 has no order". Empty if it gives them.
std::string why_no_bounds(const Footer& footer, size_t leaf, const Chunk& chunk, bool index_is_sound = false);

/// Why no bound in a column index of this leaf may be believed. Empty if they may.
std::string_view why_no_page_bounds(const Footer& footer, size_t leaf);

/// Sets the minimum and maximum, unless they are of the wrong width, NaN, in doubt or out of order: then says which.
std::string_view set_bounds(const Leaf& leaf, std::string_view min, std::string_view max, Bounds& bounds);

/// A stored count of nulls among `values` of that chunk, or else of any chunk, if it may be believed.
std::optional<uint64_t> trusted_null_count(const Footer& footer, size_t leaf, std::optional<int64_t> stored,
                                           uint64_t values, const Chunk* chunk = nullptr);

/// The chunk's count of nulls, where it is stored and may be believed.
std::optional<uint64_t> trusted_null_count(const Footer& footer, size_t leaf, const Chunk& chunk);

/// Whether the chunk has a Bloom filter that may be believed when it lacks a value.
bool trusts_bloom_filter(const Footer& footer, size_t leaf, const Chunk& chunk);

}  // namespace parquetfs::parquet
