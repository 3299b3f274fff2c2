#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "core/base/runtime.h"
#include "core/io/store.h"
#include "core/parquet/meta/footer.h"

namespace parquetfs::parquet {

/// Something wrong in one column chunk, or a reason why part of it could not be checked.
struct Flaw {
  size_t row_group = 0;
  size_t leaf = 0;
  std::string place;  ///< "page 3", counting data pages from 0, or "dictionary page". Empty for the whole chunk.
  std::string what;
};

/// Decodes every page of the file, in parallel, and holds the metadata against the values. Calls `report` in the order
/// of the chunks, until it returns false. Damage is reported; a file that changes throws Fault::kStale.
void check_file(const IoContext& io, io::Store& store, const io::FileInfo& file, const Footer& footer,
                const std::function<bool(const Flaw&)>& report);

}  // namespace parquetfs::parquet
