# Writes the files that let another project use this build tree through find_package(Weft).
# Libraries are listed by their paths, so that project need not find LLVM or Boost itself.

# Puts `item` and all that it links at the front of the list `result`, in link order.
function(weft_prepend_link_files item result)
  set(files ${${result}})
  string(REGEX REPLACE "^\\$<(LINK_ONLY|TARGET_NAME_IF_EXISTS):(.*)>$" "\\2" library "${item}")
  if(TARGET ${library})
    if("$<TARGET_FILE:${library}>" IN_LIST files)
      return()
    endif()
    get_target_property(type ${library} TYPE)
    get_property(dependencies TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
    foreach(dependency IN LISTS dependencies)
      weft_prepend_link_files("${dependency}" files)
    endforeach()
    if(NOT type STREQUAL "INTERFACE_LIBRARY")
      list(PREPEND files "$<TARGET_FILE:${library}>")
    endif()
  elseif(NOT item MATCHES "TARGET_NAME_IF_EXISTS" AND NOT library IN_LIST files)
    list(PREPEND files "${library}")
  endif()
  set(${result} ${files} PARENT_SCOPE)
endfunction()

foreach(library runtime sim dsl generator)
  weft_prepend_link_files(weft_${library} ${library}_files)
endforeach()
file(READ ${CMAKE_CURRENT_LIST_DIR}/WeftConfig.cmake.in template)
string(CONFIGURE "${template}" config @ONLY)
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/WeftConfig.cmake CONTENT "${config}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             ${CMAKE_CURRENT_LIST_DIR}/WeftConfig.cmake.in)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/WeftConfigVersion.cmake
                                 COMPATIBILITY SameMinorVersion)
