#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/result.h"
#include "platform/spec/pod.h"

// The calls that make up one exec. The mesh may lose or repeat any call, so each names its offset in its
// stream, and a repeated call changes nothing.
namespace picket::platform {

using ExecId = Number<struct ExecIdTag>;

// A session that gets no call for this long is ended. This is longer than an election.
inline constexpr Duration kExecLease{15'000};
inline constexpr Duration kInputLease{300'000};
inline constexpr std::size_t kMaxExecPiece = 64 << 10;

struct TerminalSize {
  std::uint16_t columns = 0;
  std::uint16_t rows = 0;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.columns);
    visit.internal(2, self.rows);
  }
};

// Creates a session and runs nothing yet, so that a repeated call cannot run the command twice. An unused
// session expires.
struct ExecOpen {
  std::string container;
  std::vector<std::string> argv;
  bool input = false;
  bool terminal = false;
  UserId tenant;    // The tenant whose limit on sessions applies. Zero for an admin.
  PortNumber port;  // If set, the session is a TCP connection to localhost in the pod, and runs nothing.

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.container);
    visit.internal(2, self.argv);
    visit.internal(3, self.input);
    visit.internal(4, self.terminal);
    visit.internal(5, self.tenant);
    visit.internal(6, self.port);
  }
};

// Waits up to a second for the command to read all of the bytes.
struct ExecWrite {
  Bytes at;
  std::string bytes;
  bool last = false;
  std::optional<TerminalSize> size;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.at);
    visit.internal(2, self.bytes);
    visit.internal(3, self.last);
    visit.internal(4, self.size);
  }
};

// Waits up to a second for output or the exit. The first one starts the command.
struct ExecRead {
  Bytes from;  // An offset in stdout and stderr together. Earlier output is discarded.

  static void fields(auto& self, auto& visit) { visit.internal(1, self.from); }
};

struct ExecRenew {
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// Kills the command, if it still runs.
struct ExecEnd {
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// For the standard input of a container's own program, which needs no session. Waits up to a second.
struct InputWrite {
  std::string container;
  ExecWrite piece;
  bool leased = false;       // The input must arrive whole, and its sender calls again within kInputLease.
  bool asks_offset = false;  // The answer says how much the container has taken in all.

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.container);
    visit.internal(2, self.piece);
    visit.internal(3, self.leased);
    visit.internal(4, self.asks_offset);
  }
};

using ExecStep = std::variant<ExecOpen, ExecWrite, ExecRead, ExecRenew, ExecEnd, InputWrite>;

struct ExecAnswer {
  ExecId session;
  Bytes written;  // How much input the command has taken in all.
  std::string out;
  std::string err;
  std::optional<std::int32_t> exit_code;  // After the last of the output.
  bool taken = false;                     // The whole of an InputWrite was taken.

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.session);
    visit.internal(2, self.written);
    visit.internal(3, self.out);
    visit.internal(4, self.err);
    visit.internal(5, self.exit_code);
    visit.internal(6, self.taken);
  }
};

using OnExecAnswer = std::function<void(Result<ExecAnswer>)>;

}  // namespace picket::platform
