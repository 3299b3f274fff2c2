#pragma once

#include <string>

namespace parquetfs::inline base {

/// A library that is loaded on first use, since linking it would slow the start of every local query. Never unloaded.
class SharedLibrary {
 public:
  /// `need` starts the message if the library or a function is missing: "Remote sources need libcurl".
  SharedLibrary(const char* file, std::string need);

  void* find(const char* function) const;

 private:
  void* checked(void* found) const;

  std::string need_;
  void* handle_;
};

}  // namespace parquetfs::inline base

/// A function of a SharedLibrary, with the type that its header declares. Each use looks it up once.
#define LIBRARY_FUNCTION(library, function)                                                      \
  ([] {                                                                                          \
    static auto* const found = reinterpret_cast<decltype(function)*>((library).find(#function)); \
    return found;                                                                                \
  }())
