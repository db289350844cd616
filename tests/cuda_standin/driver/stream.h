#pragma once
// Streams, events, captures and graphs.

#include "tests/cuda_standin/driver/queue.h"

#include <cuda.h>

namespace cornu::standin {

/// Queues the work, or adds it to the stream's capture.
void submit(CUstream stream, Work work);
/// Runs the stream's work now, without letting the host know.
void flush(CUstream stream);
/// Checks that the stream is live, and of the current context.
void check_stream(CUstream stream);
/// If the stream is capturing, spoils the capture and reports that `what` is illegal there.
void forbid_in_capture(CUstream stream, std::string_view what);
/// The same for the present call, if this thread is capturing any stream.
void forbid_during_capture();

}  // namespace cornu::standin
