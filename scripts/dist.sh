#!/usr/bin/env bash
# usage: dist.sh ARCH BUILD_FOLDER    Packs a finished build into dist/. ./dev dist builds it first.
set -euo pipefail
umask 022
arch=$1 build=$2
bytes_max=24000000

# shellcheck source=scripts/deps.sh
source scripts/deps.sh

work=$(mktemp -d -t picket-dist.XXXXXX)
trap 'rm -rf "$work"' EXIT
mkdir "$work/out"
binary=$work/out/picket-$arch

# The version and the terms of each package that the binary takes code from.
gather_libraries() {
  local folder=$build/libraries unpacked=$raft_root package
  local installed=(libc6-dev libstdc++-12-dev "${libraries[@]}")
  [[ $arch == "$native" ]] || installed=("libstdc++-12-dev-$arch-cross") unpacked=$(sysroot_of "$arch")
  rm -rf "$folder"
  mkdir "$folder"
  {
    dpkg-query --show --showformat='${Package}\t${Version}\n' "${installed[@]}"
    grep -vwF "${test_libraries[@]/#/--regexp=}" "$unpacked/versions"
  } | sort >"$folder/versions"
  for package in libc6-dev libstdc++-12-dev "${libraries[@]}"; do
    cp "/usr/share/doc/$package/copyright" "$folder/$package.copyright"
  done
  cp "$raft_root/usr/share/doc/libraft-dev/copyright" "$folder/libraft-dev.copyright"
}

check_binary() {
  local bytes headers
  bytes=$(stat --format=%s "$binary")
  headers=$(readelf --program-headers --section-headers "$binary")
  if [[ $headers == *INTERP* || $headers == *.symtab* ]]; then
    echo "dev: picket-$arch is not static and stripped" >&2
    return 1
  fi
  if ((bytes > bytes_max)); then
    echo "dev: picket-$arch has $bytes bytes, and may have $bytes_max" >&2
    return 1
  fi
  echo "picket-$arch: $bytes bytes of at most $bytes_max"
}

# The binary and its notices, and no other file.
make_image() {
  local image=$work/layout:$version root=$work/root
  install -D "$binary" "$root/usr/bin/picket"
  mkdir -p "$root/usr/share/doc/picket"
  cp -r LICENSE NOTICE "$build/libraries" "$root/usr/share/doc/picket"
  umoci init --layout "$work/layout"
  umoci new --image "$image"
  umoci insert --rootless --image "$image" "$root" /
  umoci config --image "$image" --os linux --architecture "${arch%hf}" \
    --config.entrypoint /usr/bin/picket --config.env PATH=/usr/bin \
    --config.label "org.opencontainers.image.version=$version"
  skopeo copy --quiet "oci:$image" "oci-archive:$work/out/picket_${version}_$arch.oci.tar:picket:$version"
}

gather_libraries
cpack --config "$build/CPackConfig.cmake" -B "$work/cpack" >"$work/cpack.log" || { cat "$work/cpack.log" >&2 && exit 1; }
package=$(echo "$work"/cpack/*.deb)
version=$(dpkg-deb --field "$package" Version)
dpkg-deb --fsys-tarfile "$package" | tar --extract --to-stdout ./usr/bin/picket >"$binary"
chmod +x "$binary"
check_binary
make_image
cp "$build/libraries/versions" "$work/out/picket_${version}_$arch.versions"
mv "$package" "$work/out"

# Only now, so that dist/ never holds what failed a check.
mkdir -p dist
cd dist
rm -f picket_*_"$arch".{deb,oci.tar,versions}
mv "$work"/out/* .
shopt -s extglob
sha256sum picket-+([a-z0-9]) picket_*.@(deb|oci.tar|versions) >SHA256SUMS
