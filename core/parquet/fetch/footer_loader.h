#pragma once

#include <memory>

#include "core/base/runtime.h"
#include "core/io/store.h"
#include "core/parquet/meta/footer.h"

namespace parquetfs::parquet {

/// The footer of that version of the file, from the cache or the store. Errors name the file.
///
/// A pass over a table gives the number of its files as `among`. If that many such footers cannot all be cached, this
/// one takes only room that is free. Otherwise each pass would evict every footer just before the next pass wants it.
std::shared_ptr<const Footer> load_footer(const IoContext& io, io::Store& store, const io::FileInfo& file,
                                          size_t among = 1);

/// Whether any part of the file is encrypted. Needs no key. Throws if the file does not end in a footer.
bool is_encrypted(const IoContext& io, io::Store& store, const io::FileInfo& file);

}  // namespace parquetfs::parquet
