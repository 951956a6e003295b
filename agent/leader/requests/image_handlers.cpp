#include "agent/leader/requests/image_handlers.h"

namespace picket::agent {

Reply<FindImage> handle(const RequestContext& context, const FindImage& request) {
  const auto is_wanted = [&](const sched::NodeImage& image) {
    return request.name.empty() || image.name == request.name ||
           (!request.digest.empty() &&
            (image.digest == request.digest || image.index_digest == request.digest));
  };
  HoldersResponse response;
  for (auto& [node, images] : context.scheduler.node_images(is_wanted)) {
    const Member* member = context.members.find(node);
    if (member == nullptr || member->id == context.asker) continue;
    response.holders.push_back({node, member->id, member->address,
                                context.sessions.session_of(member->id).has_value(), std::move(images)});
  }
  const auto other_node = [&](MemberId id) {
    const Member* member = id != context.asker ? context.members.find(id) : nullptr;
    return member != nullptr ? member->name : sched::NodeName();
  };
  const PullTurns::Turn turn = context.pull_turns.turn(request, context.asker, context.sessions);
  response.downloader = other_node(turn.downloader);
  response.puller = other_node(turn.other_puller);
  return response;
}

}  // namespace picket::agent
