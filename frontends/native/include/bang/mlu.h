// One of the names under which BANG C is included.
#pragma once

#ifdef __BANG__
#include <bang.h>
#else
#include <cnrt.h>
#endif
