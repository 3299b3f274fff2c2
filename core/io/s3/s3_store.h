#pragma once

#include "core/base/runtime.h"
#include "core/io/store.h"

namespace parquetfs::io {

/// The buckets of one S3 server, by paths such as `s3://bucket/key`. A folder is a prefix with a key below it.
/// Reads the settings at once, and connects only when asked for something. Make it after a fork, not before.
std::shared_ptr<Store> s3_store(const S3Options& options);

}  // namespace parquetfs::io
