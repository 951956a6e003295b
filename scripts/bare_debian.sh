#!/usr/bin/env bash
# usage: bare_debian.sh [COMMAND]
# Shows that no install step is missing: clones HEAD into a new, minimal Debian 12 root, and there runs COMMAND,
# by default the README's two. The root shares nothing with this machine but its kernel, network and ccache folder.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
command=${1:-./dev demo && ./dev test}

# shellcheck source=scripts/deps.sh
source scripts/deps.sh
need_packages git debootstrap ccache

work=$(mktemp -d /var/tmp/picket-bare.XXXXXX)
trap 'as_root rm -rf --one-file-system "$work"' EXIT
root=$work/root
ccache_dir=$(ccache --get-config cache_dir)
mkdir -p "$ccache_dir"

# Every mount is made in a namespace of its own, and goes with it.
as_root unshare --mount debootstrap --variant=minbase bookworm "$root" "$(mirror_of bookworm)" >"$work/log" ||
  { tail "$work/log" >&2 && exit 1; }
as_root cp /etc/hosts "$root/etc/hosts"
security=$(mirror_of bookworm-security)
[[ -z $security ]] ||
  echo "deb $security bookworm-security main" | as_root tee --append "$root/etc/apt/sources.list" >/dev/null
git clone --quiet "file://$PWD" "$work/picket"
as_root cp -r "$work/picket" "$root/picket"

# pivot_root, since a process under chroot may not make user namespaces, and the tests do.
# shellcheck disable=SC2016 # The inner shell expands these.
as_root unshare --mount bash -euc '
  mount --bind "$1" "$1"
  cd "$1"
  for folder in dev proc sys; do mount --rbind "/$folder" "$folder"; done
  mkdir ccache host
  mount --bind "$2" ccache
  pivot_root . host
  umount --lazy /host
  cd /picket
  # ccache tells locales apart.
  exec env -i HOME=/root PATH=/usr/sbin:/usr/bin ${LANG:+"LANG=$LANG"} CCACHE_DIR=/ccache CCACHE_MAXSIZE="$3" bash -c "$4"
' bash "$root" "$ccache_dir" "$(ccache --get-config max_size)" "$command"
echo "A bare Debian 12 ran: $command"
