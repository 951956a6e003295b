#pragma once

#include <string>

namespace picket::platform {

// Why this process could run no image, such as "umoci is not installed". Empty if it could.
std::string why_images_unavailable();

}  // namespace picket::platform
