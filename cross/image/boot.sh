#!/usr/bin/env bash
# usage: boot.sh FOLDER [QEMU OPTION...]
# Boots the image in FOLDER, with a root shell on this terminal. `poweroff` ends it, and so does Ctrl-A X.
# It has no network unless you add one: -netdev user,id=lan -device virtio-net-pci,netdev=lan,romfile=
set -euo pipefail
folder=${1:?name the folder that holds the image, such as dist/image-arm64}
shift
exec qemu-system-aarch64 -machine virt -cpu cortex-a53 -m 1G -nodefaults -display none -serial mon:stdio \
  -kernel "$folder/vmlinuz" -initrd "$folder/initrd.img" -append 'console=ttyAMA0 quiet loglevel=1' \
  -drive "file=${folder//,/,,}/disk.img,format=raw,if=virtio" "$@"
