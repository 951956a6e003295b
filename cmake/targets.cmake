# A library of every source in the current folder, built only if its includes keep to the layers.
function(picket_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h)
  set(check ${PROJECT_SOURCE_DIR}/cmake/check_layers.cmake)
  add_custom_command(
    OUTPUT layers.ok
    COMMAND ${CMAKE_COMMAND} -DLAYER=${name} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR} -P ${check}
    COMMAND ${CMAKE_COMMAND} -E touch layers.ok
    DEPENDS ${sources} ${headers} ${check}
    COMMENT "Checking the includes of ${name}")
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources} layers.ok)
  target_compile_options(${name} PRIVATE -Wconversion)
endfunction()

# Links a target with Debian's static archives of these libraries.
function(picket_link target)
  foreach(library ${ARGN})
    find_library(LIB_${library} ${library} HINTS ${PICKET_RAFT_PREFIX}/lib/${CMAKE_LIBRARY_ARCHITECTURE} REQUIRED)
    target_link_libraries(${target} PUBLIC ${LIB_${library}})
  endforeach()
endfunction()

# <layer>_tests, from every source directly in the current folder. Tests find their data under PICKET_TESTS_DIR.
function(picket_unit_tests layer)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${layer}_tests ${sources})
  # Optimising test bodies would double their build time and check nothing more.
  target_compile_options(${layer}_tests PRIVATE -O0)
  target_compile_definitions(${layer}_tests PRIVATE PICKET_TESTS_DIR="tests")
  target_link_libraries(${layer}_tests PRIVATE ${layer} GTest::gmock GTest::gtest_main)
  add_dependencies(unit_tests ${layer}_tests)
  gtest_discover_tests(${layer}_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES TIMEOUT 300)
endfunction()

include(GoogleTest)
