cmake_minimum_required(VERSION 3.25)
project(parquetfs VERSION 0.1.0 DESCRIPTION "Parquet tables as plain files" LANGUAGES CXX)

option(PARQUETFS_TESTS "Build the tests" OFF)
option(PARQUETFS_WERROR "Treat warnings as errors" OFF)
set(PARQUETFS_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_INODECACHE=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()

# g++ 12 reports overlapping copies inside std::string that do not exist.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
                    $<$<BOOL:${PARQUETFS_WERROR}>:-Werror>)
if(PARQUETFS_SANITIZE)
  add_compile_options(-fsanitize=${PARQUETFS_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PARQUETFS_SANITIZE})
endif()
include_directories(${PROJECT_SOURCE_DIR})
find_package(Threads REQUIRED)

# Parsing these takes longer than compiling most files. A source with flags of its own must set SKIP_PRECOMPILE_HEADERS.
set(COMMON_HEADERS <algorithm> <array> <atomic> <chrono> <cmath> <deque> <functional> <map> <memory> <mutex> <numeric>
    <optional> <span> <stop_token> <string> <thread> <unordered_map> <variant> <vector> <fmt/core.h>)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(common_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
target_precompile_headers(common_headers PRIVATE ${COMMON_HEADERS})

# With -DCMAKE_UNITY_BUILD=ON each folder is one unit, as it is for the linter.
function(join_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# A room is a folder with a library of its own, so that the linker holds it to the dependencies that it names.
# STATIC libraries are linked by their archives: loading a shared one can cost more than a small query.
function(add_room name folder)
  cmake_parse_arguments(ROOM "" "" "USES;STATIC" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  join_by_folder(${name} ${sources})
  target_precompile_headers(${name} REUSE_FROM common_headers)
  target_link_libraries(${name} PUBLIC ${ROOM_USES})
  foreach(library IN LISTS ROOM_STATIC)
    find_library(${library}_ARCHIVE lib${library}.a REQUIRED)
    target_link_libraries(${name} PRIVATE ${${library}_ARCHIVE})
  endforeach()
endfunction()

add_room(core_base core/base USES Threads::Threads STATIC re2)
add_room(core_value core/value USES core_base STATIC utf8proc)
add_room(core_json core/json USES core_value)
set(time_zones absl_time absl_time_zone absl_strings absl_strings_internal absl_throw_delegate absl_int128
    absl_raw_logging_internal)
add_room(core_exec core/exec USES core_json STATIC utf8proc xxhash ${time_zones})
add_room(core_io core/io USES core_json STATIC pugixml xxhash ${time_zones})
add_room(core_parquet core/parquet USES core_io
         STATIC zstd snappy lz4 brotlienc brotlidec brotlicommon deflate xxhash ${time_zones})
target_compile_definitions(core_parquet PRIVATE PARQUETFS_VERSION="${PROJECT_VERSION}")

# Made while configuring, so that the linter finds it without a build.
find_program(FLATC flatc REQUIRED)
set(arrow_ipc ${PROJECT_SOURCE_DIR}/core/parquet/meta/arrow_ipc.fbs)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${arrow_ipc})
if(${arrow_ipc} IS_NEWER_THAN ${PROJECT_BINARY_DIR}/generated/arrow_ipc_generated.h)
  execute_process(COMMAND ${FLATC} --cpp --scoped-enums -o ${PROJECT_BINARY_DIR}/generated ${arrow_ipc}
                  COMMAND_ERROR_IS_FATAL ANY)
endif()
target_include_directories(core_parquet SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)

add_room(core_table core/table USES core_parquet STATIC murmurhash zstd snappy deflate)
target_link_libraries(core_table PRIVATE roaring)  # Debian has no archive of it.
add_room(core_scan core/scan USES core_table core_exec STATIC re2)
add_room(core_import core/import USES core_table core_exec STATIC zstd csv)
target_link_libraries(core_import PRIVATE z)  # Debian forbids a package its own copy of zlib.
add_room(core_write core/write USES core_table core_exec)
add_room(views views USES core_scan core_import core_write STATIC utf8proc)
add_subdirectory(fs)
include(packaging/install.cmake)

if(PARQUETFS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
