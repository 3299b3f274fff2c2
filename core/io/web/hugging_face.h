#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/io/store.h"

namespace parquetfs::io {

/// `hf://datasets/OWNER/NAME[@REVISION]/PATH`, with each `/` of the revision as `%2F`. Throws Fault::kUsage.
std::string hugging_face_path(std::string_view source);

/// `HF_ENDPOINT`, or else the Hub itself.
std::string hugging_face_endpoint();

/// The data sets of some sources. It stays at the commits that it first finds, and Store::pinned() looks for later
/// ones.
std::shared_ptr<Store> hugging_face_store(const ReadOptions& options, std::span<const std::string> sources);

}  // namespace parquetfs::io
