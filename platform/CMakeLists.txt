picket_layer(platform platform/spec/pod.h)
picket_link(platform http_parser nghttp2 seccomp ssl crypto)
target_link_libraries(platform PUBLIC base)
