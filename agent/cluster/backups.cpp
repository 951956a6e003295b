#include "agent/cluster/backups.h"

#include "agent/cluster/records.h"

namespace picket::agent {
namespace {

constexpr std::size_t kOpenBackupsMax = 16;
constexpr Duration kBackupIdleMax{35'000};  // A little more than a client may stall.

}  // namespace

Result<> Backups::read_chunk(const std::string& data_dir, const GetBackup& request, Progress& progress) {
  if (!progress.stream)
    progress.stream.emplace(PICKET_TRY(store::RecordReader::open(data_dir)), is_membership_record);
  if (request.chunk.next() == progress.next_chunk) return {};
  if (request.chunk != progress.next_chunk || progress.stream->has_ended())
    return fail("a chunk was asked for out of turn");
  progress.next_chunk = progress.next_chunk.next();
  progress.latest_chunk.clear();
  do {
    progress.latest_chunk += PICKET_TRY(progress.stream->next());
  } while (!request.in_chunks && !progress.stream->has_ended());
  return {};
}

void Backups::serve(const GetBackup& request, OnReply<GetBackup> done) {
  if (request.id ? !has(request.id) : open_.size() == kOpenBackupsMax) {
    const char* why = request.id ? "the backup was cut off, by a change of leader, a lack of disk space, or "
                                   "too many writes meanwhile"
                                 : "too many backups are being read at once";
    return loop_.post(std::bind_front(std::move(done), sched::refuse(sched::Reason::kConflict, why)));
  }
  const BackupId id = request.id ? request.id : BackupId(loop_.random() | 1U);
  Open& open = open_[id];
  if (!open.progress)
    open = {std::make_shared<Progress>(reading_), loop_.timer([this, id] { open_.erase(id); })};
  open.expiry->set(loop_.now() + kBackupIdleMax);

  auto answer = lifetime_.guard([this, id, done = std::move(done)](Reply<GetBackup> reply, bool damaged) {
    if (damaged) on_damage_();
    if (!reply || !reply->unfinished) open_.erase(id);
    done(std::move(reply));
  });
  loop_.post_read([&loop = loop_, data_dir = data_dir_, request, id, progress = open.progress,
                   answer = std::move(answer)]() mutable {
    const Result<> read = read_chunk(data_dir, request, *progress);
    Reply<GetBackup> reply =
        read ? Reply<GetBackup>(
                   BackupResponse{progress->latest_chunk, progress->stream->has_ended() ? BackupId() : id})
             : sched::refuse(sched::Reason::kInternalError, read.error().message);
    loop.post([answer, reply = std::move(reply), damaged = !read && read.error().code == EUCLEAN]() mutable {
      answer(std::move(reply), damaged);
    });
  });
}

}  // namespace picket::agent
