// The standard headers that CANN's include, and that operators therefore leave out.
#pragma once

#include <tileproof/host/checked_strings.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

using std::map;
using std::string;
using std::vector;
