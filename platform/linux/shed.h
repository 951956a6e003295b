#pragma once

namespace picket::platform {

// Lets go of the free heap, and of the pages of this program's own file. Those that are needed again come
// back from the page cache, so what only a start-up uses stays out.
void shed_unused_memory();

}  // namespace picket::platform
