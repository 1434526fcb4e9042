// The socket to tileproof, and the messages that cross it. `src/wire.rs` is the other end.
#pragma once

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

namespace tileproof::wire {

constexpr int socket_number = 197;

enum class Message : uint64_t { chain, text, call, load, store, lend, reclaim, pause, end, trouble, launch, returned };
enum class Command : uint64_t { reply, start, resume, restart, finish, invoke };
enum class Trouble : uint64_t { signal, assertion, endless, silent, polling, host_memory, shared_variable, retrying };

inline char unsent[1 << 16];
inline size_t unsent_bytes;
// All that has ever been put.
inline uint64_t bytes_put;

// Without tileproof there is nothing to go on with.
[[noreturn]] inline void give_up() {
  // Another thread may hold the lock of the output.
  fflush_unlocked(stdout);
  _exit(2);
}

inline void flush() {
  for (size_t sent = 0; sent < unsent_bytes;) {
    const ssize_t more = send(socket_number, unsent + sent, unsent_bytes - sent, MSG_NOSIGNAL);
    if (more < 0 && errno != EINTR) give_up();
    if (more > 0) sent += more;
  }
  unsent_bytes = 0;
}

inline void put_raw(const void *from, size_t bytes) {
  bytes_put += bytes;
  for (const char *next = static_cast<const char *>(from); bytes > 0;) {
    if (unsent_bytes == sizeof unsent) flush();
    const size_t part = bytes < sizeof unsent - unsent_bytes ? bytes : sizeof unsent - unsent_bytes;
    memcpy(unsent + unsent_bytes, next, part);
    unsent_bytes += part;
    next += part;
    bytes -= part;
  }
}

template <class... Words>
void put(Words... words) {
  const uint64_t all[] = {(uint64_t)words...};
  put_raw(all, sizeof all);
}

inline void put_bytes(const void *from, size_t bytes) {
  put(bytes);
  put_raw(from, bytes);
}

inline char untaken[1 << 16];
inline size_t untaken_start;
inline size_t untaken_end;

inline void take_raw(void *to, size_t bytes) {
  flush();
  for (char *next = static_cast<char *>(to); bytes > 0;) {
    while (untaken_start == untaken_end) {
      const ssize_t more = recv(socket_number, untaken, sizeof untaken, 0);
      if (more == 0 || (more < 0 && errno != EINTR)) give_up();
      untaken_start = 0;
      untaken_end = more > 0 ? more : 0;
    }
    const size_t part = bytes < untaken_end - untaken_start ? bytes : untaken_end - untaken_start;
    memcpy(next, untaken + untaken_start, part);
    untaken_start += part;
    next += part;
    bytes -= part;
  }
}

inline uint64_t take() {
  uint64_t word;
  take_raw(&word, sizeof word);
  return word;
}

// Every command has a word, and then so many bytes, which are still to be taken.
struct Header {
  Command command;
  uint64_t word;
  uint64_t bytes;
};

inline Header take_header() {
  Header header;
  take_raw(&header, sizeof header);
  return header;
}

}  // namespace tileproof::wire
