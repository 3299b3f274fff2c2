#include "core/base/shared_library.h"

#include <dlfcn.h>

#include "core/base/error.h"

namespace parquetfs::inline base {

SharedLibrary::SharedLibrary(const char* file, std::string need)
    : need_(std::move(need)), handle_(checked(dlopen(file, RTLD_LAZY | RTLD_LOCAL))) {}

void* SharedLibrary::find(const char* function) const { return checked(dlsym(handle_, function)); }

/// The fault is the machine's, so it must not be one for which a file may be left out.
void* SharedLibrary::checked(void* found) const {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  if (found == nullptr) refused("{}: {}", need_, dlerror());
  return found;
}

}  // namespace parquetfs::inline base
