/* Someone who asks why a secret is hidden is told of the route that uses it from outside. */
#pragma once

/* The shipped route that stands in for this variable or absolute path, or NULL. */
const char *route_in_place_of(const char *subject);
