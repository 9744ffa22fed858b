#pragma once

#include "plan/plan.h"

/* Shows the libraries that `enter` and the stubs need, wherever the build found them. */
void plan_our_libraries(Plan *plan);
