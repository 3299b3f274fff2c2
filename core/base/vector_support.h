#pragma once

namespace parquetfs::inline base {

/// Whether this processor can run code that was compiled under core/base/vector_target.h.
inline bool vectors_supported() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
         __builtin_cpu_supports("fma");
#else
  return true;
#endif
}

}  // namespace parquetfs::inline base
