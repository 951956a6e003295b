#pragma once

#include <optional>
#include <vector>

#include "agent/protocol/address.h"
#include "agent/protocol/join_token.h"
#include "base/schema.h"
#include "sched/model/values/metadata.h"
#include "store/replica.h"

// Who belongs to the mesh. A member is its key; its name and address are only what it is called and where it
// is.
namespace picket::agent {

using store::MemberId;
using store::Term;

// All three in PEM.
using PrivateKey = Name<struct PrivateKeyTag>;
using PublicKey = Name<struct PublicKeyTag>;
using Certificate = Name<struct CertificateTag>;

// A digest of the machine and the directory that hold a node's data. A copy of the data has another.
using Location = Name<struct LocationTag>;

// One start of a node's agent. A copy of its disk lacks the starts that came after the copying.
struct Incarnation {
  Number<struct StartCountTag> count;
  Number<struct StartIdTag> id;  // Random.
  Location location;
  Unread unread;

  bool operator==(const Incarnation&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.count);
    visit.internal(2, self.id);
    visit.internal(3, self.location);
  }
};

struct Member {
  MemberId id;
  Fingerprint key;
  sched::NodeName name;
  std::optional<Address> address;         // Without one it can dial out, and be a worker only.
  Fingerprint former_key;                 // Its key before it lost its database, if it ever did.
  Incarnation incarnation;                // The last that attached.
  std::vector<Fingerprint> earlier_keys;  // All that it has had. A disk that was rolled back shows one.
  Unread unread;

  bool operator==(const Member&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.id);
    visit.internal(2, self.key);
    visit.internal(3, self.name);
    visit.internal(4, self.address);
    visit.internal(30, self.former_key);
    visit.internal(31, self.incarnation);
    visit.internal(32, self.earlier_keys);
  }
};

// The cluster's key, which vouches for its members, and the secret that gets a new one in.
struct Authority {
  PrivateKey key;
  Certificate certificate;
  Fingerprint fingerprint;
  JoinSecret secret;
  Unread unread;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.key);
    visit.internal(2, self.certificate);
    visit.internal(3, self.fingerprint);
    visit.internal(4, self.secret);
  }
};

struct Contact {
  MemberId member;
  Address address;

  bool operator==(const Contact&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.member);
    visit.internal(2, self.address);
  }
};

// The members that hold a replica: whom to ask for the leader.
struct KnownPeers {
  std::vector<Contact> replicas;
  std::vector<MemberId> removed;  // And unseated, so that nobody need hear them any more.

  bool operator==(const KnownPeers&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.replicas);
    visit.internal(20, self.removed);
  }
};

// What a new member is given.
struct Enrollment {
  Certificate chain;  // Its own certificate, then the cluster's.
  KnownPeers known_peers;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.chain);
    visit.internal(2, self.known_peers);
  }
};

// This node, as its data directory remembers it.
struct Identity {
  MemberId id;
  sched::NodeName name;
  PrivateKey key;
  Certificate chain;  // Empty until it has joined or founded a mesh.
  Fingerprint cluster;
  std::optional<Authority> founding;  // Kept here until the log holds it, in case the power fails between.
  PrivateKey
      former_key;     // Of the identity that was lost with a database, until this one has taken its place.
  MemberId first_id;  // Of the first identity in this directory, if that was another.
  Location location;  // Where it last ran.
  std::string listen_host;  // From the last --listen that it started with.
  Unread unread;

  // Names the cgroup of its pods, which outlast an identity.
  [[nodiscard]] MemberId instance() const { return first_id ? first_id : id; }
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.id);
    visit.internal(2, self.name);
    visit.internal(3, self.key);
    visit.internal(4, self.chain);
    visit.internal(5, self.cluster);
    visit.internal(6, self.founding);
    visit.internal(30, self.former_key);
    visit.internal(31, self.first_id);
    visit.internal(32, self.location);
    visit.internal(33, self.listen_host);
  }
};

}  // namespace picket::agent
