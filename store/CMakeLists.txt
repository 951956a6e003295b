picket_layer(store)
picket_link(store raft sqlite3 protobuf-lite)
target_link_libraries(store PUBLIC base ${CMAKE_DL_LIBS})

find_program(PROTOC protoc REQUIRED)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/raft.pb)
add_custom_command(
  OUTPUT ${generated}.h ${generated}.cc
  COMMAND ${PROTOC} --proto_path=${PROJECT_SOURCE_DIR} --cpp_out=${PROJECT_BINARY_DIR} store/raft.proto
  DEPENDS raft.proto)
add_custom_target(store_proto DEPENDS ${generated}.h ${generated}.cc)
add_dependencies(generated_sources store_proto)
add_dependencies(store store_proto)
target_sources(store PRIVATE ${generated}.cc)
set_source_files_properties(${generated}.cc PROPERTIES COMPILE_OPTIONS -Wno-conversion)

find_path(RAFT_INCLUDE raft.h HINTS ${PICKET_RAFT_PREFIX}/include REQUIRED)
target_include_directories(store SYSTEM PRIVATE ${RAFT_INCLUDE})
target_include_directories(store PUBLIC ${PROJECT_BINARY_DIR})
