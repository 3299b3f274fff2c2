#pragma once

#include <memory>

#include "core/base/runtime.h"
#include "core/io/store.h"
#include "core/parquet/meta/footer.h"

namespace parquetfs {

/// The footer of that version of the file, from the cache or the store. Errors name the file.
std::shared_ptr<const Footer> load_footer(Runtime& runtime, Store& store, const FileInfo& file);

}  // namespace parquetfs
