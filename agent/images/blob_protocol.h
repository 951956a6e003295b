#pragma once

#include <memory>

#include "agent/net/bulk_stream.h"
#include "platform/images/image_store.h"

// Both ends of the connection over which one node reads an image's blobs from another.
namespace picket::agent {

// Answers requests until the peer hangs up.
void send_blobs(BulkStream stream, const platform::ImageStore& store);
// Tells the peer to try again later. Does not block.
void refuse_blobs_as_busy(BulkStream stream);

// Fails with EBUSY if the peer refuses. `pull_progress` must outlive the source.
Result<std::unique_ptr<platform::BlobSource>> connect_for_blobs(DialBulk dial, Contact peer,
                                                                const platform::PullProgress& pull_progress);

}  // namespace picket::agent
