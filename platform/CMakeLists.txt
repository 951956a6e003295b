picket_layer(platform platform/spec/pod.h)
picket_link(platform protobuf-lite http_parser)
target_link_libraries(platform PUBLIC base)
picket_proto(platform monitor)
