#!/usr/bin/env bash
# usage: fakeroot assemble.sh FOLDER DEB...
# Makes FOLDER/{vmlinuz,initrd.img,disk.img} from these packages, and runs none of their code: they are unpacked,
# and what their scripts would do that matters here is done below.
set -euo pipefail
umask 022
PATH=$PATH:/usr/sbin:/sbin

here=$(dirname "${BASH_SOURCE[0]}")
out=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
database=$root/var/lib/dpkg

# It is entered as installed, so that dpkg can upgrade or purge it in the image.
unpack_package() {
  local deb=$1 control=$work/control name file
  dpkg-deb --control "$deb" "$control"
  name=$(sed -n 's/^Package: //p' "$control/control")
  if grep -qx 'Multi-Arch: same' "$control/control"; then name+=:arm64; fi
  dpkg-deb --fsys-tarfile "$deb" | tar --extract --verbose --keep-directory-symlink --directory "$root" |
    sed -e 's|^\./$|./.|' -e 's|^\.||' -e 's|/$||' >"$database/info/$name.list"
  {
    grep . "$control/control"
    echo 'Status: install ok installed'
    if [[ -s $control/conffiles ]]; then
      echo Conffiles:
      while read -r file; do
        [[ $file != /* ]] || echo " $file $(md5sum <"$root$file" | cut -d ' ' -f 1)"
      done <"$control/conffiles"
    fi
    echo
  } >>"$database/status"
  rm "$control/control"
  for file in "$control"/*; do mv "$file" "$database/info/$name.${file##*/}"; done
}

configure() {
  local units=$root/etc/systemd/system unit
  cp --recursive --no-preserve=mode "$here/root/." "$root"
  cp "$root/usr/share/base-passwd/passwd.master" "$root/etc/passwd"
  cp "$root/usr/share/base-passwd/group.master" "$root/etc/group"
  cp "$root/usr/share/base-files/profile" "$root/etc/profile"
  ln -s ../run "$root/var/run"
  ln -s mawk "$root/usr/bin/awk"
  : >"$root/etc/machine-id" # Each copy makes its own at its first boot, as picket does its key.
  mkdir -p "$units/multi-user.target.wants"
  for unit in picket systemd-networkd; do
    ln -s "$(realpath "$root/lib/systemd/system/$unit.service" | sed "s|^$root||")" "$units/multi-user.target.wants"
  done
  ln -s ../console-shell.service "$units/multi-user.target.wants"
  ln -s /dev/null "$units/getty.target"
  depmod --basedir "$root" "$kernel"
}

make_initramfs() {
  local tree=$work/initramfs module count=10
  mkdir -p "$tree"/{bin,dev,modules,root}
  cp "$root/bin/busybox" "$tree/bin"
  install "$here/init" "$tree/init"
  modprobe --dirname "$root" --set-version "$kernel" --config /dev/null --show-depends --all \
    virtio_pci virtio_blk crc32c_generic ext4 | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
    while read -r module; do cp "$module" "$tree/modules/$((count++))-${module##*/}"; done
  (cd "$tree" && find . | cpio --quiet --create --format newc) >"$out/initrd.img"
}

mkdir -p "$out" "$root"/usr/{bin,sbin,lib} "$database"/{info,updates}
ln -s usr/bin usr/sbin usr/lib "$root"
echo 1 >"$database/info/format"
for deb in "$@"; do unpack_package "$deb"; done
kernel=$(basename "$root"/lib/modules/*)
configure
make_initramfs
cp "$root/boot/vmlinuz-$kernel" "$out/vmlinuz"
rm -f "$out/disk.img"
mke2fs -q -t ext4 -L picket -d "$root" "$out/disk.img" 4G >/dev/null
