

#include <memory>

#include "agent/cli/admin/verbs.h"
#include "agent/cli/common/commands.h"
#include "agent/cli/common/secret_files.h"
#include "agent/cli/common/terminal.h"
#include "agent/config/options.h"
#include "agent/startup/data_dir.h"
#include "store/archive.h"

namespace picket::agent {
namespace {

struct BackupFlags {
  std::string file;
  std::string data_dir = Options().data_dir;
  bool dry_run = false;
  bool allow_stale = false;
};

Result<int> backup_command(Client& client, const BackupFlags& flags) {
  if (flags.file == "-") PICKET_TRY(make_output_private());
  std::unique_ptr<store::ArchiveFile> file;
  if (flags.file != "-") file = PICKET_TRY(store::ArchiveFile::create(flags.file));
  std::size_t size = 0;
  PICKET_TRY(client.stream("/backup", [&](std::string_view bytes) -> Result<> {
    // Or a nightly backup on a node that is cut off would succeed for ever, and replace newer ones.
    if (client.is_answer_stale() && !flags.allow_stale)
      return fail(
          "this node has no leader, so its copy may lack acknowledged writes; use --allow-stale to save it");
    size += bytes.size();
    if (file) return file->append(bytes);
    print(bytes);
    return {};
  }));
  PICKET_TRY(file ? file->commit() : sync_output());
  if (file)
    print(fmt::format("wrote {} ({} bytes); it holds the mesh's Secrets\n", printable(flags.file), size));
  return kExitDone;
}

Result<int> restore_command(const BackupFlags& flags) {
  print(printable_lines(
      PICKET_TRY(restore_backup(flags.file == "-" ? "/dev/stdin" : flags.file, flags.data_dir))));
  return kExitDone;
}

Result<int> recover_command(Client& client, const BackupFlags& flags) {
  print(printable_lines(
      PICKET_TRY(client.call_checked("POST", flags.dry_run ? "/recover?dryRun=All" : "/recover"))));
  print(flags.dry_run ? "This was a dry run: nothing has changed.\n" : "The mesh is recovered.\n");
  return kExitDone;
}

}  // namespace

void add_backup_verbs(const AddVerb& add_verb) {
  const auto flags = std::make_shared<BackupFlags>();
  const auto add_file = [&](CLI::App& verb, Text help) {
    option(verb, "FILE", "", help, parsed_into(flags->file, path))
        ->required()
        ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  };
  CLI::App& backup = add_verb("backup", "Save all of the mesh's objects to a file, while it runs",
                              "picket backup mesh.backup",
                              [flags](Client& client) { return backup_command(client, *flags); });
  add_file(backup, "Where to write, or - for standard output");
  backup.add_flag("--allow-stale", flags->allow_stale, "With no leader, save this node's own copy");

  CLI::App& restore = add_verb("restore", "Prepare a stopped agent to found a new mesh from a backup",
                               "picket restore mesh.backup && picket agent",
                               [flags](Client&) { return restore_command(*flags); });
  add_file(restore, "What `picket backup` wrote, or -");
  option(restore, "--data-dir", "DIR", "The agent's (" + flags->data_dir + ")",
         parsed_into(flags->data_dir, path));

  CLI::App& recover = add_verb("recover", "Go on from this node's copy, once most voters are lost for good",
                               "picket recover --dry-run\npicket recover",
                               [flags](Client& client) { return recover_command(client, *flags); });
  dry_run_flag(recover, flags->dry_run, "Only say what is kept, lost and locked out");
}

}  // namespace picket::agent
