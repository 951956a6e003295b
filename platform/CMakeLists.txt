picket_layer(platform)
picket_link(platform protobuf-lite http_parser)
target_link_libraries(platform PUBLIC base)
picket_proto(platform monitor)
