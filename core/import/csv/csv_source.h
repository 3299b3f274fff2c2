#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "core/import/input/text_input.h"
#include "core/import/text_source.h"

namespace parquetfs::import {

/// The rows of CSV or TSV files. `first` is `sources[0]`, open and not yet read.
/// `options.format` is set only if the user gave it: the delimiter is otherwise found from the text and the name.
std::unique_ptr<TextSource> open_csv(const IoContext& io, std::unique_ptr<TextInput> first,
                                     std::vector<std::string> sources, TextOptions options, TakeNote note);

}  // namespace parquetfs::import
