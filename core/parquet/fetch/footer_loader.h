#pragma once

#include <memory>

#include "core/base/runtime.h"
#include "core/io/store.h"
#include "core/parquet/meta/footer.h"

namespace parquetfs::parquet {

/// The footer of that version of the file, from the cache or the store. Errors name the file.
std::shared_ptr<const Footer> load_footer(const IoContext& io, io::Store& store, const io::FileInfo& file);

}  // namespace parquetfs::parquet
