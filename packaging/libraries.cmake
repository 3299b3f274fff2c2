# Finds the libraries by pkg-config. Each is linked by its archive where it has one, since loading a shared library can
# cost more than a small query.
set(PARQUETFS_LINK_SHARED "" CACHE STRING "Libraries to link shared though they have an archive: a regular expression")
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_program(FLATC flatc REQUIRED)

set(libraries Threads::Threads)
set(linked_shared "")
# Names a file of each library whose code goes into the program. The packages carry the notices of these.
set(embedded_files libstdc++.a)

# pkg_check_modules asks sixteen times for each module, and one answer about RE2 and Abseil takes seconds.
function(pkg_config result)
  execute_process(COMMAND ${PKG_CONFIG_EXECUTABLE} --print-errors ${ARGN} OUTPUT_VARIABLE output
                  COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(${result} UNIX_COMMAND "${output}")
  return(PROPAGATE ${result})
endfunction()

# Sets `result` to the values of the flags that start with `prefix`.
function(values_of result prefix)
  list(FILTER ARGN INCLUDE REGEX "^${prefix}")
  list(TRANSFORM ARGN REPLACE "^${prefix}(.*)" "\\1" OUTPUT_VARIABLE ${result})
  return(PROPAGATE ${result})
endfunction()

function(use_headers)
  pkg_config(flags --cflags-only-I ${ARGN})
  values_of(directories -I ${flags})
  include_directories(SYSTEM ${directories})
endfunction()

# Adds to `libraries`, from the flags for static linking. The first -l is the library, and the rest are what it needs.
function(link_library name)
  values_of(directories -L ${ARGN})
  values_of(needed -l ${ARGN})
  list(GET needed 0 first)
  find_library(archive lib${first}.a HINTS ${directories} NO_CACHE)
  if(NOT archive OR name MATCHES "^(${PARQUETFS_LINK_SHARED})$")
    list(APPEND linked_shared ${name})
    list(FILTER ARGN INCLUDE REGEX "^-[lL]")
    list(APPEND libraries ${ARGN})
    return(PROPAGATE libraries linked_shared)
  endif()
  foreach(library IN LISTS needed)
    # These come with the compiler or the C library, whose archives must not be mixed with its shared parts.
    if(NOT library MATCHES "^(atomic|c|dl|m|pthread|rt|stdc\\+\\+)$")
      unset(path)
      find_library(path NAMES lib${library}.a ${library} HINTS ${directories} NO_CACHE REQUIRED)
      cmake_path(GET path FILENAME file)
      list(APPEND embedded_files ${file})
      set(library ${path})
    endif()
    # An archive must come after all that use it.
    list(REMOVE_ITEM libraries ${library})
    list(APPEND libraries ${library})
  endforeach()
  return(PROPAGATE libraries embedded_files)
endfunction()

macro(use_library name)
  use_headers(${ARGN})
  pkg_config(flags --libs --static ${ARGN})
  link_library(${name} ${flags})
endmacro()

use_library(re2 re2)
use_library(absl absl_time absl_strings absl_inlined_vector)
use_library(brotli libbrotlienc libbrotlidec)
use_library(deflate libdeflate)
use_library(fuse3 "fuse3 >= 3.12")
use_library(lz4 liblz4)
use_library(murmurhash libmurmurhash)
use_library(pugixml pugixml)
use_library(snappy snappy)
use_library(utf8proc libutf8proc)
use_library(xxhash libxxhash)
use_library(zlib zlib)
use_library(zstd libzstd)

# libcsv comes with no file that describes it.
find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
include_directories(SYSTEM ${CSV_INCLUDE_DIR})
link_library(csv -lcsv)

# libcurl and OpenSSL are loaded on first use. The others are used through their headers alone.
set(header_libraries CLI11 flatbuffers fmt libhwy nlohmann_json spdlog)
use_headers(libcurl libcrypto ${header_libraries})
list(TRANSFORM header_libraries APPEND .pc)
list(APPEND embedded_files ${header_libraries})

# core/base/fmt_library.cpp stands in for the archive that fmt seldom has, in the versions whose symbols it knows.
pkg_config(fmt_version --modversion "fmt >= 9")
if(fmt_version VERSION_LESS 11 AND NOT "fmt" MATCHES "^(${PARQUETFS_LINK_SHARED})$")
  add_library(fmt_library STATIC ${PROJECT_SOURCE_DIR}/core/base/fmt_library.cpp)
  list(APPEND libraries fmt_library)
else()
  use_library(fmt fmt)
endif()

list(REMOVE_DUPLICATES embedded_files)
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
