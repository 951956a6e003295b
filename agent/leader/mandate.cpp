#include "agent/leader/mandate.h"

namespace picket::agent {

void Mandate::ask(const std::vector<store::Seat>& seats) {
  round_ = round_.next();
  agreed_ = {self_};
  remind(seats);
}

void Mandate::remind(const std::vector<store::Seat>& seats) {
  for (const store::Seat& seat : seats) {
    if (seat.role == store::Role::kVoter && !agreed_.contains(seat.member))
      send_(seat.member, Poll{term_, round_});
  }
}

void Mandate::receive(MemberId from, const Poll& answer) {
  if (answer.term == term_ && answer.round == round_) agreed_.insert(from);
}

bool Mandate::confirmed(const std::vector<store::Seat>& seats) const {
  int margin = 0;
  for (const store::Seat& seat : seats) {
    if (seat.role == store::Role::kVoter) margin += agreed_.contains(seat.member) ? 1 : -1;
  }
  return margin > 0;
}

}  // namespace picket::agent
