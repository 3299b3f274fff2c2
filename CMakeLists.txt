cmake_minimum_required(VERSION 3.25)
project(parquetfs VERSION 0.2.0 DESCRIPTION "Parquet tables as plain files" LANGUAGES CXX)

option(PARQUETFS_TESTS "Build the tests" OFF)
option(PARQUETFS_WERROR "Turn warnings on, and treat them as errors" OFF)
option(CMAKE_UNITY_BUILD "Compile many sources as one unit: faster from cold, slower after a small change" ON)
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

# Warnings and the checks of format strings take time, so they are left to those who change the code.
if(PARQUETFS_WERROR)
  # g++ 12 reports overlapping copies inside std::string that do not exist.
  add_compile_options(-Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers
                      $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
else()
  add_compile_definitions(FMT_CONSTEVAL=)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # g++ takes the sources of a unit for headers, and collects its garbage too often for a large one.
  add_compile_options(-Wno-subobject-linkage --param=ggc-min-heapsize=1000000)
endif()
if(PARQUETFS_SANITIZE)
  add_compile_options(-fsanitize=${PARQUETFS_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PARQUETFS_SANITIZE})
endif()
include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(FUSE_USE_VERSION=312 PARQUETFS_VERSION="${PROJECT_VERSION}")
include(packaging/libraries.cmake)

# Parsing these takes longer than compiling most single files.
set(COMMON_HEADERS <algorithm> <array> <atomic> <chrono> <cmath> <deque> <functional> <map> <memory> <mutex> <numeric>
    <optional> <span> <stop_token> <string> <thread> <unordered_map> <variant> <vector> <fmt/core.h>)

file(GLOB_RECURSE sources RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS core/*.cpp views/*.cpp fs/*.cpp)
list(REMOVE_ITEM sources core/base/fmt_library.cpp fs/cli/main.cpp)

# Takes the remaining sources whose paths start with one of the patterns, and compiles them as one unit of `target`.
# A unit instantiates each template once. Each of these takes about as long as the next, and about 2 GB.
function(add_unit target name)
  foreach(pattern IN LISTS ARGN)
    set(matches ${sources})
    list(FILTER matches INCLUDE REGEX "^${pattern}[/.]")
    if(NOT matches)
      message(FATAL_ERROR "No source is left for ${pattern}")
    endif()
    list(REMOVE_ITEM sources ${matches})
    list(APPEND unit ${matches})
  endforeach()
  list(SORT unit)
  target_sources(${target} PRIVATE ${unit})
  set_source_files_properties(${unit} PROPERTIES UNITY_GROUP ${name})
  return(PROPAGATE sources)
endfunction()

# A release optimises code by how often it runs, since -O2 takes much longer to compile.
function(add_heat target level)
  add_library(${target} OBJECT)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:${level}>)
  if(NOT CMAKE_UNITY_BUILD)
    target_precompile_headers(${target} PRIVATE ${COMMON_HEADERS})
  endif()
endfunction()

add_heat(hot -O2)
add_heat(warm -O1)
add_heat(cold -Og)
# At that level g++ cannot follow which member of a variant is set.
target_compile_options(cold PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

# Cold code runs a few times for a query, or waits for a network.
add_unit(cold views fs/cli "views/(meta|path|tree|write)" "views/output/(formats|kept_metadata|preview|written_fields)"
         views/output/arrow/fields)
add_unit(cold core "core/base/(cores|log|process|status_line|temp_file)" core/value/parse/ddl core/write/commit
         "core/io/(aws|azure|gcs|http|object|s3|web)" "core/io/(crypto|disk_cache|stores)"
         "core/parquet/(crypto/keyring|meta/(arrow_messages|key_types)|write/(kept_keys|writer_plan))"
         "core/table/(catalog|glue|rest|plain/sources|delta/(delta_log|log_files|table_schema))"
         "core/table/iceberg/(iceberg_log|metadata|schema)"
         "core/exec/(aggregate/(grouping_plan|reports)|derive/derivation)" core/import/text_source)

# Warm code runs for each file, row group, page, batch or request.
add_unit(warm table "core/table/(delta|iceberg|plain|schema)" "core/table/deletes/(deleted_rows|series_marker)"
         "core/table/(data_file|footer_cursor|group_index|packing|snapshot)" core/io core/value/type
         "core/parquet/(crypto|fetch|read/(audit|binding|check|chunk_pages)|write/(file_tail|file_writer))"
         "core/parquet/meta/(schema|schema_element|statistics|stored_statistics|writer_faults)")
add_unit(warm scan fs views/stream "views/output/(arrow|cell|json|markdown|parquet|table|text)_view"
         "core/scan/(plan|prune|group_by_footers|scan|stream_scan|top_rows|filter/predicate)"
         "core/scan/read/(bands|members|open_groups)" "core/exec/(rows|spill|sort/sort)"
         "core/exec/aggregate/(grouped_rows|partitions)" "core/import/(input|csv/layout)"
         core/write/layout/table_writer)

# Hot code runs for each value. New code is hot until it is listed above.
add_unit(hot query "core/(exec|scan|table|write)" views)
add_unit(hot values core)

# Of the copies of a template, the linker keeps the first. So the hot code comes first.
add_library(parquetfs_code INTERFACE)
target_sources(parquetfs_code INTERFACE $<TARGET_OBJECTS:hot> $<TARGET_OBJECTS:warm> $<TARGET_OBJECTS:cold>)
target_link_libraries(parquetfs_code INTERFACE ${libraries})

# Made while configuring, so that the linter finds it without a build.
set(arrow_ipc ${PROJECT_SOURCE_DIR}/core/parquet/meta/arrow_ipc.fbs)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${arrow_ipc})
if(${arrow_ipc} IS_NEWER_THAN ${PROJECT_BINARY_DIR}/generated/arrow_ipc_generated.h)
  execute_process(COMMAND ${FLATC} --cpp --scoped-enums -o ${PROJECT_BINARY_DIR}/generated ${arrow_ipc}
                  COMMAND_ERROR_IS_FATAL ANY)
endif()
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/generated)

add_executable(parquetfs fs/cli/main.cpp)
target_link_libraries(parquetfs PRIVATE parquetfs_code)
if(NOT PARQUETFS_SANITIZE)
  target_link_options(parquetfs PRIVATE ${fast_start_options})
endif()

include(packaging/install.cmake)

if(PARQUETFS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
