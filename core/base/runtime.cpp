#include "core/base/runtime.h"

#include "core/base/system.h"

namespace parquetfs::inline base {

Runtime::Runtime(ReadOptions options)
    : options_(std::move(options)),
      cache_(options_.memory),
      pool_(options_.threads > 0 ? options_.threads : usable_cores()) {
  options_.threads = pool_.width();
}

}  // namespace parquetfs::inline base
