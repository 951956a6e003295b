#include "platform/pod/ended_pod.h"

#include <algorithm>

#include "platform/logs/output_reader.h"

namespace picket::platform {

void EndedPod::read_output(PodWorkerContext& context, const PodDirectory& directory,
                           const std::string& container, OutputCursor from,
                           std::function<void(Result<Output>)> done) const {
  const auto found = std::ranges::find(state.containers, container, &ContainerState::name);
  if (found == state.containers.end()) return done(fail(no_such_container(container)));
  const auto reader = std::make_shared<OutputReader>(context.loop, context.files, nullptr);
  reader->set_losing(losing_output);
  reader->end();
  reader->read({directory.output_prefix(static_cast<std::size_t>(found - state.containers.begin())),
                from,
                {},
                std::move(done)});
}

void EndedPod::list_output(const PodDirectory& directory, std::vector<StoredOutput>& outputs) const {
  for (std::size_t index = 0; !forgotten && index < state.containers.size(); ++index)
    outputs.push_back({state.id, index, directory.output_prefix(index), true, retention});
}

void EndedPod::note_output_capped(PodWorkerContext& context) {
  if (!std::exchange(state.output_capped, true)) context.on_change(state);
}

void EndedPod::forget(PodWorkerContext& context, const PodDirectory& directory) {
  if (!std::exchange(forgotten, true)) context.remove_files(state.id, directory);
}

}  // namespace picket::platform
