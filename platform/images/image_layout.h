#pragma once

#include <string>

#include "platform/images/formats.h"

// An OCI image layout that holds one image: its manifest, configuration and compressed layers.
namespace picket::platform {

inline constexpr const char* kLayoutFolder = "layout";

// `blob` must be a digest that parses.
std::string blob_file_name(const ImageDigest& blob);
std::string blob_in_layout(const std::string& layout, const ImageDigest& blob);
Result<ImageDigest> manifest_in_layout(const std::string& layout);
// Makes a layout of hard links to the blobs in `blob_directory`.
Result<> link_layout(const std::string& layout, const std::string& blob_directory,
                     const ImageDigest& manifest);

// Fails with ENOSPC if images have used all that they may of the directory's disk.
Result<> check_image_room(const std::string& directory);

}  // namespace picket::platform
