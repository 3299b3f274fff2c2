# Run by CPack on the staged files: adds and moves what Debian's policy wants otherwise than `cmake --install`.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
set(doc ${share}/doc/parquetfs)

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

# The program holds code from archives, from headers and from the C++ runtime, so it carries their notices.
run(${CMAKE_CURRENT_LIST_DIR}/../install-deps.sh --notices ${doc}/libraries ${CPACK_PARQUETFS_EMBEDDED_FILES})
file(REMOVE_RECURSE ${doc}/libraries/common-licenses)
set(libraries "${output}")
configure_file(${CMAKE_CURRENT_LIST_DIR}/copyright.in ${doc}/copyright @ONLY)

run(date --utc --rfc-email)
set(date "${output}")
configure_file(${CMAKE_CURRENT_LIST_DIR}/changelog.in ${doc}/changelog @ONLY)

file(GLOB pages ${share}/man/*/*)
run(gzip --best --no-name ${pages} ${doc}/changelog)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
run(chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY})
