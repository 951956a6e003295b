#pragma once

#include <string>
#include <vector>

#include "platform/oci/bundle.h"
#include "platform/oci/process.h"

// A container's root directory. An image is a stranger's files, so root follows a path in one only from
// inside. All of this is for a process with one thread and a mount namespace of its own.
namespace picket::platform::oci {

Result<Accounts> read_accounts(const ImageSpec& image);

// Mounts an empty layer over the image, and the volumes in that. Returns the mounts that are left for the
// runtime, since it would cover them.
Result<std::vector<DeviceMount>> build_root(const ContainerSpec& spec, const Identity& identity,
                                            const PodDirectory& pod, const Bundle& bundle);

// The runtime enters a working directory as root. Returns where it really is, if a tenant may enter it too.
Result<std::string> reach_as_tenant(const Identity& tenant, const std::string& root,
                                    const std::string& directory);

}  // namespace picket::platform::oci
