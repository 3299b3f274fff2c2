#pragma once

#include <span>
#include <string>

#include "core/import/json/conversion.h"
#include "core/import/json/row_splitter.h"
#include "core/import/json/shape.h"

namespace parquetfs::import {

/// The quick way to convert rows: each token goes into `shape` and `columns` as it is read, and no tree is built. It
/// gives up, with false, at a row that has a flaw or does not plainly fit the conversion. The shape and the columns are
/// then of no use, and the general way has the last word.
bool convert_in_one_pass(std::span<const JsonRow> rows, std::span<const std::string> nulls,
                         const Conversion& conversion, JsonShape& shape, Column& columns);

}  // namespace parquetfs::import
