// The copies of `securec.h`, which take the room that their target has.
#pragma once

#include <stdio.h>
#include <string.h>

typedef int errno_t;

#ifndef EOK
#define EOK 0
#endif

inline errno_t memcpy_s(void *to, size_t room, const void *from, size_t bytes) {
  if (!to || !from || bytes > room) return -1;
  return memmove(to, from, bytes), EOK;
}

inline errno_t memset_s(void *to, size_t room, int byte, size_t bytes) {
  if (!to || bytes > room) return -1;
  return memset(to, byte, bytes), EOK;
}

inline errno_t strcpy_s(char *to, size_t room, const char *from) { return memcpy_s(to, room, from, strlen(from) + 1); }

#define snprintf_s(to, room, most, ...) snprintf(to, (most) < (room) ? (most) + 1 : (room), __VA_ARGS__)
#define vsnprintf_s(to, room, most, ...) vsnprintf(to, (most) < (room) ? (most) + 1 : (room), __VA_ARGS__)
