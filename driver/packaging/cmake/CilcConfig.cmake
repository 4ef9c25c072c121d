# Builds .NET code with cilc.
#
#   cilc_add_executable(NAME INPUT [OPTIONS flag...] [DEPENDS file-or-target...])
#   cilc_add_library(NAME SHARED|STATIC INPUT [OPTIONS flag...] [DEPENDS file-or-target...])
#
# INPUT is a project, a source file or an assembly. NAME becomes an imported target, and NAME_cilc the target that
# builds it. A library brings the directory of NAME.h to the targets that link with it.

if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "cilc needs CMake 3.20 or later, which reads depfiles with every generator")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

# When installed, this file is in PREFIX/share/cmake/Cilc.
find_program(CILC_EXECUTABLE cilc HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" REQUIRED DOC "The cilc compiler")
set(CILC_FLAGS "" CACHE STRING "Flags for every call of cilc")

function(_cilc_build name emit input output header)
  cmake_parse_arguments(PARSE_ARGV 5 ARG "" "" "OPTIONS;DEPENDS")
  if(ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${name}: cilc takes one input, and did not expect ${ARG_UNPARSED_ARGUMENTS}")
  endif()
  cmake_path(ABSOLUTE_PATH input NORMALIZE)
  separate_arguments(flags UNIX_COMMAND "${CILC_FLAGS}")
  if(header)
    list(APPEND flags --header "${header}")
  endif()
  add_custom_command(
    OUTPUT "${output}"
    BYPRODUCTS ${header}
    COMMAND "${CILC_EXECUTABLE}" build "${input}" --emit ${emit} -o "${output}" --depfile "${output}.d"
            "$<$<CONFIG:Debug>:-O0;-g>" "$<$<CONFIG:RelWithDebInfo>:-g>" "$<$<CONFIG:MinSizeRel>:-Os>"
            ${flags} ${ARG_OPTIONS}
    DEPENDS ${ARG_DEPENDS}
    DEPFILE "${output}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling ${name} with cilc"
    COMMAND_EXPAND_LISTS VERBATIM)
  # DEPENDS would take an executable's file for the target of the same name, and make a cycle.
  add_custom_target(${name}_cilc ALL SOURCES "${output}")
  add_dependencies(${name} ${name}_cilc)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION "${output}")
endfunction()

function(cilc_add_executable name input)
  add_executable(${name} IMPORTED GLOBAL)
  _cilc_build(${name} exe "${input}" "${CMAKE_CURRENT_BINARY_DIR}/${name}" "" ${ARGN})
endfunction()

function(cilc_add_library name kind input)
  if(NOT kind MATCHES "^(SHARED|STATIC)$")
    message(FATAL_ERROR "${name}: the second argument of cilc_add_library is SHARED or STATIC, not ${kind}")
  endif()
  add_library(${name} ${kind} IMPORTED GLOBAL)
  if(kind STREQUAL "SHARED")
    set(file "lib${name}.so")
    set_target_properties(${name} PROPERTIES IMPORTED_SONAME "${file}")
  else()
    set(file "lib${name}.a")
    target_link_libraries(${name} INTERFACE m dl pthread)
  endif()
  set(include "${CMAKE_CURRENT_BINARY_DIR}/${name}_include")
  file(MAKE_DIRECTORY "${include}")
  target_include_directories(${name} INTERFACE "${include}")
  string(TOLOWER ${kind} emit)
  _cilc_build(${name} ${emit} "${input}" "${CMAKE_CURRENT_BINARY_DIR}/${file}" "${include}/${name}.h" ${ARGN})
endfunction()

cmake_policy(POP)
