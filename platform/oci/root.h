#pragma once

#include <string>
#include <vector>

#include "platform/oci/bundle.h"
#include "platform/oci/process.h"

// Builds a container's root directory. An image is untrusted, so root follows a path in it only after a
// chroot. Every call needs a process with one thread and a mount namespace of its own.
namespace picket::platform::oci {

Result<Accounts> read_accounts(const ImageSpec& image);

// Mounts a writable layer over the image, and the volumes in it. Returns the mounts under /dev and /sys,
// which the runtime must make, since its own would cover them.
Result<std::vector<DeviceMount>> build_root(const ContainerSpec& spec, const Identity& identity,
                                            const PodDirectory& pod, const Bundle& bundle);

// The runtime enters the working directory as root. Returns the directory's real path, if the tenant may
// enter it too.
Result<std::string> reach_as_tenant(const Identity& tenant, const std::string& root,
                                    const std::string& directory);

}  // namespace picket::platform::oci
