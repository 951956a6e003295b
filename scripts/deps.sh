# shellcheck shell=bash
# What ./dev installs. Everything is a Debian package, but for the kubectl that the tests use.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/picket
raft_prefix=$cache/libraft-0.22.1/usr

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

need_packages() {
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Debian 12's own libraft (0.15) can commit a write that only the leader holds, so 0.22.1 comes from
# backports. A private apt state leaves the machine's sources as they are.
need_raft() {
  [[ ! -d $raft_prefix ]] || return 0
  local mirror work
  # shellcheck disable=SC2016 # apt fills in $(REPO_URI).
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' 'Component: main' |
    sed -n 1p)
  if [[ -z $mirror ]]; then
    echo "dev: cannot fetch libraft 0.22.1: apt has no source for Debian 12 (bookworm)" >&2
    return 1
  fi
  mkdir -p "$cache"
  work=$(mktemp -d "$cache/apt.XXXXXX")
  mkdir -p "$work"/{lists/partial,cache/archives/partial,parts}
  touch "$work/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bookworm-backports main" \
    >"$work/sources.list"
  local apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::State::status=$work/status"
    -o "Dir::Cache=$work/cache" -o "Dir::Etc::SourceList=$work/sources.list"
    -o "Dir::Etc::SourceParts=$work/parts" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  (cd "$work" && "${apt[@]}" download libraft-dev)
  dpkg-deb --extract "$work"/libraft-dev_0.22.1*.deb "$work/root"
  mv "$work/root" "${raft_prefix%/usr}"
  rm -r "$work"
}

need_build_tools() {
  need_packages g++ cmake ninja-build ccache protobuf-compiler libprotobuf-dev libsqlite3-dev libssl-dev \
    libspdlog-dev libfmt-dev libasio-dev libhttp-parser-dev libyaml-dev nlohmann-json3-dev libcli11-dev \
    libexpected-dev libgtest-dev libgmock-dev libbenchmark-dev librapidcheck-dev libabsl-dev
  need_raft
}

# Installing openssh-server would start it, now and at every boot. The tests need only the program, and the
# unit does not start while this file exists. A machine that has the package already is left as it is.
need_sshd() {
  [[ ! -x /usr/sbin/sshd ]] || return 0
  as_root install -D -m 644 /dev/null /etc/ssh/sshd_not_to_be_run
  need_packages openssh-server
}

# Debian's kubectl is 1.20. Without micromamba, the tests that need it say that they skipped.
need_kubectl() {
  [[ ! -x $cache/kubectl-1.34/bin/kubectl ]] && command -v micromamba >/dev/null || return 0
  micromamba create --quiet --yes --prefix "$cache/kubectl-1.34" --override-channels --channel conda-forge \
    kubernetes-client=1.34
}

need_test_tools() {
  need_packages python3-pytest curl sqlite3 runc busybox-static tzdata iproute2 nftables openmpi-bin python3-mpi4py
  need_sshd
  need_kubectl
}

need_fuzz_tools() { need_packages clang-19 libclang-rt-19-dev llvm-19; }

need_lint_tools() { need_packages git clang-format-19 clang-tidy-19 shellcheck python3-flake8; }
