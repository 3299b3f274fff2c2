add_room(fs . USES views STATIC fuse3)
target_compile_definitions(fs PUBLIC FUSE_USE_VERSION=312 PRIVATE PARQUETFS_VERSION="${PROJECT_VERSION}")

add_executable(parquetfs cli/main.cpp)
target_link_libraries(parquetfs PRIVATE fs)
set_target_properties(parquetfs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Loading the shared C++ library takes longer than all the rest of start-up. Sanitizers load it anyway.
# Packed relocations spare each start 280 KB of reading.
if(NOT PARQUETFS_SANITIZE)
  target_link_options(parquetfs PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:--as-needed
                      LINKER:-z,pack-relative-relocs)
endif()
