#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

#include "core/base/cache.h"
#include "core/base/parallel.h"

namespace parquetfs::inline base {

/// How to read old dates and timestamps in a file that does not say which calendar its writer used.
enum class Calendar { kAuto, kLegacy, kCorrected, kException };

/// How to reach S3. What is empty comes from the environment or from `~/.aws`.
struct S3Options {
  std::string endpoint_url, region, profile;
  bool signing = true;
};

/// What the options that every reading command shares have asked for.
struct ReadOptions {
  size_t threads = 0;  ///< 0: the cores that this process may use.
  size_t memory = size_t{512} << 20;
  bool skipping = true;
  bool binary_as_string = false;
  bool ignore_corrupt_files = false;
  std::string schema;  ///< DDL. Empty: the files' own.
  bool field_ids = false;
  Calendar calendar = Calendar::kAuto;
  std::optional<std::chrono::milliseconds> refresh;  ///< Unset: the default for the kind of store.
  S3Options s3;
};

/// The options, threads and cache of one mount or command. Outlives everything that is given it.
class Runtime {
 public:
  explicit Runtime(ReadOptions options = {});

  const ReadOptions& options() const { return options_; }
  Cache& cache() { return cache_; }
  ThreadPool& pool() { return pool_; }

 private:
  ReadOptions options_;
  Cache cache_;
  ThreadPool pool_;
};

}  // namespace parquetfs::inline base
