#include <assert.h>
#include "shop.h"

#define CHECK(claim) assert(claim)
