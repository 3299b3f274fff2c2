#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "core/import/input/text_input.h"
#include "core/import/text_source.h"

namespace parquetfs::import {

/// The rows of files of JSON objects. `first` is the open `sources[0]`, of which nothing has been taken.
std::unique_ptr<TextSource> open_json(const IoContext& io, std::unique_ptr<TextInput> first,
                                      std::vector<std::string> sources, TextOptions options, TakeNote note);

}  // namespace parquetfs::import
