// The ids of events, which a TPipe hands out.
#pragma once

#include <tileproof/sync.h>

namespace tileproof::ascend {

constexpr int event_ids = 8;
constexpr int8_t no_event = -1;

// The ids of a core's events that are taken, for each two pipes.
class EventIds {
 public:
  int8_t first_free(Pipes pipes) {
    const int id = __builtin_ctz(~unsigned{of(pipes)});
    if (id < event_ids) return id;
    constexpr const char *names[PIPE_FIX + 1] = {"S", "V", "M", "MTE1", "MTE2", "MTE3", "", "", "", "", "FIX"};
    misuse("all ", event_ids, " ids of the event ", names[pipes.from], "_", names[pipes.to],
           " are taken; each buffer that is queued or has been freed holds one, so use fewer buffers at one position, "
           "or give ids back with `FreeAllEvent` or `ReleaseEventID`");
  }

  int8_t take(Pipes pipes) {
    const int8_t id = first_free(pipes);
    of(pipes) |= 1 << id;
    return id;
  }

  void release(Pipes pipes, int id) { of(pipes) &= ~(1 << (id & (event_ids - 1))); }

  // Sets an event with an id that is free, and returns that.
  int8_t set(Pipes pipes) {
    const int8_t id = take(pipes);
    set_event(pipes, id);
    return id;
  }

  // Waits for that, unless there is none.
  void wait(Pipes pipes, int8_t &id) {
    if (id == no_event) return;
    wait_for_event(pipes, id);
    release(pipes, id);
    id = no_event;
  }

 private:
  uint8_t &of(Pipes pipes) { return taken[pipes.from][pipes.to]; }

  uint8_t taken[PIPE_FIX + 1][PIPE_FIX + 1] = {};
};

inline EventIds &events();

}  // namespace tileproof::ascend
