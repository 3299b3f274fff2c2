#pragma once

// Highway for one instruction set: AVX2 on x86-64, whose baseline it has no vectors for, and the baseline elsewhere.
// Only code between HWY_BEFORE_NAMESPACE() and HWY_AFTER_NAMESPACE() is compiled for it, so that no wide instruction
// leaks into a shared inline function. Call such code when vectors_supported(), and its scalar twin otherwise.
// Highway's own dispatch is not used: it needs libhwy.so, which takes longer to load than a small query to run.

#define HWY_COMPILE_ONLY_STATIC
// Its assertions need that library too.
#define HWY_IS_DEBUG_BUILD 0
#ifdef __x86_64__
#define HWY_BASELINE_TARGETS (HWY_SCALAR | HWY_AVX2)
#endif

#include <hwy/highway.h>

#include "core/base/vector_support.h"

namespace parquetfs::inline base {

namespace hn = hwy::HWY_NAMESPACE;

}  // namespace parquetfs::inline base
