#include "agent/api/backup_route.h"

namespace picket::agent {
namespace {

void send_backup_chunk(Service& service, const std::shared_ptr<Responder>& responder,
                       const GetBackup& request) {
  service.ask(request, [&service, responder, request](Reply<GetBackup> reply) {
    if (!reply) return request.id ? responder->abort() : responder->refuse(reply.error());
    if (!request.id) {
      const HttpHead head{200, "application/octet-stream", reply.warnings, reply.stale};
      if (!reply->unfinished) return responder->respond(head, std::move(reply->archive));
      responder->begin_body(head);
    }
    const GetBackup next{true, reply->unfinished, request.chunk.next()};
    responder->write(std::move(reply->archive), [&service, responder, next] {
      next.id ? send_backup_chunk(service, responder, next) : responder->end();
    });
  });
}

}  // namespace

void stream_backup(Service& service, const std::shared_ptr<Responder>& responder) {
  send_backup_chunk(service, responder, {.in_chunks = true});
}

}  // namespace picket::agent
