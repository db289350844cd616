#include "tests/cuda_standin/driver/stream.h"

#include "tests/cuda_standin/driver/device.h"
#include "tests/cuda_standin/driver/entry_points.h"
#include "tests/cuda_standin/driver/handles.h"

#include <algorithm>
#include <map>
#include <thread>

namespace cornu::standin {
namespace {

/// How often a query says "not ready" before the work runs, so that a loop which polls does end.
constexpr int kPatience = 2;

struct Capture {
  CUstream stream;
  uintptr_t id = next_handle();
  std::thread::id thread = std::this_thread::get_id();
  bool spoiled = false;
  std::vector<Work> works = {};
  /// The other streams that have joined it, each with the works up to its last.
  std::map<CUstream, size_t> forks = {};
  /// For each of those, the works that the first stream has waited for.
  std::map<CUstream, size_t> rejoined = {};
};

struct Stream {
  int device;
  size_t queue;
};

struct Event {
  int device;
  Clock time = {};
  uintptr_t capture = 0;  ///< The capture that last recorded it, if one did.
  CUstream captured_on = nullptr;
  size_t captured_works = 0;
  int queries = 0;
};

struct Graph {
  int device;
  Batch batch;
  Clock last_launch = {};
};

Handles<CUstream, Stream> streams("stream");
Handles<CUevent, Event> events("event");
Handles<CUgraph, Graph> graphs("graph");
Handles<CUgraphExec, Graph> executable_graphs("executable graph");
std::vector<Capture>& captures = *new std::vector<Capture>;

const Stream& stream_at(CUstream handle) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD) {
    violate(CUDA_ERROR_INVALID_HANDLE, "the default stream is used, which is not ordered with non-blocking streams");
  }
  const Stream& stream = streams[handle];
  require_current(stream.device, "stream");
  return stream;
}

Capture* capture_of(CUstream stream) {
  const auto found = std::ranges::find_if(
      captures, [&](const Capture& capture) { return capture.stream == stream || capture.forks.contains(stream); });
  return found == captures.end() ? nullptr : &*found;
}

void create_stream(CUstream* handle, unsigned flags) {
  if (flags > CU_STREAM_NON_BLOCKING) violate(CUDA_ERROR_INVALID_VALUE, "unknown flags {:#x}", flags);
  required(handle) = streams.add({current_device(), open_queue()});
}

void destroy_stream(CUstream handle) {
  forbid_in_capture(handle, "destroying the stream");
  close_queue(streams.remove(handle).queue);
}

void synchronize_stream(CUstream handle) {
  forbid_in_capture(handle, "waiting for the stream");
  wait_until(queue_clock(stream_at(handle).queue));
}

void wait_for_event(CUstream handle, CUevent event_handle, unsigned flags) {
  if (flags != CU_EVENT_WAIT_DEFAULT) violate(CUDA_ERROR_INVALID_VALUE, "the stand-in has no flags {:#x}", flags);
  const Stream& stream = stream_at(handle);
  const Event& event = events[event_handle];
  Capture* capture = capture_of(handle);
  if (capture == nullptr && event.capture != 0) {
    const auto open = std::ranges::find(captures, event.capture, &Capture::id);
    if (open == captures.end())
      violate(CUDA_ERROR_CAPTURED_EVENT, "the event was recorded in a capture that has ended");
    open->forks.emplace(handle, 0);
    return;
  }
  if (capture != nullptr && event.capture != capture->id) {
    capture->spoiled = true;
    violate(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "a capturing stream waits for work outside its capture");
  }
  if (capture != nullptr && capture->stream == handle) {
    size_t& seen = capture->rejoined[event.captured_on];
    seen = std::max(seen, event.captured_works);
  }
  queue_clock(stream.queue).merge(event.time);
}

void create_event(CUevent* handle, unsigned flags) {
  if ((flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)) != 0) {
    violate(CUDA_ERROR_INVALID_VALUE, "the stand-in has no flags {:#x}", flags);
  }
  required(handle) = events.add({current_device()});
}

void destroy_event(CUevent handle) { events.remove(handle); }

void record_event(CUevent handle, CUstream stream_handle) {
  const Stream& stream = stream_at(stream_handle);
  Event& event = events[handle];
  require_current(event.device, "event");
  const Capture* capture = capture_of(stream_handle);
  event = capture != nullptr ? Event{.device = event.device,
                                     .capture = capture->id,
                                     .captured_on = stream_handle,
                                     .captured_works = capture->works.size()}
                             : Event{.device = event.device, .time = queue_clock(stream.queue)};
}

Event& uncaptured_event(CUevent handle) {
  Event& event = events[handle];
  if (event.capture != 0) violate(CUDA_ERROR_CAPTURED_EVENT, "the event was last recorded in a capture");
  return event;
}

void synchronize_event(CUevent handle) { wait_until(uncaptured_event(handle).time); }

void query_event(CUevent handle) {
  Event& event = uncaptured_event(handle);
  if (!has_run(event.time) && ++event.queries <= kPatience) refuse(CUDA_ERROR_NOT_READY);
  wait_until(event.time);
}

void begin_capture(CUstream handle, CUstreamCaptureMode mode) {
  check_stream(handle);
  if (mode != CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) {
    violate(CUDA_ERROR_INVALID_VALUE, "the mode must be THREAD_LOCAL, which alone is safe beside other threads");
  }
  if (capture_of(handle) != nullptr) violate(CUDA_ERROR_ILLEGAL_STATE, "the stream is already capturing");
  captures.push_back({handle});
}

void end_capture(CUstream handle, CUgraph* graph) {
  required(graph) = nullptr;
  const Stream& stream = stream_at(handle);
  Capture* found = capture_of(handle);
  if (found == nullptr) violate(CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
  if (found->thread != std::this_thread::get_id()) {
    found->spoiled = true;
    violate(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture");
  }
  Capture capture = std::move(*found);
  captures.erase(captures.begin() + (found - captures.data()));
  if (capture.spoiled) refuse(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  for (const auto& [fork, works] : capture.forks) {
    if (!capture.rejoined.contains(fork) || capture.rejoined[fork] < works) {
      violate(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "the capture's stream has not waited for another that joined it");
    }
  }
  *graph = graphs.add({stream.device, std::make_shared<std::vector<Work>>(std::move(capture.works))});
}

void instantiate_graph(CUgraphExec* handle, CUgraph graph, unsigned long long flags) {
  if (flags != 0) violate(CUDA_ERROR_INVALID_VALUE, "the stand-in has no flags {:#x}", flags);
  require_current(graphs[graph].device, "graph");
  required(handle) = executable_graphs.add(graphs[graph]);
}

void launch_graph(CUgraphExec handle, CUstream stream_handle) {
  const Stream& stream = stream_at(stream_handle);
  forbid_in_capture(stream_handle, "launching a graph");
  Graph& graph = executable_graphs[handle];
  require_current(graph.device, "graph");
  for (const Work& work : *graph.batch) {
    if (std::ranges::any_of(work.buffers, &Allocation::freed)) {
      violate(CUDA_ERROR_INVALID_VALUE, "{} was captured with a buffer that has since been freed", work.name);
    }
    if (work.module_loaded && !*work.module_loaded) {
      violate(CUDA_ERROR_INVALID_VALUE, "{} was captured from a module that has since been unloaded", work.name);
    }
  }
  queue_clock(stream.queue).merge(graph.last_launch);
  push(stream.queue, stream.device, graph.batch);
  graph.last_launch = queue_clock(stream.queue);
}

void destroy_graph(CUgraph handle) { graphs.remove(handle); }

void destroy_executable_graph(CUgraphExec handle) { executable_graphs.remove(handle); }

}  // namespace

void submit(CUstream stream, Work work) {
  const auto [device, queue] = stream_at(stream);
  if (Capture* capture = capture_of(stream)) {
    if (capture->spoiled) refuse(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    capture->works.push_back(std::move(work));
    if (stream != capture->stream) capture->forks[stream] = capture->works.size();
    return;
  }
  auto batch = std::make_shared<std::vector<Work>>();
  batch->push_back(std::move(work));
  push(queue, device, std::move(batch));
}

void flush(CUstream stream) { run_until(queue_clock(stream_at(stream).queue)); }

void check_stream(CUstream stream) { stream_at(stream); }

void forbid_in_capture(CUstream stream, std::string_view what) {
  Capture* capture = capture_of(stream);
  if (capture == nullptr) return;
  capture->spoiled = true;
  violate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "{} is illegal during capture", what);
}

void forbid_during_capture() {
  for (const Capture& capture : captures) {
    if (capture.thread == std::this_thread::get_id()) forbid_in_capture(capture.stream, "this call");
  }
}

std::vector<EntryPoint> stream_entry_points() {
  return {
      CORNU_ENTRY_POINT(cuStreamCreate, 2000, Context, create_stream),
      CORNU_ENTRY_POINT(cuStreamDestroy, 4000, Context, destroy_stream),
      CORNU_ENTRY_POINT(cuStreamSynchronize, 2000, NoCapture, synchronize_stream),
      CORNU_ENTRY_POINT(cuStreamWaitEvent, 3020, Context, wait_for_event),
      CORNU_ENTRY_POINT(cuEventCreate, 2000, Context, create_event),
      CORNU_ENTRY_POINT(cuEventDestroy, 4000, Context, destroy_event),
      CORNU_ENTRY_POINT(cuEventRecord, 2000, Context, record_event),
      CORNU_ENTRY_POINT(cuEventSynchronize, 2000, NoCapture, synchronize_event),
      CORNU_ENTRY_POINT(cuEventQuery, 2000, NoCapture, query_event),
      CORNU_ENTRY_POINT(cuStreamBeginCapture, 10010, Context, begin_capture),
      CORNU_ENTRY_POINT(cuStreamEndCapture, 10000, Context, end_capture),
      CORNU_ENTRY_POINT(cuGraphInstantiateWithFlags, 11040, NoCapture, instantiate_graph),
      CORNU_ENTRY_POINT(cuGraphLaunch, 10000, Context, launch_graph),
      CORNU_ENTRY_POINT(cuGraphDestroy, 10000, Context, destroy_graph),
      CORNU_ENTRY_POINT(cuGraphExecDestroy, 10000, NoCapture, destroy_executable_graph),
  };
}

}  // namespace cornu::standin
