#!/usr/bin/env bash
# Builds dist/image-arm64 from Debian 12 and the arm64 package in dist/. ./dev image builds that package first.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
top=$PWD

# shellcheck source=scripts/deps.sh
source scripts/deps.sh

# Naming usr-is-merged and tiny-initramfs keeps apt from choosing their larger alternatives.
system=('?essential' usr-is-merged mawk systemd-sysv udev kmod mount procps iproute2 tzdata busybox-static
  linux-image-cloud-arm64 tiny-initramfs runc skopeo umoci nftables nfs-common nfs-kernel-server)

package=$(ls "$top"/dist/picket_*_arm64.deb)
need_image_tools
enter_private_apt arm64
"${apt[@]}" install --yes --download-only --no-install-recommends "${system[@]}"
fakeroot "$top/cross/image/assemble.sh" "$top/dist/image-arm64" cache/archives/*.deb "$package"
echo "Boot it with: cross/image/boot.sh dist/image-arm64"
