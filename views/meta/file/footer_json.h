#pragma once

#include <string>

#include "core/parquet/meta/footer.h"

namespace parquetfs::views {

/// The whole footer, with the format's own field names, and statistics as a view prints the column's values.
/// Statistics whose bounds are not believed say why in `bounds_not_trusted`; an unknown field is `field_<id>`.
std::string footer_json(const parquet::Footer& footer);

}  // namespace parquetfs::views
