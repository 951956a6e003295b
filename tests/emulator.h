#pragma once

namespace picket {

// Whether this is a cross build, whose tests run under qemu-user.
#ifdef PICKET_EMULATED
constexpr bool kEmulated = true;
#else
constexpr bool kEmulated = false;
#endif

}  // namespace picket
