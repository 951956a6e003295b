# Joins a list of sources into few translation units. Neighbouring files share their headers and most of the templates
# that they instantiate, so this builds and lints several times as fast. A unit is a folder such as agent/cli with all
# beneath it; a quick build, which has to answer soon after one edit, has a unit for each innermost folder.
function(picket_units sources_variable)
  set(units "")
  foreach(source ${${sources_variable}})
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    cmake_path(GET source PARENT_PATH folder)
    if(NOT PICKET_QUICK)
      string(REGEX MATCH "^(platform|tests/fuzz/targets|[^/]+(/[^/]+)?)" folder ${folder})
    endif()
    list(APPEND units ${folder})
    string(APPEND text_${folder} "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
  endforeach()
  list(REMOVE_DUPLICATES units)
  foreach(folder ${units})
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/units/${folder}.cpp CONTENT "${text_${folder}}")
  endforeach()
  list(TRANSFORM units REPLACE ".+" "${PROJECT_BINARY_DIR}/units/\\0.cpp")
  set(${sources_variable} ${units} PARENT_SCOPE)
endfunction()

# Parsing a target's common headers takes longer than compiling most of its folders.
function(picket_precompile target)
  if(PICKET_QUICK)
    list(TRANSFORM ARGN REPLACE "^[^<].*" "${PROJECT_SOURCE_DIR}/\\0")
    target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.h ${ARGN})
  endif()
endfunction()

# A library of every source in the current folder, built only if its includes go one way. The other
# arguments are the headers to precompile.
function(picket_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h)
  set(checks ${PROJECT_SOURCE_DIR}/cmake/check)
  add_custom_command(
    OUTPUT layers.ok
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DLAYER=${name} -P ${checks}_layers.cmake
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DLAYER=${name} -P ${checks}_cycles.cmake
    COMMAND ${CMAKE_COMMAND} -E touch layers.ok
    DEPENDS ${sources} ${headers} ${checks}_layers.cmake ${checks}_cycles.cmake
    COMMENT "Checking the includes of ${name}")
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  picket_units(sources)
  add_library(${name} STATIC ${sources} layers.ok)
  target_compile_options(${name} PRIVATE -Wconversion ${PICKET_CONVERSION_WARNINGS})
  if(ARGN)
    picket_precompile(${name} ${ARGN})
  endif()
endfunction()

# Links a target with Debian's static archives of these libraries.
function(picket_link target)
  foreach(library ${ARGN})
    find_library(LIB_${library} ${library} HINTS ${PICKET_RAFT_PREFIX}/lib/${CMAKE_LIBRARY_ARCHITECTURE} REQUIRED)
    target_link_libraries(${target} PUBLIC ${LIB_${library}})
  endforeach()
endfunction()

# Compiles <layer>/<name>.proto into the layer, which includes it as "<layer>/<name>.pb.h".
function(picket_proto layer name)
  find_program(PROTOC protoc REQUIRED)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${name}.pb)
  add_custom_command(
    OUTPUT ${generated}.h ${generated}.cc
    COMMAND ${PROTOC} --proto_path=${PROJECT_SOURCE_DIR} --cpp_out=${PROJECT_BINARY_DIR} ${layer}/${name}.proto
    DEPENDS ${name}.proto)
  add_custom_target(${layer}_proto DEPENDS ${generated}.h ${generated}.cc)
  add_dependencies(generated_sources ${layer}_proto)
  add_dependencies(${layer} ${layer}_proto)
  target_sources(${layer} PRIVATE ${generated}.cc)
  set_source_files_properties(${generated}.cc PROPERTIES COMPILE_OPTIONS -Wno-conversion)
  target_include_directories(${layer} SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
endfunction()

# <layer>_tests, from every source under the current folder that is in no library of its own. The other arguments
# are the headers to precompile. Tests find their data under PICKET_TESTS_DIR.
function(picket_unit_tests layer)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/tests/fuzz/targets/")
  picket_units(sources)
  add_executable(${layer}_tests ${sources})
  if(ARGN)
    picket_precompile(${layer}_tests <gmock/gmock.h> ${ARGN})
  endif()
  # Optimising test bodies would double their build time and check nothing more.
  target_compile_options(${layer}_tests PRIVATE -O0)
  target_compile_definitions(${layer}_tests PRIVATE PICKET_TESTS_DIR="tests")
  if(CMAKE_CROSSCOMPILING)
    target_compile_definitions(${layer}_tests PRIVATE PICKET_EMULATED)
  endif()
  target_link_libraries(${layer}_tests PRIVATE ${layer} GTest::gmock GTest::gtest_main)
  add_dependencies(unit_tests ${layer}_tests)
  gtest_discover_tests(${layer}_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES TIMEOUT 300)
endfunction()

include(GoogleTest)
