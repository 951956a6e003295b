picket_layer(platform)
picket_link(platform protobuf-lite)
target_link_libraries(platform PUBLIC base)

find_program(PROTOC protoc REQUIRED)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/monitor.pb)
add_custom_command(
  OUTPUT ${generated}.h ${generated}.cc
  COMMAND ${PROTOC} --proto_path=${PROJECT_SOURCE_DIR} --cpp_out=${PROJECT_BINARY_DIR} platform/monitor.proto
  DEPENDS monitor.proto)
add_custom_target(platform_proto DEPENDS ${generated}.h ${generated}.cc)
add_dependencies(generated_sources platform_proto)
add_dependencies(platform platform_proto)
target_sources(platform PRIVATE ${generated}.cc)
set_source_files_properties(${generated}.cc PROPERTIES COMPILE_OPTIONS -Wno-conversion)
target_include_directories(platform SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
