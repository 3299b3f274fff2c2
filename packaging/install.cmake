# What `cmake --install` installs, and the .deb that CPack makes of it.
include(GNUInstallDirs)
set(packaging ${CMAKE_CURRENT_LIST_DIR})

install(TARGETS parquetfs)
install(FILES ${packaging}/parquetfs.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${packaging}/mount.parquetfs.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
install(FILES ${packaging}/mount.parquetfs.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8 RENAME mount.fuse.parquetfs.8)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC)
install(FILES ${packaging}/spark/parquetfs_spark.py DESTINATION ${CMAKE_INSTALL_DATADIR}/parquetfs)
install(FILES ${packaging}/completions/parquetfs.bash
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME parquetfs)
install(FILES ${packaging}/completions/_parquetfs DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES ${packaging}/completions/parquetfs.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

# The program is its own mount helper. The second name serves the type that the kernel reports.
file(RELATIVE_PATH program_from_sbin ${CMAKE_INSTALL_FULL_SBINDIR} ${CMAKE_INSTALL_FULL_BINDIR}/parquetfs)
foreach(helper mount.parquetfs mount.fuse.parquetfs)
  file(CREATE_LINK ${program_from_sbin} ${PROJECT_BINARY_DIR}/${helper} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/${helper} TYPE SBIN)
endforeach()

# The unit names the program by its full path, which is known only once `--prefix` is.
string(CONFIGURE [[
  get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
  get_filename_component(program "@CMAKE_INSTALL_BINDIR@/parquetfs" ABSOLUTE BASE_DIR "${prefix}")
  cmake_path(APPEND prefix lib/systemd/system/parquetfs@.service OUTPUT_VARIABLE unit)
  message(STATUS "Installing: $ENV{DESTDIR}${unit}")
  configure_file("@packaging@/parquetfs.service.in" "$ENV{DESTDIR}${unit}" @ONLY NO_SOURCE_PERMISSIONS)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${unit}")
]] install_unit @ONLY)
install(CODE "${install_unit}")

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "parquetfs maintainers <maintainers@users.noreply.parquetfs.example>")
set(CPACK_PACKAGE_DESCRIPTION_FILE ${packaging}/debian/description)
set(CPACK_PRE_BUILD_SCRIPTS ${packaging}/debian/policy.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These are run, read or loaded only when needed, so the linker's list lacks them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "fuse3, tzdata, libcurl4 (>= 7.88), libssl3, ca-certificates")
set(CPACK_PARQUETFS_EMBEDDED_FILES ${embedded_files})
include(CPack)
