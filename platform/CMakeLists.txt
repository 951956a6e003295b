picket_layer(platform platform/spec/pod.h)
picket_link(platform http_parser crypto)
target_link_libraries(platform PUBLIC base)
