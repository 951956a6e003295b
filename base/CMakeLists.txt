picket_layer(base)
target_compile_definitions(base PRIVATE SPDLOG_FMT_EXTERNAL)
picket_link(base protobuf-lite)
target_link_libraries(base PUBLIC Threads::Threads)
