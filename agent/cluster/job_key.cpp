#include "agent/cluster/job_key.h"

#include <openssl/hmac.h>

#include "agent/cluster/openssl.h"
#include "agent/codec/base64.h"
#include "base/check.h"

namespace picket::agent {
namespace {

constexpr std::size_t kEd25519Bytes = 32;

std::string ssh_number(std::size_t number) {
  std::string bytes;
  for (const unsigned shift : {24U, 16U, 8U, 0U}) bytes += static_cast<char>((number >> shift) & 0xFFU);
  return bytes;
}

std::string ssh_string(const std::string& bytes) { return ssh_number(bytes.size()) + bytes; }

// OpenSSH's PROTOCOL.key. Before 9.6 it reads an Ed25519 key in no format that OpenSSL writes.
std::string key_file(const std::string& blob, const std::string& seed, const std::string& point) {
  constexpr std::size_t kBlock = 8;
  constexpr std::size_t kLine = 70;
  std::string secret = ssh_number(0) + ssh_number(0) + blob + ssh_string(seed + point) + ssh_string("");
  for (char padding = 1; secret.size() % kBlock != 0; ++padding) secret += padding;
  const std::string body =
      to_base64(std::string("openssh-key-v1") + '\0' + ssh_string("none") + ssh_string("none") +
                ssh_string("") + ssh_number(1) + ssh_string(blob) + ssh_string(secret));
  std::string lines;
  for (std::size_t at = 0; at < body.size(); at += kLine) lines += body.substr(at, kLine) + '\n';
  return fmt::format("-----BEGIN {0}-----\n{1}-----END {0}-----\n", "OPENSSH PRIVATE KEY", lines);
}

}  // namespace

sched::SshKeyPair ssh_key_of(const PrivateKey& cluster, const sched::Uid& job) {
  openssl::start();
  std::string purpose = "ssh key of job " + job.text;
  std::string seed(kEd25519Bytes, '\0');
  const bool derived =
      HMAC(EVP_sha256(), cluster.text.data(), static_cast<int>(cluster.text.size()),
           openssl::bytes_of(purpose), purpose.size(), openssl::bytes_of(seed), nullptr) != nullptr;
  const openssl::Key key(
      EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, openssl::bytes_of(seed), seed.size()));
  std::string point(kEd25519Bytes, '\0');
  std::size_t size = point.size();
  PICKET_CHECK(derived && key &&
               EVP_PKEY_get_raw_public_key(key.get(), openssl::bytes_of(point), &size) == 1);
  const std::string blob = ssh_string("ssh-ed25519") + ssh_string(point);
  return {key_file(blob, seed, point), fmt::format("ssh-ed25519 {}\n", to_base64(blob))};
}

}  // namespace picket::agent
