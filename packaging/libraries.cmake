# Finds the libraries. Each is linked by its archive where it has one, since loading a shared library can cost more
# than a small query.
set(PARQUETFS_LINK_SHARED "" CACHE STRING "Libraries to link shared though they have an archive: a regular expression")
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# Names a file of each library whose code goes into the program. The packages carry the notices of these.
set(embedded_files libstdc++.a)
set(linked_shared "")
set(libraries Threads::Threads)

# Puts the headers of these pkg-config modules on the include path.
macro(find_headers name)
  pkg_check_modules(${name} REQUIRED QUIET ${ARGN})
  include_directories(SYSTEM ${${name}_INCLUDE_DIRS} ${${name}_INCLUDEDIR})
endmacro()

# Adds to `libraries` from the variables that pkg_check_modules sets.
function(add_found_library name)
  list(GET ${name}_LIBRARIES 0 library)
  find_library(archive lib${library}.a HINTS ${${name}_LIBRARY_DIRS} NO_CACHE)
  if(archive AND NOT name MATCHES "^(${PARQUETFS_LINK_SHARED})$")
    foreach(library IN LISTS ${name}_STATIC_LIBRARIES)
      unset(path)
      # These come with the compiler or the C library, whose archives must not be mixed with its shared parts.
      if(NOT library MATCHES "^(atomic|c|dl|m|pthread|rt|stdc\\+\\+)$")
        find_library(path NAMES lib${library}.a ${library} HINTS ${${name}_STATIC_LIBRARY_DIRS} NO_CACHE REQUIRED)
        cmake_path(GET path FILENAME file)
        list(APPEND embedded_files ${file})
        set(library ${path})
      endif()
      # An archive must come after all that use it.
      list(REMOVE_ITEM libraries ${library})
      list(APPEND libraries ${library})
    endforeach()
  else()
    list(APPEND libraries ${${name}_LINK_LIBRARIES})
    list(APPEND linked_shared ${name})
  endif()
  return(PROPAGATE libraries embedded_files linked_shared)
endfunction()

macro(find_modules name)
  find_headers(${name} ${ARGN})
  add_found_library(${name})
endmacro()

find_modules(absl absl_time absl_strings absl_inlined_vector)
find_modules(brotli libbrotlienc libbrotlidec)
find_modules(deflate libdeflate)
find_modules(fuse3 fuse3>=3.12)
find_modules(lz4 liblz4)
find_modules(murmurhash libmurmurhash)
find_modules(pugixml pugixml)
find_modules(re2 re2)
find_modules(snappy snappy)
find_modules(utf8proc libutf8proc)
find_modules(xxhash libxxhash)
find_modules(zlib zlib)
find_modules(zstd libzstd)

# libcsv comes with no file that describes it.
find_path(csv_INCLUDEDIR csv.h REQUIRED)
find_library(csv_LINK_LIBRARIES csv REQUIRED)
include_directories(SYSTEM ${csv_INCLUDEDIR})
set(csv_LIBRARIES csv)
set(csv_STATIC_LIBRARIES csv)
add_found_library(csv)

# libcurl and OpenSSL are loaded on first use. The others are used through their headers alone.
find_headers(curl libcurl)
find_headers(crypto libcrypto)
foreach(module CLI11 flatbuffers libhwy nlohmann_json spdlog)
  find_headers(${module} ${module})
  list(APPEND embedded_files ${module}.pc)
endforeach()
find_program(FLATC flatc REQUIRED)

# core/base/fmt_library.cpp stands in for the archive that fmt seldom has, in the versions whose symbols it knows.
find_headers(fmt fmt>=9)
if(fmt_VERSION VERSION_LESS 11 AND NOT "fmt" MATCHES "^(${PARQUETFS_LINK_SHARED})$")
  add_library(fmt_library STATIC ${PROJECT_SOURCE_DIR}/core/base/fmt_library.cpp)
  list(APPEND libraries fmt_library)
else()
  add_found_library(fmt)
endif()
list(APPEND embedded_files fmt.pc)
list(JOIN embedded_files "\n" lines)
file(CONFIGURE OUTPUT embedded_files.txt CONTENT "${lines}\n")

# Loading the shared C++ library takes longer than all the rest of start-up, but a shared library in C++ needs it.
# Packed relocations spare each start 280 KB of reading.
set(fast_start_options LINKER:--gc-sections LINKER:--as-needed)
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" HAS_STATIC_RUNTIME)
if(HAS_STATIC_RUNTIME AND NOT linked_shared MATCHES "absl|fmt|pugixml|re2|snappy")
  list(APPEND fast_start_options -static-libstdc++ -static-libgcc)
endif()
check_linker_flag(CXX "LINKER:--fatal-warnings,-z,pack-relative-relocs" HAS_PACKED_RELOCATIONS)
if(HAS_PACKED_RELOCATIONS)
  list(APPEND fast_start_options LINKER:-z,pack-relative-relocs)
endif()
