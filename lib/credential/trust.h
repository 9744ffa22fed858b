/* The user's and the site's own certificate authorities, for upstreams and for the jail. */
#pragma once

#include "credential/settings.h"

/* A file of them for libcurl, or NULL if libcurl's own will do. */
const char *trusted_upstream(const BrokerSettings *settings);

/* Writes the jail's two files of them, each with the run's authority, whose certificate is `ours`. */
void trust_inside(const BrokerSettings *settings, const char *ours, int all, int extra);
